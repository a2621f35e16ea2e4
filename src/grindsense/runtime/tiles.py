"""Working through a tall array a few rows at a time."""


def row_tiles(rows: int, width: int, cells: int = 1 << 18) -> list[slice]:
    """Slices that cover `rows` rows, each with about `cells` values when a row has `width`."""
    step = max(1, cells // max(1, width))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]
