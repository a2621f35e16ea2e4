// The upper canvas: stretches, proposals, the overview, the selection, the cursor and the values under the pointer.

import { disagreements } from "./edits.js";
import { levelAt, valueAt } from "./signals.js";
import { $, colourOf, on, state, stretches } from "./state.js";
import { at, clashes, overlap } from "./stretches.js";
import { GUTTER, blank, clamp, clipped, clock, lanes, plotWidth, timeAt, view, write, xOf } from "./view.js";

const [PAGE, TEXT, SOFT, BAD, DOUBT] = ["#0b0f14", "#f3f6fa", "#9dabbd", "#ff4d4d", "#f0e442"];
const DOUBTS = { unsure: "the model is unsure", unfamiliar: "unlike the training data", "bad-data": "bad data" };

export const doubtInWords = ({ label }) => DOUBTS[label] ?? label;
const inView = (list) => list.filter((one) => overlap(one, view));

function sides({ start, end }) {
  const [left, right] = [start, end].map((time) => clamp(xOf(time), GUTTER - 2, lanes.width + 2));
  return [left, Math.max(right - left, 1)];
}

function fill(context, span, top, height, colour, alpha = 1) {
  const [left, width] = sides(span);
  Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
  context.fillRect(left, top, width, height);
  context.globalAlpha = 1;
}

function bar(context, span, top, height, text, alpha) {
  const [left, width] = sides(span);
  fill(context, span, top, height, colourOf(span.label), alpha);
  if (width < 4) return;
  context.fillStyle = PAGE;
  context.fillRect(left - 0.5, top, 1, height);
  if (width < 22) return;
  clipped(context, left, top, width - 3, height, () =>
    write(context, text, left + 6, top + height / 2 + 1, alpha < 1 ? TEXT : PAGE),
  );
}

function drawStretches(context) {
  const { top, height } = lanes.labels;
  const below = lanes.channels[0]?.top ?? lanes.axis.top;
  const visible = inView(stretches());
  context.font = "600 12px system-ui, sans-serif";
  for (const stretch of visible) {
    bar(context, stretch, top, height, stretch.label || "no label", 1);
    fill(context, stretch, below, lanes.axis.top - below, colourOf(stretch.label), 0.13);
  }
  context.font = "12px system-ui, sans-serif";
  for (const clash of clashes(visible)) fill(context, clash, top + height - 6, 6, BAD);
  if (!stretches().length)
    write(context, "Drag across the signals, then choose a class.", GUTTER + 8, top + height / 2, SOFT);
}

function drawModel(context) {
  const { top, height, bottom } = lanes.model;
  const { note, stretches: proposals, doubts } = state.model;
  if (note) return write(context, note, GUTTER + 8, top + height / 2, SOFT);
  for (const one of inView(proposals))
    bar(context, one, top + 5, height - 10, `${one.label} ${Math.round(100 * one.confidence)}%`, 0.42);
  for (const span of inView(disagreements())) fill(context, span, top, 4, BAD);
  for (const span of inView(doubts)) fill(context, span, bottom - 4, 4, DOUBT);
}

function drawOverview(context) {
  const { top, height } = lanes.overview;
  const scale = plotWidth() / state.recording.duration;
  const box = ({ start, end }, least) => [GUTTER + start * scale, Math.max((end - start) * scale, least)];
  for (const stretch of stretches()) {
    const [left, width] = box(stretch, 1);
    context.fillStyle = colourOf(stretch.label);
    context.fillRect(left, top + 6, width, height - 12);
  }
  const [left, width] = box(view, 3);
  Object.assign(context, { fillStyle: "#ffffff22", strokeStyle: TEXT });
  context.fillRect(left, top, width, height);
  context.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
}

function drawSelection(context) {
  const { selection, cursor } = state;
  const { top } = lanes.labels;
  const height = lanes.axis.top - top;
  if (selection) {
    const lane = selection.proposal ? lanes.model : lanes.labels;
    const [left, width] = sides(selection);
    fill(context, selection, top, height, TEXT, selection.stretch ? 0.05 : 0.14);
    Object.assign(context, { strokeStyle: TEXT, fillStyle: TEXT, lineWidth: 2 });
    context.strokeRect(left, lane.top + 1, width, lane.height - 2);
    for (const x of [left, left + width]) context.fillRect(x - 0.5, top, 1, height);
  }
  const x = xOf(cursor);
  context.fillStyle = "#ff5fd2";
  context.fillRect(x - 0.5, top, 1, height);
  context.fill(new Path2D(`M${x - 5} ${top - 7} h10 l-5 7 z`));
}

function tag(context, text, x, y) {
  const width = context.measureText(text).width + 8;
  const left = x + 8 + width > lanes.width ? x - 8 - width : x + 8;
  context.fillStyle = "#0b0f14d8";
  context.fillRect(left, y - 8, width, 16);
  write(context, text, left + 4, y, TEXT);
}

// Gives what is under the pointer, in words.
function drawPointer(context, { x, y }) {
  const time = timeAt(x);
  const isIn = (lane) => lane && y >= lane.top && y < lane.bottom;
  const words = [clock(time, state.recording.digits)];
  context.fillStyle = "#ffffff55";
  context.fillRect(x - 0.5, lanes.labels.top, 1, lanes.axis.top - lanes.labels.top);
  lanes.channels.forEach((lane, place) => {
    const value = valueAt(place, time);
    if (!value) return;
    const short = (number) => Number(number.toPrecision(5));
    const text = Number.isNaN(value.low)
      ? "missing"
      : value.low === value.high
        ? short(value.low)
        : `${short(value.low)} to ${short(value.high)}`;
    if (isIn(lane) || (value.isSample && lane.height > 24)) tag(context, text, x, lane.top + 9);
    if (!isIn(lane)) return;
    const { name, unit } = state.recording.channels[state.shown[place]];
    if (value.isSample) words[0] = clock(value.time, state.recording.digits);
    words.push(`${name} = ${value.isSample && text !== "missing" ? value.low : text} ${unit}`.trim());
  });
  if (isIn(lanes.spectrum)) words.push(levelAt(time, y));
  if (isIn(lanes.labels)) words.push(at(stretches(), time)?.label);
  if (isIn(lanes.model)) {
    const doubt = at(state.model.doubts, time);
    words.push(at(state.model.stretches, time)?.label, doubt && doubtInWords(doubt));
  }
  return words.filter(Boolean).join(" · ");
}

on("draw", () => {
  const context = blank($("marks"));
  const { pointer } = state;
  for (const [lane, name] of [
    [lanes.overview, "Overview"],
    [lanes.labels, "Labels"],
    [lanes.model, "Model"],
  ]) {
    if (lane) write(context, name, 0, lane.top + lane.height / 2, TEXT);
  }
  clipped(context, GUTTER, 0, plotWidth(), lanes.height, () => {
    drawOverview(context);
    drawStretches(context);
    if (lanes.model) drawModel(context);
    drawSelection(context);
    const isPointing = pointer && pointer.x >= GUTTER && pointer.y >= lanes.labels.top;
    $("pointed").textContent = isPointing
      ? drawPointer(context, pointer)
      : `Cursor ${clock(state.cursor, state.recording.digits)}`;
  });
});
