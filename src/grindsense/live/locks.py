"""One process at a time changes a file. The system lets go of the lock of a process that dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from grindsense.core.errors import GrindsenseError


@contextmanager
def locked(path: Path, wait_s: float, remedy: str) -> Iterator[None]:
    """The lock is a hidden file beside `path`, since `path` itself is replaced at each change."""
    # Imported here because it loads asyncio, and most runs lock nothing.
    from filelock import FileLock, Timeout

    real = path.resolve()
    with ExitStack() as stack:
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(real.parent / f".{real.name}.lock", wait_s, thread_local=False))
        except Timeout as error:
            raise GrindsenseError(f"another grindsense is using {path}. Stop it, or {remedy}.") from error
        except OSError as error:
            raise GrindsenseError(f"cannot write {path}: {error.strerror or error}. Allow it, or {remedy}.") from error
        yield
