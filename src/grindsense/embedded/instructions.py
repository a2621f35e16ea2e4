"""What an exported folder says to the people who get it: its README, its CMake file, and its inputs."""

import json
from collections.abc import Iterable
from textwrap import indent

from grindsense.embedded.layout import Layout
from grindsense.embedded.processors import Processor
from grindsense.model.model import Model

_BAUDS = (115_200, 230_400, 460_800, 921_600, 2_000_000)
# A value such as -1234.5678 and its comma, with a start and a stop bit to each letter.
_BITS_PER_VALUE = 11 * 10

_CMAKE = """\
cmake_minimum_required(VERSION 3.13)
project(grindsense_model C)

add_library(grindsense STATIC {sources})
target_include_directories(grindsense PUBLIC "${{CMAKE_CURRENT_SOURCE_DIR}}")
target_compile_features(grindsense PUBLIC c_std_99)
if(NOT MSVC)
  target_link_libraries(grindsense PUBLIC m)
endif()

# The self-test has a main, so it is built only where this folder is the whole project.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
  add_executable(selftest selftest.c)
  target_link_libraries(selftest PRIVATE grindsense)
  enable_testing()
  add_test(NAME selftest COMMAND selftest)
endif()
"""

_README = """\
# A grindsense model in C

{findings}

## 1. Check it on your computer

    cmake -S . -B build
    cmake --build build --config Release
    ctest --test-dir build -C Release

The self-test runs samples from training through the C, and compares its results with Python's. Those samples are
your real data, so mind where you share `selftest_vectors.h`.

## 2. Add it to your firmware

    add_subdirectory(this_folder)
    target_link_libraries(your_firmware PRIVATE grindsense)

Without CMake, compile the `gs_*.c` files and link libm. A `double` must have 64 bits. The sizes above are for
arm-none-eabi-gcc with `-Os {flags}`.

## 3. Feed it

Give these inputs in this order, in the units and at the rate of training, with `NAN` for a missing value:

{inputs}
Then:

    #include "grindsense.h"

    static grindsense_state state;
    grindsense_result result;

    grindsense_reset(&state, {settings}); /* Once, at the start. */
{calls}

Rely on a result only if `result.status` is `GRINDSENSE_OK`. `grindsense.h` describes each call and field.

## Or try it on an Arduino

Open `sketch/sketch.ino` for a 32-bit board. Send it a line of comma-separated inputs for each sample at {baud:,} baud,
and it prints the results. {pace}
"""

_CALLS = {
    "windows": """\
/* For each sample, from the main loop and not from an interrupt: */
if (grindsense_push(&state, sample, &result)) use(&result);""",
    "passes": """\
grindsense_start_pass(&state);
grindsense_push(&state, source, sample); /* For each sample of each source. */
grindsense_end_pass(&state, &result);""",
    "rows": "grindsense_row(&state, row, &result); /* For each row. */",
}


def cmake_lists(files: Iterable[str]) -> str:
    return _CMAKE.format(sources=" ".join(sorted(name for name in files if name[:3] == "gs_" and name[-2:] == ".c")))


def readme(model: Model, processor: Processor, findings: str) -> str:
    """The user's names stand only in an indented block, each on one line, where Markdown reads nothing into them."""
    pace = "A cell that is no number, such as `NA` or `ovf`, counts as missing."
    if _bits_per_s(model) > baud(model):
        pace += f" In real time the inputs take {_bits_per_s(model):,.0f} baud, so use native USB, or send them slower."
    parts = Layout(model).parts
    calls = next(calls for part, calls in _CALLS.items() if part in parts)
    if model.front.time_scale:
        calls += "\n/* Results come GRINDSENSE_DELAY_S late. At the end, grindsense_finish gives those that wait. */"
    if "lives" in parts:
        calls = f"grindsense_dressed(&state); /* When the tool is fresh. */\n{calls}"
    return _README.format(
        findings="\n".join(f"- {line}" for line in findings.splitlines()),
        flags=" ".join(processor.flags),
        inputs=indent(inputs(model), "    "),
        settings="settings" if model.context.setting_columns else "NULL",
        calls=indent(calls, "    "),
        baud=baud(model),
        pace=pace,
    )


def baud(model: Model) -> int:
    """The lowest common rate that carries the inputs as text in real time, or else the highest."""
    return next((rate for rate in _BAUDS if rate >= _bits_per_s(model)), _BAUDS[-1])


def _bits_per_s(model: Model) -> float:
    """The one value more stands for the line's end, or its source's number."""
    return sum(signal.rate_hz * (len(signal.sensors) + 1) * _BITS_PER_VALUE for signal in model.front.signals)


def inputs(model: Model) -> str:
    """What the caller has to give, in its order."""
    signals, lines = model.front.signals, []
    sources = [(f"Source {at}, at {signal.rate_hz:g} Hz", signal.sensors) for at, signal in enumerate(signals)]
    for title, sensors in sources or [("A row", tuple(Layout(model).sensors))]:
        lines.append(f"{title}:")
        lines += [
            f"  {at}  {_quoted(sensor.name)}" + f" in {_quoted(sensor.unit)}" * bool(sensor.unit)
            for at, sensor in enumerate(sensors)
        ]
    if settings := model.context.setting_columns:
        lines.append("Settings:")
        lines += [f"  {at}  {_quoted(name.removeprefix('setting:'))}" for at, name in enumerate(settings)]
    return "\n".join(lines) + "\n"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())
