"""Lines that name each value, as sketches print them for a serial plotter: `ax:0.12,ay:9.81`."""

import re
from collections import Counter
from collections.abc import Sequence

SEPARATOR = "|"

_VALUE = r"[-+]?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|nan|inf|ovf)"
_BETWEEN = r"[,; \t]+"
_PAIR = re.compile(rf"([^\W\d][\w.]{{0,60}}(?: ?[\[(][^\s\])]{{1,20}}[\])])?) ?[:=] *{_VALUE}(?:{_BETWEEN}|$)")


def labels_in(line: str) -> tuple[str, ...]:
    """The line's labels, if it holds two or more labelled values and nothing else."""
    line, labels, place = line.strip(), [], 0
    while pair := _PAIR.match(line, place):
        labels.append(pair[1])
        place = pair.end()
    return tuple(labels) if place == len(line) and len(labels) > 1 else ()


def usual_labels(sample: Sequence[str]) -> tuple[str, ...]:
    """The labels that at least half of the lines share."""
    if not re.search("[:=]", "".join(sample)):
        return ()
    common = Counter(map(labels_in, sample)).most_common(1)
    return common[0][0] if common and 2 * common[0][1] >= max(len(sample), 3) else ()


def unlabelled(block: bytes, labels: Sequence[str]) -> bytes:
    """The lines with exactly these labels as plain rows, and the others as they are."""
    pairs = _BETWEEN.join(rf"{re.escape(label)} ?[:=] *({_VALUE})" for label in labels)
    pattern = re.compile(rf"^[ \t]*{pairs}[,; \t\r]*$".encode(), re.MULTILINE)
    return pattern.sub(lambda line: SEPARATOR.encode().join(line.groups()), block)
