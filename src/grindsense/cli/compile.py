"""The verb that gets an installation ready."""

import grindsense


def compile() -> None:
    """Compile now what the first runs would wait for, as when building an image.

    The code is for this installation and this kind of processor. Set NUMBA_CACHE_DIR, now and for later runs, to keep
    it outside the user's cache folder.
    """
    print(f"The compiled kernels are in {grindsense.compile_kernels()}")
