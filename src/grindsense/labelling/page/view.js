// The span of time in view, and where everything lies in the plot.

import { $, on, redraw, state } from "./state.js";

export const GUTTER = 118;
const FEWEST_SAMPLES = 8;
const EASING_MS = 45;

export const view = { start: 0, end: 1 }; // as drawn
export const aim = { start: 0, end: 1 }; // where it is gliding to
export const lanes = { width: 1, height: 1 };

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const plotWidth = () => Math.max(lanes.width - GUTTER, 1);
export const xOf = (time) => GUTTER + ((time - view.start) / (view.end - view.start)) * plotWidth();
export const timeAt = (x, { start, end } = view) => start + ((x - GUTTER) / plotWidth()) * (end - start);

// Times are kept to a tenth of a sample or finer, in few digits.
export const rounded = (time) => Number(time.toFixed(state.recording.digits));
export const inRecording = (time) => clamp(rounded(time), 0, state.recording.duration);

export function show(start, end, { glide = true } = {}) {
  const { duration, sample } = state.recording;
  const span = Math.min(Math.max(end - start, FEWEST_SAMPLES * sample), duration);
  aim.start = clamp((start + end - span) / 2, 0, duration - span);
  aim.end = aim.start + span;
  if (!glide || matchMedia("(prefers-reduced-motion)").matches) Object.assign(view, aim);
  redraw();
}

export function zoom(factor, about) {
  const span = aim.end - aim.start;
  const allowed = clamp(factor, (FEWEST_SAMPLES * state.recording.sample) / span, state.recording.duration / span);
  show(about + (aim.start - about) * allowed, about + (aim.end - about) * allowed);
}

export const pan = (seconds, options) => show(aim.start + seconds, aim.end + seconds, options);

export function frame({ start, end }, margin) {
  show(start - margin * (end - start), end + margin * (end - start));
}

// Brings a span into view, and zooms only if it is too large or too small to see.
export function reveal({ start, end }) {
  const share = (end - start) / (aim.end - aim.start);
  if (share > 1) frame({ start, end }, 0.1);
  else if (share > 0 && share < 0.01) frame({ start, end }, 10);
  else if (start < aim.start || end > aim.end) pan((start + end - aim.start - aim.end) / 2);
}

export function clock(time, digits) {
  const [whole, fraction] = time.toFixed(digits).split(".");
  const decimals = fraction ? `.${fraction}` : "";
  if (state.recording.duration < 600) return `${whole}${decimals} s`;
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}${decimals}`;
}

export function arrange() {
  const { clientWidth: width, clientHeight: height } = $("plot");
  let top = 0;
  const lane = (size, gap = 3) => ({ top, height: size, bottom: (top += size + gap) - gap });
  Object.assign(lanes, { width, height, overview: lane(20, 8), labels: lane(30) });
  lanes.model = state.summary.has_model ? lane(32) : null;
  const room = height - top - 22;
  const count = state.shown.length;
  lanes.spectrum = state.spectrum ? lane(Math.round(room * Math.max(0.2, 1.5 / (count + 1.5))) - 3) : null;
  const each = Math.floor((height - top - 22) / count);
  lanes.channels = state.shown.map(() => lane(each - 2, 2));
  lanes.axis = lane(22);
}

// A canvas's context, emptied, in CSS pixels.
export function blank(canvas) {
  const [width, height] = [lanes.width, lanes.height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

export function clipped(context, left, top, width, height, draw) {
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  draw();
  context.restore();
}

export function write(context, text, x, y, colour, align = "left") {
  context.fillStyle = colour;
  context.textAlign = align;
  context.fillText(text, x, y);
}

let drawnAt = 0;

on("draw", (time) => {
  const share = 1 - Math.exp(-Math.min(time - drawnAt, 30) / EASING_MS);
  const off = (Math.abs(aim.start - view.start) + Math.abs(aim.end - view.end)) / (aim.end - aim.start);
  drawnAt = time;
  arrange();
  if (off * plotWidth() < 1) return void Object.assign(view, aim);
  view.start += (aim.start - view.start) * share;
  view.end += (aim.end - view.end) * share;
  redraw();
});
