"""WAV and FLAC, through soundfile. Whole-number samples are scaled so that full scale is 1."""

import re

from grindsense.core.errors import counted, optional
from grindsense.core.recording import Finding
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, cut_off
from grindsense.readers.naming import split_unit


def read_sound(request: Request) -> list[ColumnGroup]:
    library = optional("soundfile", extra="formats", purpose=f"Reading {request.path}")
    with request.path.open("rb") as stream, library.SoundFile(stream) as file:
        given = request.reading.columns or ()
        labels = given if len(given) == file.channels else [f"channel_{place + 1}" for place in range(file.channels)]
        wanted = {place: pair for place, pair in enumerate(map(split_unit, labels)) if request.wants(pair[0])}
        frames = min(file.frames, 4096) if request.preview else file.frames
        limits.check(request.path, "samples", frames * len(wanted), limits.SAMPLES, "Ask for fewer channels.")
        spools, count = request.spools(len(wanted)), 0
        for block in file.blocks(1 << 16, frames=frames, always_2d=True):
            for spool, place in zip(spools, wanted, strict=True):
                spool.add(block[:, place], frames)
            count += len(block)
        columns = [Column(name, s.array(), unit) for s, (name, unit) in zip(spools, wanted.values(), strict=True)]
        unused = f"--columns is not used: it has {counted(len(given), 'name')} for {counted(file.channels, 'channel')}."
        findings: tuple[Finding, ...] = (Finding("columns", unused),) if given and labels is not given else ()
        # The library shortens a count that the file cannot fill, and says so only in its log.
        sizes = re.search(r"(?m)^data : (\d+) \(should be (\d+)\)", file.extra_info)
        stated = round(file.frames * int(sizes[1]) / max(int(sizes[2]), 1)) if sizes else frames
        stated = max([stated, *map(int, re.findall(r"'ds64' chunk of (\d+)", file.extra_info))])
        findings += cut_off(f"it has {count} of {stated} samples") if count < stated and not request.preview else ()
        return [ColumnGroup(columns, file.samplerate, findings=findings)]
