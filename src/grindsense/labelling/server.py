"""The page's server. It listens on loopback, below a secret path that no other site or user of the machine knows."""

import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from grindsense.core.errors import GrindsenseError, optional
from grindsense.core.serving import listening, served
from grindsense.labelling.labels import ChangedElsewhere, Labelling, Unstorable
from grindsense.labelling.spectrogram import SIZES, colour_range, decibels
from grindsense.labelling.traces import Trace
from grindsense.labelling.workspace import Workspace

MOST_BODY_BYTES = 32 << 20

_HOST = "127.0.0.1"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Reply(NamedTuple):
    body: bytes
    kind: str = "application/octet-stream"
    status: int = 200


def _json(value: object, status: int = 200) -> _Reply:
    return _Reply(json.dumps(value).encode(), "application/json", status)


def _refusal(message: object, status: int) -> _Reply:
    return _json({"error": str(message)}, status)


class _Span(BaseModel):
    """What the page wants to draw."""

    start_s: Annotated[float, Field(gt=-1e12)]
    end_s: Annotated[float, Field(lt=1e12)]
    columns: Annotated[int, Field(ge=1, le=16_384)]
    channels: Annotated[
        list[Annotated[int, Field(ge=0)]], BeforeValidator(lambda text: text.split(",")), Field(max_length=64)
    ]
    frame: int = SIZES[0]

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.end_s <= self.start_s or self.frame not in SIZES:
            raise ValueError("the span is empty, or the frame has an unknown size")
        return self


def _signals(traces: list[Trace], span: _Span) -> _Reply:
    """float64. For each channel: whether the points are samples, their count, and three numbers for each."""
    parts = []
    for trace in traces:
        points, are_samples = trace.points(span.start_s, span.end_s, span.columns)
        parts += [np.array([are_samples, len(points)]), points.ravel()]
    return _Reply(np.concatenate(parts).astype("<f8").tobytes())


def _spectrogram(traces: list[Trace], span: _Span) -> _Reply:
    """The decibels of the levels 1 and 255 as float64, then a byte for each frequency of each column. 0 is no data."""
    low, high = colour_range(traces[0], span.frame)
    levels = 1 + 254 * (decibels(traces[0], span.start_s, span.end_s, span.columns, span.frame) - low) / (high - low)
    picture = np.nan_to_num(np.clip(levels, 1, 255)).round().astype(np.uint8)
    return _Reply(np.array([low, high], "<f8").tobytes() + picture.tobytes())


def _answer(workspace: Workspace, name: str, query: Mapping[str, str], body: bytes | None) -> _Reply:
    """`name` is "summary", or a recording's number and a part of it. Only a write has a body."""
    digits, _, part = name.partition("/")
    number = int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else len(workspace.recordings)
    if body is None and name == "summary":
        return _json(workspace.summary())
    if number < len(workspace.recordings):
        described = {"channels": workspace.description, "labels": workspace.labelling, "proposals": workspace.proposals}
        drawn = {"signals": _signals, "spectrogram": _spectrogram}
        if body is not None and part == "labels":
            return _json({"version": workspace.save(number, Labelling.model_validate_json(body))})
        if body is None and part in described:
            return _json(described[part](number))
        if body is None and part in drawn:
            span, traces = _Span.model_validate(query), workspace.opened(number).traces
            if max(span.channels) < len(traces):
                return drawn[part]([traces[channel] for channel in span.channels], span)
    return _refusal("there is no such page.", 404)


def _answer_or_refusal(workspace: Workspace, name: str, query: Mapping[str, str], body: bytes | None) -> _Reply:
    try:
        return _answer(workspace, name, query, body)
    except ChangedElsewhere as error:
        return _refusal(error, 409)
    except Unstorable as error:
        return _refusal(error, 422)
    except ValidationError as error:
        fault = error.errors()[0]
        return _refusal(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.", 422)
    except (GrindsenseError, OSError) as error:
        return _refusal(error, 503)


def _application(workspace: Workspace, secret: str) -> Any:
    optional("starlette", extra="live", purpose="label")
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.requests import Request
    from starlette.responses import Response
    from starlette.routing import Route

    page = {
        file.name.removesuffix("page.html"): _Reply(file.read_bytes(), _TYPES[suffix])
        for file in (files("grindsense.labelling") / "page").iterdir()
        if (suffix := file.name.rpartition(".")[2]) in _TYPES
    }

    async def reply_to(request: Request) -> _Reply:
        given, _, name = request.path_params["path"].partition("/")
        host = request.headers.get("host", "")
        # Another site can point a name of its choice at this machine. The port may differ, through a tunnel.
        if host.partition(":")[0] not in (_HOST, "localhost") or not secrets.compare_digest(
            given.encode(), secret.encode()
        ):
            return _refusal("open the whole address that grindsense label printed.", 403)
        answer = partial(_answer_or_refusal, workspace, name, dict(request.query_params))
        if request.method != "PUT":
            return page.get(name) or await run_in_threadpool(answer, None)
        if request.headers.get("origin") != f"http://{host}":
            return _refusal("only the page itself can save labels.", 403)
        length = request.headers.get("content-length", "")
        if not length.isdigit() or int(length) > MOST_BODY_BYTES or "transfer-encoding" in request.headers:
            return _refusal(f"one recording's labels may take up to {MOST_BODY_BYTES >> 20} MB.", 413)
        return await run_in_threadpool(answer, await request.body())

    async def respond(request: Request) -> Response:
        reply = await reply_to(request)
        return Response(reply.body, reply.status, _HEADERS, reply.kind)

    return Starlette(routes=[Route("/{path:path}", respond, methods=["GET", "PUT"])])


@contextmanager
def serving(workspace: Workspace, port: int = 0) -> Iterator[str]:
    """Serve the page and yield its address. Port 0 is any free one."""
    secret, remedy = secrets.token_hex(12), "Choose another --port, or leave it out."
    with (
        listening(_HOST, port, owner="label", remedy=remedy) as listener,
        served(_application(workspace, secret), listener),
    ):
        yield f"http://{_HOST}:{listener.getsockname()[1]}/{secret}/"
