"""The verb that marks stretches in a browser."""

import time
from contextlib import suppress
from pathlib import Path

import grindsense
from grindsense.cli.flags import NO_READING, OptionalOutput, ReadingFlags, Values, assignments, given, matching
from grindsense.core.errors import counted


def label(
    *files: Path,
    model: Path | None = None,
    output: OptionalOutput = None,
    target: str | None = None,
    classes: str = "",
    values: Values = (),
    port: int = 0,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Mark stretches of recordings in a browser, and save them as an index.

    For example: grindsense label monday.csv tuesday.csv --classes sawing,drilling,other

    Args:
        files: Recordings or wildcards, or an index, or both.
        model: A state or activity model, which then proposes stretches.
        output: The CSV index to save to. Default: the one given, or index.csv beside the first recording.
        target: The index's column for the classes. Default: the model's, or activity, label, class or state.
        classes: The classes for the keys 1 to 9, with commas between. The page can add more.
        values: COL=VALUE: fills that column where it is empty, as in person=anna. Use commas for more.
        port: The page's port. Default: any free one.
    """
    from grindsense.labelling.server import serving
    from grindsense.labelling.start import workspace_for

    workspace = workspace_for(
        matching(files),
        output=output,
        target=target,
        monitor=None if model is None else grindsense.load(model),
        classes=[name.strip() for name in classes.split(",") if name.strip()],
        cells=assignments(values),
        reading=given(reading),
    )
    labels = workspace.labels
    if len(workspace.recordings) == 1:
        # With no other recording to turn to, a fault is better told here.
        workspace.opened(0)
    with serving(workspace, port) as address, suppress(KeyboardInterrupt):
        print(
            f'Open {address}\nEach change is saved to {labels.path}, column "{labels.target}". Ctrl-C stops.',
            flush=True,
        )
        while True:
            time.sleep(0.2)
    if count := sum(bool(name) for _, _, name in labels.now().marks):
        print(f"\n{labels.path}: {counted(count, 'labelled stretch', 'labelled stretches')}")
