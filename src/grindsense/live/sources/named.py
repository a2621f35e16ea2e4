"""From what a user types as SOURCE to a source."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from grindsense.align.grid import on_one_clock
from grindsense.core.errors import GrindsenseError, optional
from grindsense.core.names import find
from grindsense.core.recording import Reading
from grindsense.live.broker import Address
from grindsense.live.sources.feed import Block, Break, FinishedFile, Source
from grindsense.live.sources.finite import named_pipe, pipe, replay
from grindsense.live.sources.folder import Folder
from grindsense.live.sources.growing import follow
from grindsense.live.sources.mqtt import subscribe
from grindsense.live.sources.port import read_port
from grindsense.model.model import Model
from grindsense.monitor.entries import Entry, read_entry, samples_of
from grindsense.readers.read import FORMATS, channel_names, read_all
from grindsense.readers.source import PACKED_SUFFIXES, existing

BAUD = 115_200
SETTLE_S = 2.0
_PORT = re.compile(r"serial:.|(\\\\\.\\)?COM\d+$|/dev/(tty|cu\.|serial/|rfcomm)", re.IGNORECASE)
# One letter before the colon is a drive.
_URL = re.compile(r"\w[\w+.]+://")
_WINDOWS_PIPE = "\\\\.\\pipe\\"


def names_file(name: str) -> bool:
    """Whether this is a path, which counts from some folder."""
    return not (name == "-" or _URL.match(name) or _PORT.match(name) or name.lower().startswith(_WINDOWS_PIPE))


def source_named(
    name: str,
    reader: Model | Reading,
    *,
    baud: int = BAUD,
    speed: float | None = None,
    settle_s: float = SETTLE_S,
    nodes: Sequence[str] = (),
    client_id: str | None = None,
) -> Source:
    """`reader` is the model that is to run on it, or else how to read all of its channels."""
    path = Path(name)
    if name.lower().startswith("opc.tcp://"):
        source = _opc_ua(name, nodes, reader)
    elif nodes:
        raise GrindsenseError("--node is for an opc.tcp:// source. Leave it out.")
    elif _URL.match(name):
        source = Source(name, partial(subscribe, Address.of(name, client_id)), drops=True)
    elif name == "-":
        source = Source(name, partial(pipe, sys.stdin.fileno()), endless=False)
    # Names are asked first, since Windows opens a port or a pipe to tell what it is.
    elif name.lower().startswith(_WINDOWS_PIPE) or (not _PORT.match(name) and path.is_fifo()):
        source = Source(name, partial(named_pipe, path), endless=False)
    elif _PORT.match(name) or path.is_char_device():
        source = Source(name, partial(read_port, name.removeprefix("serial:"), baud), drops=True)
    elif path.is_dir() and isinstance(reader, Model):
        source = Source(name, _folder(path, reader, settle_s).run, sends_files=True, identity=str(path.resolve()))
    elif existing(path).suffix.lower() not in (*PACKED_SUFFIXES, *FORMATS) and speed is None:
        source = Source(name, partial(follow, path), rereads=True, identity=str(path.resolve()))
    elif isinstance(reader, Model) and _takes_rows(reader):
        return Source(name, lambda feed: feed.send(FinishedFile(name, {"file": path})), endless=False)
    else:
        return Source(name, partial(replay, _recorded(path, reader), speed or math.inf), endless=False)
    if speed is not None:
        raise GrindsenseError(f"{name} is not a file, so it cannot be replayed. Leave --speed out.")
    return source


def _opc_ua(url: str, nodes: Sequence[str], reader: Model | Reading) -> Source:
    optional("asyncua", extra="opcua", purpose="OPC UA")
    from grindsense.live.sources.opcua import OpcUaSource
    from grindsense.live.sources.opcua_nodes import Wanted

    if isinstance(reader, Reading):
        server = OpcUaSource(url, Wanted(nodes), None, reader.rate)
    else:
        sensors, context = reader.front.sensors, reader.context
        names = [sensor.name for sensor in sensors]
        if _takes_rows(reader):
            further = [context.group, context.order, "dressed", *(setting.name for setting in context.settings)]
            server = OpcUaSource(url, Wanted(nodes, names, list(filter(None, further))), None, None, as_text=True)
        else:
            server = OpcUaSource(url, Wanted(nodes, names), max(sensor.rate_hz for sensor in sensors), None)
    return Source(url, server.run, drops=True, identity=" ".join([url, *sorted(nodes)]))


def _takes_rows(model: Model) -> bool:
    return model.front.kind == "table"


def _folder(path: Path, model: Model, settle_s: float) -> Folder:
    further = [sensor for sensor in model.front.sensors if sensor.file != "file"]

    def is_complete(file: Path) -> bool:
        try:
            names = channel_names(file, model.files.readings.get("file", Reading()))
        except GrindsenseError:
            return True
        return all(find(sensor.name, names) for sensor in further)

    return Folder(path, settle_s, list(dict.fromkeys(sensor.file for sensor in further)), is_complete)


def _recorded(path: Path, reader: Model | Reading) -> Iterator[Block | Break]:
    if isinstance(reader, Model):
        sensors = reader.front.sensors
        parts = read_entry(Entry(str(path), {"file": path}, ()), reader)
        labelled = [([(s.name, s.unit) for s in sensors], samples_of(part, sensors)) for part in parts]
    else:
        labelled = [
            ([(c.name, c.unit) for c in part.channels], on_one_clock(part.channels, owner=part.name))
            for part in read_all(path, reader)
        ]
    for number, (labels, samples) in enumerate(labelled):
        if number:
            yield Break(anew=True)
        names, units = zip(*labels, strict=True)
        yield Block(names, units, samples.values, samples.times, samples.rate_hz)
