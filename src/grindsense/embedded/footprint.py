"""Upper bounds on the flash and RAM of an exported model, under arm-none-eabi-gcc -Os with newlib."""

from collections.abc import Collection, Iterable

from grindsense.core.errors import GrindsenseError
from grindsense.embedded.formulas import Formulas
from grindsense.embedded.fronts import in_c, shaft_frame
from grindsense.embedded.layout import Layout, front_parts, obstacle, with_bases
from grindsense.embedded.processors import Processor, processor_named
from grindsense.model.context import Context
from grindsense.model.head import Member
from grindsense.model.model import FrontEnd, Model
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.linear import Linear
from grindsense.runtime.trees import Trees

# Bytes of code on a Cortex-M4F in single and in double precision, measured and rounded up. "core" holds memcpy,
# memset, sqrt and the routines for doubles.
_CODE = {
    "core": (5900, 5900),
    "windows": (2400, 2400),
    "passes": (2900, 2900),
    "rows": (550, 550),
    "clip": (800, 800),
    "rolling": (600, 600),
    "shaft": (3000, 3600),
    "formula": (600, 600),
    "formula_state": (1300, 1400),
    "magnitude": (600, 600),
    "shape": (700, 700),
    "trend": (600, 600),
    "order": (600, 600),
    "spectrum": (1200, 1600),
    "wavelets": (700, 900),
    "correlation": (350, 350),
    "history": (900, 900),
    "timeline": (1500, 1500),
    "past": (300, 300),
    "novelty": (600, 800),
    "wear": (900, 900),
    "lives": (300, 300),
    "classes": (550, 550),
    "numbers": (550, 550),
    "linear": (200, 200),
    "trees": (400, 400),
    "kernel": (800, 1100),
    "powers": (200, 250),
    "spread": (350, 350),
    "knees": (100, 100),
    "curve": (1900, 1900),
}
# Each function of libm, and the parts that call it.
_LIBM = {
    (900, 1300): {"classes", "kernel", "curve"},  # exp
    (800, 1400): {"spectrum", "wavelets", "shaft", "knees"},  # log
    (2300, 3800): {"powers", "curve"},  # pow
    (900, 1500): {"knees"},  # asinh
}
_STACK_BYTES, _RESULT_BYTES = 1400, 128

CHANNEL, CELL, FEATURE, COLUMN, KEPT, BOUND, SCALE, MEMBER = 64, 24, 12, 6, 8, 24, 40, 160
"""The sizes of the runtime's structures. A member's includes its model's, and the padding between its arrays."""


def kilobytes(size: int) -> str:
    """Rounded up, so that the figure serves as a budget."""
    return f"{-(-size * 10 // 1024) / 10:g} kB"


def code_bytes(parts: Collection[str], processor: Processor, *, is_single: bool) -> int:
    sizes = [size for part, size in _CODE.items() if part == "core" or part in parts]
    sizes += [size for size, users in _LIBM.items() if users & {*parts}]
    return round(processor.growth * sum(size[not is_single] for size in sizes)) + processor.more_bytes


def name_bytes(names: Iterable[str]) -> int:
    return sum(len(name.encode()) + 5 for name in names)


def front_bytes(front: FrontEnd, context: Context, parts: Collection[str], *, is_single: bool) -> int:
    """The channels with their names, the settings' names, and the tables of sines."""
    total = 200 + name_bytes(context.setting_columns)
    formulas = Formulas.of(front.signals)
    total += 8 * len(formulas.numbers) + 2 * sum(map(len, formulas.words.values()))
    for signal in front.signals:
        total += 16 + CHANNEL * len(signal.channels) + name_bytes(sensor.name for sensor in signal.sensors)
        total += sum(2 * len(derived.of) + 2 for derived in signal.derived)
    return total + sum(in_c(front).circles(parts).values()) * (8 if is_single else 16)


def head_bytes(names: Iterable[str], members: int, blends: int, knots: int) -> int:
    return 40 + name_bytes(names) + 4 * members + blends * (64 + 8 * members + 16 * knots)


def wear_bytes(levels: int) -> int:
    """What a wear head adds, with so many levels in its path."""
    return 128 + 16 * levels


def member_bytes(member: Member, layout: Layout | None = None) -> int:
    """Without its base, and without what describes its columns. With no layout: packed, in single precision."""
    model, count = member.model, len(member.columns)
    real = 4 if layout is None or layout.is_single else 8
    total = MEMBER + count * (2 + SCALE * (member.scaling is not None))
    if isinstance(model, Trees):
        feature, left = layout.tree_bytes if layout else (1, 1)
        threshold, leaf = (2, 1) if layout is None or "packed_trees" in layout.parts else (4, 4)
        total += 10 * len(model.columns) + 8 * (len(model.roots) + len(model.bias)) + leaf * model.leaves.size
        return total + len(model.features) * (feature + threshold + left)
    if isinstance(model, KernelExpansion):
        centre = 1 if layout is None or "packed_kernels" in layout.parts else real
        factor = model.uncertainty.factor.size if model.uncertainty and layout and layout.spread_sides else 0
        total += 16 * count + 8 * model.trend.size + centre * model.centres.size
        return total + real * (model.coefficients.size + factor)
    return total + (real * model.weights.size + 8 * model.bias.size if isinstance(model, Linear) else 8 * count)


def novelty_bytes(columns: int, centres: int, *, mixes: bool, real: int = 4) -> int:
    return MEMBER + columns * (2 + SCALE + centres + real * columns * mixes)


def spent_bytes(member: Member, column_bytes: int) -> int:
    return sum(member_bytes(part) + column_bytes * len(part.columns) for part in with_bases(member))


def least_bytes(outputs: int, column_bytes: int) -> int:
    """What any learner needs for one column and a few terms."""
    return MEMBER + 2 * (column_bytes + SCALE + 20) + 32 * (outputs + 2)


def flash_bytes(model: Model) -> int:
    """Code, the parts of libm, libc and libgcc that it calls, and constants."""
    layout = Layout(model)
    total = code_bytes(layout.parts, processor_named(model.study.processor), is_single=layout.is_single)
    total += front_bytes(model.front, model.context, layout.parts, is_single=layout.is_single)
    if "rows" in layout.parts:
        total += CELL * len(layout.sensors) + name_bytes(sensor.name for sensor in layout.sensors)
    total += FEATURE * len(layout.features) + COLUMN * len(model.columns) + KEPT * len(layout.depths)
    for head in layout.heads:
        knots = max(len(blend.band.knots) if blend.band else 0 for blend in head.blends)
        total += head_bytes([head.target, *head.classes], len(head.members), len(head.blends), knots)
        if "wear" in layout.parts:
            total += wear_bytes(len(head.countdown.path.levels) if head.countdown.path else 0)
    for novelty in model.novelty:
        centres, columns = len(novelty.centres), len(novelty.columns)
        total += novelty_bytes(columns, centres, mixes=novelty.mixing is not None, real=4 if layout.is_single else 8)
    total += BOUND * sum(len(bounds.columns) for bounds in (model.familiar, model.start) if bounds)
    return total + sum(member_bytes(part, layout) for part in layout.members)


def ram_bytes(model: Model) -> int:
    """The state, one result, and the stack."""
    layout = Layout(model)
    real = 4 if layout.is_single else 8
    total = least_ram_bytes(model.front, real)
    total += 56 * len(model.targets) + 8 * (len(layout.values) + len(model.columns) + len(model.heads))
    total += (8 + real) * layout.widest + (24 + 8 * layout.heads[0].smooth) * layout.outputs
    total += 64 * len(model.heads) * ("wear" in layout.parts)
    total += 48 * len(layout.depths) * ("history" in layout.parts)
    total += 8 * sum(layout.depths.values()) + real * layout.spread_sides
    if scale := model.front.time_scale:
        total += 32 + 16 * scale.held + 8 * (scale.lag + 2) * layout.outputs + _RESULT_BYTES
    return total


def least_ram_bytes(front: FrontEnd, real: int = 4) -> int:
    """The stack, and what holds the samples: no choice of model makes these smaller."""
    total, parts = _STACK_BYTES + 64, front_parts(front)
    formulas = Formulas.of(front.signals)
    total += 8 * (formulas.state_size + formulas.depth)
    for signal in front.signals:
        total += len(signal.channels) * (40 + (60 + 7 * real) * ("passes" in parts))
        total += 8 * len(signal.sensors) * (15 * signal.clip_outliers + signal.rolling_mean)
        axes = sum(len(derived.of) for derived in signal.derived if derived.kind == "shaft_speed")
        total += real * (axes + 3) * (shaft_frame(signal.rate_hz) + 4) * bool(axes)
    return total + in_c(front).buffer_bytes(real)


def check_budget(model: Model, remedy: str) -> None:
    """Refuse a model that was trained for a budget, and does not fit it."""
    budget = model.study.budget
    if budget is None:
        return
    fault = "C cannot hold it" if obstacle(model) else None
    if fault is None and (needed := flash_bytes(model)) > budget:
        fault = f"it needs {kilobytes(needed)} on a {processor_named(model.study.processor).name}"
    if fault:
        raise GrindsenseError(f"the model's budget is {kilobytes(budget)} of flash, but {fault}. {remedy}")
    if (ram := model.study.ram) and (needed := ram_bytes(model)) > ram:
        raise GrindsenseError(
            f"the model's budget is {kilobytes(ram)} of RAM, but it needs {kilobytes(needed)}. {remedy}"
        )
