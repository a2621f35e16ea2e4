"""Reading text recordings, against bare Polars told the dialect: python benchmarks/reading.py [--quick]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_of, header, row

from grindsense.readers.read import read

PREAMBLE = "Messung;Versuch 7\nDatum;18.07.2024\nAbtastrate [Hz];20000\n\n"


def table(rows):
    values = np.random.default_rng(0).normal(size=(8, rows)) * 100
    return pl.DataFrame({"Time [s]": np.arange(rows) / 20_000} | {f"F{n} [N]": v for n, v in enumerate(values)})


def compare(job, paths, **dialect):
    ours_s, recordings = best_of(lambda: [read(path) for path in paths], repeats=5)
    peer_s, frames = best_of(lambda: [pl.read_csv(path, **dialect) for path in paths], repeats=5)
    for channel, column in zip(recordings[0].channels, frames[0].get_columns()[1:], strict=True):
        np.testing.assert_array_equal(channel.values, column.to_numpy())
        assert channel.rate_hz == 20_000
    megabytes = paths[0].stat().st_size / 1e6
    row(job, ours_s, "Polars read_csv", peer_s, f"{megabytes:.3g} MB a file; {ours_s / peer_s:.2f} times Polars' time")


def main(quick):
    frame = table(5000 if quick else 2_000_000)
    with tempfile.TemporaryDirectory() as folder:
        clean, messy, small = (Path(folder, f"{name}.csv") for name in ("clean", "messy", "small"))
        frame.write_csv(clean, float_precision=5)
        frame.head(10_000).write_csv(small, float_precision=5)
        with messy.open("wb") as file:
            file.write(PREAMBLE.encode())
            file.flush()
            frame.write_csv(file, separator=";", decimal_comma=True, float_precision=5, line_terminator="\r\n")
        header()
        compare("Read a clean CSV", [clean])
        compare(
            "Read a CSV with a preamble and decimal commas", [messy], separator=";", decimal_comma=True, skip_lines=4
        )
        compare("Read 200 small CSVs", [small] * (2 if quick else 200))


if __name__ == "__main__":
    main("--quick" in sys.argv)
