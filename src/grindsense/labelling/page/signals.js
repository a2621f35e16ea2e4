// The lower canvas: channels, the spectrogram and the time axis. It is drawn again only when one of them changes.

import { Tile } from "./requests.js";
import { $, on, redraw, state, warn } from "./state.js";
import { GUTTER, aim, blank, clamp, clipped, clock, lanes, plotWidth, view, write, xOf } from "./view.js";

const [CARD, GRID, LINE, TEXT, SOFT, BAD] = ["#151b23", "#232c37", "#c9d6e6", "#f3f6fa", "#9dabbd", "#ff7043"];
const HEAT = [
  [8, 6, 24],
  [66, 15, 110],
  [150, 42, 112],
  [224, 84, 70],
  [252, 165, 50],
  [252, 250, 180],
];
const PALETTE = Uint32Array.from({ length: 256 }, (_, level) => {
  const place = (Math.max(level - 1, 0) / 254.01) * (HEAT.length - 1);
  const [from, to] = HEAT.slice(Math.floor(place));
  const [red, green, blue] = from.map((value, part) => value + (to[part] - value) * (place % 1));
  return level && (255 << 24) | (blue << 16) | (green << 8) | red;
});

function decodeSignals(buffer) {
  const numbers = new Float64Array(buffer);
  const traces = [];
  for (let at = 0; at < numbers.length; at += 2 + 3 * numbers[at + 1]) {
    traces.push({ areSamples: numbers[at] === 1, points: numbers.subarray(at + 2, at + 2 + 3 * numbers[at + 1]) });
  }
  return { traces };
}

function decodeSpectrogram(buffer, { columns }) {
  const [low, high] = new Float64Array(buffer, 0, 2);
  const levels = new Uint8Array(buffer, 16);
  const bins = levels.length / columns;
  const image = new ImageData(columns, bins);
  const pixels = new Uint32Array(image.data.buffer);
  for (let column = 0; column < columns; column++) {
    for (let bin = 0; bin < bins; bin++)
      pixels[(bins - 1 - bin) * columns + column] = PALETTE[levels[column * bins + bin]];
  }
  const picture = new OffscreenCanvas(columns, bins);
  picture.getContext("2d").putImageData(image, 0, 0);
  return { picture, levels, bins, low, high };
}

const failed = (error, retry) => state.labels?.status === "failed" || warn(error.message, "Try again", retry);
const [wholeSignals, nearSignals] = [0, 1].map(() => new Tile(decodeSignals, redraw, failed));
const [wholeSpectrum, nearSpectrum] = [0, 1].map(() => new Tile(decodeSpectrogram, redraw, failed));

// The whole recording stands in wherever the detail has not yet arrived.
function tiles(whole, near, path, columns) {
  const { duration } = state.recording;
  const all = whole.get(path, { start: 0, end: duration }, columns, duration);
  return { all, part: (aim.end - aim.start < duration && near.get(path, aim, columns, duration)) || all };
}

function layered(context, lane, { all, part }, draw) {
  if (!part) return;
  const [from, to] = [part.start, part.end].map((time) => clamp(xOf(time), GUTTER, lanes.width));
  for (const [tile, left, right] of [
    [all, GUTTER, from],
    [part, from, to],
    [all, to, lanes.width],
  ]) {
    if (tile && right > left) clipped(context, left, lane.top, right - left, lane.height, () => draw(tile));
  }
}

// The place of the first point at or after `time`.
function placeOf(points, time) {
  let [low, high] = [0, points.length / 3];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (points[3 * middle] < time) low = middle + 1;
    else high = middle;
  }
  return 3 * low;
}

function extent(points, { start, end }, plausible) {
  const [least, most] = plausible ?? [-Number.MAX_VALUE, Number.MAX_VALUE];
  let [low, high] = [Infinity, -Infinity];
  for (let at = placeOf(points, start); at < points.length && points[at] <= end; at += 3) {
    for (let side = at + 1; side < at + 3; side++) {
      if (points[side] < low && points[side] >= least && points[side] <= most) low = points[side];
      if (points[side] > high && points[side] >= least && points[side] <= most) high = points[side];
    }
  }
  return low > high ? null : low < high ? [low, high] : [low - 1, high + 1];
}

function drawTrace(context, lane, { areSamples, points }, step, gap, [low, high]) {
  const first = Math.max(placeOf(points, view.start) - 3, 0);
  const last = Math.min(placeOf(points, view.end) + 3, points.length);
  const scale = (lane.height - 8) / (high - low);
  const yOf = (value) => clamp(lane.bottom - 4 - (value - low) * scale, -1e5, 1e5);
  const pixel = 1 / devicePixelRatio;
  const snap = (place) => Math.round(place / pixel) * pixel;
  const width = Math.ceil((xOf(step) - xOf(0)) / pixel - 0.02) * pixel || pixel;
  const hasDots = areSamples && last - first < plotWidth() / 2;
  const follows = (at) =>
    !Number.isNaN(points[at - 2] + points[at + 1]) && points[at] - points[at - 3] <= gap + (areSamples ? 0 : step);
  const beyond = [];
  context.fillStyle = context.strokeStyle = LINE;
  context.lineJoin = "round";
  context.beginPath();
  for (let at = first; at < last; at += 3) {
    if (Number.isNaN(points[at + 1])) continue;
    const x = xOf(points[at]);
    const joins = at > first && follows(at);
    if (points[at + 2] > high) beyond.push([x, lane.top]);
    if (points[at + 1] < low) beyond.push([x, lane.bottom - 3]);
    if (areSamples) {
      const y = yOf(points[at + 1]);
      if (joins) context.lineTo(x, y);
      else context.moveTo(x, y);
      if (hasDots || !(joins || follows(at + 3))) context.fillRect(x - 1.5, y - 1.5, 3, 3);
    } else {
      // A column reaches to its neighbour's values, as the line between their samples would.
      const top = yOf(joins ? Math.max(points[at + 2], points[at - 2]) : points[at + 2]);
      const bottom = yOf(joins ? Math.min(points[at + 1], points[at - 1]) : points[at + 1]);
      context.fillRect(snap(x - width / 2), snap(top), width, Math.max(snap(bottom) - snap(top), pixel));
    }
  }
  context.stroke();
  context.fillStyle = BAD;
  if (!state.fit) for (const [x, y] of beyond) context.fillRect(x - 2, y, 4, 3);
}

// Names often differ only at their ends, so a long one loses its middle.
function fitted(context, name) {
  let text = name;
  for (let kept = 12; kept && context.measureText(text).width > GUTTER - 6; kept--)
    text = `${name.slice(0, kept)}…${name.slice(-kept)}`;
  return text;
}

function drawNames(context, lane, name, unit, [low, high]) {
  const digits = clamp(Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low))) + 3, 3, 12);
  const middle = lane.top + lane.height / 2;
  clipped(context, 0, lane.top, GUTTER - 4, lane.height, () => {
    write(context, fitted(context, unit ? `${name} [${unit}]` : name), 0, middle, TEXT);
    context.font = "10px system-ui, sans-serif";
    if (lane.height < 24) return;
    write(context, Number(high.toPrecision(digits)), GUTTER - 6, lane.top + 6, SOFT, "right");
    write(context, Number(low.toPrecision(digits)), GUTTER - 6, lane.bottom - 5, SOFT, "right");
  });
}

const roundStep = (least) =>
  [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((step) => step >= least);

function ticks() {
  const wanted = ((view.end - view.start) / plotWidth()) * 90;
  const minutes =
    state.recording.duration >= 600 && wanted > 10 ? [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600] : [];
  const step = minutes.find((size) => size >= wanted) ?? roundStep(wanted);
  const first = Math.ceil(view.start / step);
  const times = Array.from({ length: Math.floor(view.end / step) - first + 1 }, (_, count) => (first + count) * step);
  return { times, digits: Math.max(0, -Math.floor(Math.log10(step) + 1e-9)) };
}

let signals = {};
let spectrum = {};
let drawn = [];

function draw() {
  const context = blank($("signals"));
  const { times, digits } = ticks();
  for (const time of times) {
    const x = xOf(time);
    write(context, clock(time, digits), x, lanes.axis.top + 11, SOFT, x > lanes.width - 30 ? "right" : "center");
  }
  for (const lane of [lanes.overview, lanes.labels, lanes.model, lanes.spectrum, ...lanes.channels].filter(Boolean)) {
    context.fillStyle = CARD;
    context.fillRect(GUTTER, lane.top, plotWidth(), lane.height);
  }
  lanes.channels.forEach((lane, place) => {
    const { name, unit, gap_s, plausible } = state.recording.channels[state.shown[place]];
    const within = (tile, span, limits) => tile && extent(tile.traces[place].points, span, limits);
    const range = (state.fit && within(signals.part, view)) || within(signals.all, signals.all, plausible) || [0, 1];
    context.fillStyle = GRID;
    for (const time of times) context.fillRect(Math.round(xOf(time)), lane.top, 1, lane.height);
    drawNames(context, lane, name, unit, range);
    layered(context, lane, signals, (tile) => drawTrace(context, lane, tile.traces[place], tile.step, gap_s, range));
  });
  if (!lanes.spectrum) return;
  const { name, rate_hz } = state.recording.channels[state.spectrum.channel];
  const { top, height } = lanes.spectrum;
  drawNames(context, lanes.spectrum, name, "Hz", [0, rate_hz / 2]);
  layered(context, lanes.spectrum, spectrum, ({ picture, start, end, step, bins }) => {
    const [from, to] = [Math.max(start, view.start), Math.min(end, view.end)];
    // The lowest and highest bins are centred on the lane's edges.
    context.drawImage(
      picture,
      (from - start) / step,
      0.5,
      (to - from) / step,
      bins - 1,
      xOf(from),
      top,
      xOf(to) - xOf(from),
      height,
    );
  });
  const step = roundStep(((rate_hz / 2) * 28) / height);
  context.font = "10px system-ui, sans-serif";
  for (let hertz = step; hertz < rate_hz / 2 - step / 3; hertz += step) {
    const [text, y] = [`– ${Number(hertz.toPrecision(3))}`, top + height * (1 - (2 * hertz) / rate_hz)];
    context.fillStyle = "#0b0f14b0";
    context.fillRect(GUTTER, y - 6, context.measureText(text).width + 3, 12);
    write(context, text, GUTTER, y, TEXT);
  }
}

on("draw", () => {
  const columns = Math.min(Math.round(plotWidth() * devicePixelRatio), 4096);
  const query = (part, channels) => `${state.number}/${part}?opened=${state.recording.opened}&channels=${channels}`;
  const { channel, frame } = state.spectrum ?? {};
  signals = state.shown.length ? tiles(wholeSignals, nearSignals, query("signals", state.shown), columns) : {};
  spectrum = frame
    ? tiles(wholeSpectrum, nearSpectrum, `${query("spectrogram", channel)}&frame=${frame}`, Math.min(plotWidth(), 1024))
    : {};
  const needs = [
    signals.all,
    signals.part,
    spectrum.all,
    spectrum.part,
    view.start,
    view.end,
    lanes.width,
    lanes.height,
  ];
  needs.push(state.recording, state.fit, state.shown, state.spectrum, devicePixelRatio);
  if (needs.some((need, place) => need !== drawn[place])) draw();
  drawn = needs;
  $("plot").ariaBusy =
    view.start !== aim.start || [wholeSignals, nearSignals, wholeSpectrum, nearSpectrum].some((tile) => tile.isBusy);
});

// The sample nearest to `time` as {time, low, high}, or the extremes of its column. Null in a gap.
export function valueAt(place, time) {
  const { areSamples, points } = signals.part?.traces[place] ?? {};
  if (!points?.length) return null;
  let at = Math.min(placeOf(points, time), points.length - 3);
  if (at && time - points[at - 3] < points[at] - time) at -= 3;
  const reach = Math.max(signals.part.step, state.recording.channels[state.shown[place]].gap_s / 2);
  return Math.abs(points[at] - time) > reach
    ? null
    : { time: points[at], low: points[at + 1], high: points[at + 2], isSample: areSamples };
}

// The frequency and level of the spectrogram at a point, in words.
export function levelAt(time, y) {
  const { levels, bins, low, high, start, step } = spectrum.part ?? {};
  const bin = Math.round(((lanes.spectrum.bottom - y) / lanes.spectrum.height) * (bins - 1));
  const level = levels?.[Math.floor((time - start) / step) * bins + bin];
  if (!level) return "";
  const hertz = (bin / (bins - 1) / 2) * state.recording.channels[state.spectrum.channel].rate_hz;
  const bound = { 1: "≤ ", 255: "≥ " }[level] ?? "";
  return `${Number(hertz.toPrecision(4))} Hz, ${bound}${Math.round(low + ((level - 1) / 254) * (high - low))} dB`;
}
