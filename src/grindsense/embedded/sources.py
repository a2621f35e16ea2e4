"""The two generated parts of the runtime: gs_config.h has a model's sizes and parts, and gs_model.c its constants."""

from typing import Any

import numpy as np

from grindsense.embedded.fronts import in_c
from grindsense.embedded.layout import Layout
from grindsense.embedded.literals import array, literal, string
from grindsense.embedded.members import NULL, Constants
from grindsense.embedded.packing import THRESHOLD_TAIL
from grindsense.features.history import split_view
from grindsense.frontends.mending import MOST_MENDED
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.table import table_feature
from grindsense.model.context import Clock
from grindsense.model.familiar import Bounds
from grindsense.runtime.decoder import FREE_AFTER

_CIRCLES = {"spectrum": "gs_circle", "shaft": "gs_shaft_circle"}
_PUBLIC_PARTS = "windows timeline passes rows lives wear"
_PARTS = (
    "magnitude shape trend order spectrum wavelets correlation linear trees kernel curve knees powers classes numbers "
    "packed_trees packed_kernels"
)


def config(layout: Layout) -> str:
    model, front, context = layout.model, layout.model.front, layout.model.context
    signals, clock = front.signals, context.clock or Clock()
    assert model.excerpt is not None
    public: dict[str, Any] = {part: part in layout.parts for part in _PUBLIC_PARTS.split()} | {
        "inputs": len(layout.sensors),
        "sources": len(signals),
        "targets": len(model.targets),
        "settings": len(context.setting_columns),
        "example_settings": tuple(model.excerpt.settings.tolist()) or (0,),
    }
    private: dict[str, Any] = {part: part in layout.parts for part in _PARTS.split()} | {
        "single": layout.is_single,
        "channels": sum(len(signal.channels) for signal in signals),
        "features": len(layout.features),
        "values": len(layout.values),
        "columns": len(model.columns),
        "history": len(layout.depths) * ("history" in layout.parts),
        "recent": sum(layout.depths.values()),
        "familiar": len(model.familiar.columns),
        "tolerated": model.familiar.tolerated,
        "novelty": len(model.novelty),
        "past": len(model.start.columns) if model.start else 0,
        "least_known": model.least_known,
        "widest": layout.widest,
        "outputs": layout.outputs,
        "heads": len(model.heads),
        "smooth": layout.heads[0].smooth,
        "spread": layout.spread_sides,
        "feature_type": f"uint{8 * layout.tree_bytes[0]}_t",
        "left_type": f"uint{8 * layout.tree_bytes[1]}_t",
        "threshold_tail": THRESHOLD_TAIL,
        "alone": layout.stands_alone,
        "age_step": clock.step,
        "fresh_until": clock.fresh_until if clock.is_age else clock.step,
        "limit": np.nan if model.study.limit is None else model.study.limit,
        "most_mended": MOST_MENDED,
        "formula": layout.formulas.depth,
        "formula_state": layout.formulas.state_size,
        "clip": 0,
        "rolling": 0,
        "shaft": 0,
    }
    for_caller, for_runtime = in_c(front).defines()
    public, private = public | for_caller, private | for_runtime | _timeline_sizes(layout)
    named = {f"GRINDSENSE_{key}": value for key, value in public.items()}
    named |= {f"GS_{key}": value for key, value in private.items()}
    return "".join(f"#define {name.upper()} {literal(value)}\n" for name, value in named.items())


def _timeline_sizes(layout: Layout) -> dict[str, Any]:
    scale, decoder = layout.model.front.time_scale, layout.heads[0].decoder
    if scale is None or decoder is None:
        return {}
    sizes: dict[str, Any] = {name: getattr(scale, name) for name in ("back", "ahead", "lag", "fewest")}
    sizes |= {"moments": scale.held, "kept": len(layout.depths)}
    return sizes | {"change_cost": decoder.cost, "gain": decoder.gain, "free_after": FREE_AFTER}


def constants(layout: Layout) -> str:
    model, defined = layout.model, Constants(layout)
    classes = layout.heads[0].classes
    names = {
        "inputs": [sensor.name for sensor in layout.sensors],
        "settings": [name.removeprefix("setting:") for name in model.context.setting_columns],
        "targets": model.targets,
        "classes": classes,
    }
    tables = {
        f"char *const grindsense_{kind}": [*map(string, listed), NULL] for kind, listed in names.items()
    } | _front(layout, defined)
    tables |= _columns(layout) | {"gs_novelty gs_novelties": list(map(defined.novelty, model.novelty))}
    if not model.classifies:
        tables["gs_head gs_heads"] = [
            defined.head(head, model.targets.index(head.target), -1 if head.when is None else classes.index(head.when))
            for head in model.heads
        ]
    last = [f"const gs_member *const gs_idle = {defined.member(model.idle)};\n"]
    if classes:
        last.append(f"const gs_head gs_classifier = {literal(defined.head(layout.heads[0], 0, -1))};\n")
    shared = [array(f"const {declaration}", rows) for declaration, rows in tables.items() if rows]
    return "\n".join(['#include "gs_model.h"\n', *defined.definitions, *shared, *last])


def _front(layout: Layout, defined: Constants) -> dict[str, list[Any]]:
    front = layout.model.front
    if not front.signals:
        reliance = dict(zip(layout.model.features, layout.model.leans_on.tolist(), strict=True))
        rows = [(sensor.low, sensor.high, reliance[table_feature(sensor.name)]) for sensor in layout.sensors]
        return {"gs_channel gs_channels": rows or [(0, 0, 0)]}
    channels: list[Any] = []
    sources = []
    for number, signal in enumerate(front.signals):
        first = len(channels)
        sources.append(
            (signal.rate_hz, first, layout.sensors.index(signal.sensors[0]), len(signal.sensors), len(signal.channels))
        )
        channels += [_sensor(sensor, in_c(front).least_spread(sensor), signal.rate_hz) for sensor in signal.sensors]
        for derived in signal.derived:
            places = [first + signal.channels.index(name) for name in derived.of]
            terms = layout.formulas.words.get((number, derived.name)) or places
            of = defined.array("uint16_t", "terms", terms)
            channels.append((0, 0, 0, 0, 0, 0, 0, of, len(terms), f"GS_{derived.kind.upper()}_OF"))
    features = [(one.channel, f"GS_{one.stat.upper()}", one.a, one.b) for one in layout.features.values()]
    tables = {"gs_channel gs_channels": channels, "gs_source gs_sources": sources, "gs_feature gs_features": features}
    if layout.formulas.words:
        tables["double gs_numbers"] = layout.formulas.numbers or [0]
    for part, size in in_c(front).circles(layout.parts).items():
        turns = np.arange(size) * (2 * np.pi / size)
        circle = np.column_stack([np.cos(turns), np.sin(turns)]).ravel()
        tables[f"gs_real {_CIRCLES[part]}"] = list(circle.astype(np.float32 if layout.is_single else np.float64))
    return tables


def _sensor(sensor: Sensor, least_spread: float, rate_hz: float) -> tuple[Any, ...]:
    stuck_after, rests = int(min(sensor.stuck_after(rate_hz), 2**32 - 1)), sensor.rests or (np.inf, -np.inf)
    return sensor.low, sensor.high, sensor.typical, least_spread, *rests, stuck_after, NULL, 0, "GS_SENSOR"


def _bounds(layout: Layout, bounds: Bounds, place: dict[str, int]) -> list[tuple[Any, ...]]:
    is_spread = layout.model.front.is_spread
    limits = zip(bounds.columns, bounds.low.tolist(), bounds.high.tolist(), strict=True)
    return [(low, high, place[name], is_spread(split_view(name)[0])) for name, low, high in limits]


def _columns(layout: Layout) -> dict[str, list[Any]]:
    model = layout.model
    value, kept, column = (
        {name: at for at, name in enumerate(names)} for names in (layout.values, layout.depths, model.columns)
    )
    starts = np.cumsum([0, *layout.depths.values()])
    columns = [
        (value[name], kept.get(name, 0), f"GS_VIEW_{view.upper() or 'PLAIN'}", max(length, 1))
        for name, view, length in map(split_view, model.columns)
    ]
    # An unoptimised build refers to these two even in a loop of no rounds.
    return {
        "gs_kept gs_kepts": [(value[name], depth, starts[kept[name]]) for name, depth in layout.depths.items()],
        "gs_column gs_columns": columns or [(0, 0, 0, 0)],
        "gs_bound gs_familiar": _bounds(layout, model.familiar, column) or [(0, 0, 0, 0)],
        "gs_bound gs_start": _bounds(layout, model.start, value) if model.start else [],
    }
