"""`auto` against the belt paper's network: each is trained on all groups but one, and tested on that one.

python benchmarks/belt_cnn.py STUDY.toml GROUP
"""

import argparse
import os
from pathlib import Path

import polars as pl
from timing import best_of, header, row

import grindsense
from grindsense.readers.index import read_index
from grindsense.recipe.study_file import read_study


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=Path, help="a state study, such as a run's study.toml")
    parser.add_argument("group", help="the group to hold out")
    parser.add_argument("--quick", action="store_true", help="one epoch, to see that it works")
    arguments = parser.parse_args()
    study = read_study(arguments.study)
    index = read_index(Path(study.index))
    table = index.table.with_columns(file=f"{index.folder}{os.sep}" + pl.col("file"))
    held = pl.col(study.group).cast(str) == arguments.group
    keys = study.model_dump(exclude={"task", "index", "method", "hop", "validated", "epochs", "compare"})

    def trained(method, **more):
        return grindsense.train("state", table.filter(~held), method=method, validate=False, **keys, **more).monitor

    def error(monitor):
        rows = monitor.predict(index=table.filter(held)).join(table, on="file").filter(pl.col("status") != "idle")
        return (rows["estimate"] != rows[study.target[0]].cast(str)).mean()

    ours_s, ours = best_of(lambda: trained("auto"), 2)
    theirs_s, theirs = best_of(lambda: trained("paper", epochs=1 if arguments.quick else None), 1)
    header()
    row(
        "Train a state model",
        ours_s,
        "the paper's CNN",
        theirs_s,
        f"error {error(ours):.3f} against {error(theirs):.3f}",
    )


if __name__ == "__main__":
    main()
