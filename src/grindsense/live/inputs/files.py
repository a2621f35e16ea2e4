"""Which of a folder's files have had their estimates, so that none gets them twice."""

import hashlib
from pathlib import Path

from grindsense.live.sources.feed import FinishedFile, log

_HEAD_BYTES = 1 << 16
_MOST_REMEMBERED = 20_000


class SeenFiles:
    """`digests` holds the length and digest of each file's start, by its name. A file that only grew is not new."""

    def __init__(self, digests: dict[str, tuple[int, str]]) -> None:
        self._digests = digests

    def is_new(self, file: FinishedFile) -> bool:
        """True once for each file."""
        if not file.paths or self._add(file.paths["file"]):
            return True
        if file.again:
            log.warning(
                f"note: {file.name} changed after it was judged, and is not judged again. "
                "If its logger pauses, raise --settle."
            )
        return False

    def _add(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
        except OSError:
            # Reading it again will say why, and give its row.
            is_new = path.name not in self._digests
            self._digests.setdefault(path.name, (0, ""))
            return is_new
        length, digest = self._digests.get(path.name, (0, ""))
        if hashlib.sha256(head[:length]).hexdigest()[:16] == digest:
            return False
        self._digests[path.name] = len(head), hashlib.sha256(head).hexdigest()[:16]
        if len(self._digests) > _MOST_REMEMBERED:
            # Only files that have left the folder may be forgotten.
            for name in [name for name in self._digests if not path.with_name(name).exists()]:
                del self._digests[name]
        return True
