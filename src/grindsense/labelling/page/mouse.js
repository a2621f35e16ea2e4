// Selecting, moving, panning and zooming with a mouse, a pen or a finger.

import { commit, least, retimed } from "./edits.js";
import { $, redraw, select, selectStretch, state } from "./state.js";
import { at, gaps } from "./stretches.js";
import {
  GUTTER,
  aim,
  clamp,
  frame,
  inRecording,
  lanes,
  pan,
  plotWidth,
  rounded,
  timeAt,
  view,
  xOf,
  zoom,
} from "./view.js";

const REACH = 6; // pixels within which an edge is caught
const SLACK = 4; // pixels that a click may move

const canvas = $("marks");
const isIn = (lane, y) => lane && y >= lane.top && y <= lane.bottom;
const isNear = (time, x) => Math.abs(xOf(time) - x) <= REACH;
const perPixel = () => (view.end - view.start) / plotWidth();

function pointOf(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

// The time at `x`, or that of a near edge, so that stretches meet exactly.
function snapped(x, event, ignored = []) {
  const edges = [0, state.recording.duration, ...state.labels.stretches.flatMap((one) => [one.start, one.end])];
  const near = event.altKey ? [] : edges.filter((time) => isNear(time, x) && !ignored.includes(time));
  return near.sort((a, b) => Math.abs(xOf(a) - x) - Math.abs(xOf(b) - x))[0] ?? inRecording(timeAt(x));
}

function preview(stretch, span, neighboursFollow) {
  const [list, moved] = retimed(state.labels.stretches, stretch, span, neighboursFollow);
  state.draft = list;
  selectStretch(moved);
}

function edgeDrag(selection, side) {
  const { start, end, stretch } = selection;
  const shortest = rounded(least() / 0.9);
  return (x, event) => {
    const time = snapped(x, event, [selection[side]]);
    const span =
      side === "start"
        ? { start: Math.min(time, rounded(end - shortest)), end }
        : { start, end: Math.max(time, rounded(start + shortest)) };
    if (stretch) preview(stretch, span, !event.altKey);
    else select(span);
  };
}

function stretchDrag(stretch, from) {
  const grabbed = timeAt(from.x);
  return (x) => {
    const shift = clamp(timeAt(x) - grabbed, -stretch.start, state.recording.duration - stretch.end);
    preview(stretch, { start: rounded(stretch.start + shift), end: rounded(stretch.end + shift) }, false);
  };
}

function rangeDrag(from, press) {
  const anchor = snapped(from.x, press);
  return (x, event) => {
    state.cursor = snapped(x, event);
    select({ start: Math.min(anchor, state.cursor), end: Math.max(anchor, state.cursor) });
  };
}

function panDrag(from) {
  const grabbed = timeAt(from.x);
  return (x) => pan(grabbed - timeAt(x, aim), { glide: false });
}

function overviewDrag(x) {
  pan(timeAt(x, { start: 0, end: state.recording.duration }) - (aim.start + aim.end) / 2, { glide: false });
}

// What a drag from this point would do: the pointer's shape, and a function that starts it.
function gesture(point, button = 0) {
  const { x, y } = point;
  if (isIn(lanes.overview, y)) return { shape: "pointer", start: () => overviewDrag, isView: true };
  if (button || y >= lanes.axis.top) return { shape: "grab", start: () => panDrag(point), isView: true };
  const { selection } = state;
  const stretch = isIn(lanes.labels, y) && at(state.labels.stretches, timeAt(x));
  const bars = isIn(lanes.labels, y) ? [stretch, ...state.labels.stretches].filter(Boolean) : [];
  // In the signals, a drag from a stretch's edge starts the next range, so only a range's edges are caught there.
  const spans = [
    ...(selection && !selection.stretch ? [selection] : []),
    ...bars.map((one) => ({ ...one, stretch: one })),
  ];
  for (const span of spans) {
    const side = Math.abs(xOf(span.start) - x) < Math.abs(xOf(span.end) - x) ? "start" : "end";
    if (isNear(span[side], x)) return { shape: "ew-resize", start: () => edgeDrag(span, side) };
  }
  if (stretch) return { shape: "move", start: () => stretchDrag(stretch, point) };
  return { shape: "crosshair", start: (press) => rangeDrag(point, press) };
}

function click({ x, y }) {
  if (isIn(lanes.overview, y)) return overviewDrag(x);
  const time = timeAt(x);
  const proposal = isIn(lanes.model, y) && at(state.model.stretches, time);
  state.cursor = inRecording(time);
  if (proposal) select({ start: proposal.start, end: proposal.end, proposal });
  else selectStretch(at(state.labels.stretches, time));
}

let drag = null;

export const isDragging = () => drag !== null;

export function cancelDrag() {
  drag = state.draft = null;
}

// A drag past either side scrolls the view.
function scroll(current) {
  if (drag !== current) return;
  const { x } = state.pointer ?? drag.from;
  const beyond = x - clamp(x, GUTTER, lanes.width);
  if (beyond && drag.hasMoved && !drag.isView) {
    pan(clamp(beyond / 3, -30, 30) * perPixel(), { glide: false });
    drag.move(x - beyond, drag.event);
  }
  requestAnimationFrame(() => scroll(current));
}

canvas.addEventListener("pointerdown", (event) => {
  // Leaving a field saves it, which must happen before the selection changes.
  $("plot").focus();
  const from = pointOf(event);
  if (!state.recording || from.x < GUTTER - REACH) return;
  const { start, isView } = gesture(from, event.button);
  canvas.setPointerCapture(event.pointerId);
  drag = { from, isView, move: start(event), hasMoved: false };
  scroll(drag);
});

canvas.addEventListener("pointermove", (event) => {
  if (!state.recording) return;
  const { x } = (state.pointer = pointOf(event));
  if (!drag) canvas.style.cursor = gesture(state.pointer).shape;
  else if ((drag.hasMoved ||= Math.abs(x - drag.from.x) > SLACK))
    drag.move(drag.isView ? x : clamp(x, GUTTER, lanes.width), (drag.event = event));
  redraw();
});

canvas.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const [{ hasMoved, from }, { draft, selection }] = [drag, state];
  cancelDrag();
  if (draft) {
    select(null);
    commit(draft, selection.stretch);
  } else if (!hasMoved && !event.button) {
    click(from);
  }
});

canvas.addEventListener("pointercancel", () => {
  cancelDrag();
  select(null);
});

canvas.addEventListener("pointerleave", () => {
  state.pointer = null;
  redraw();
});

canvas.addEventListener("dblclick", () => {
  if (!state.recording) return;
  if (state.selection) frame(state.selection, 0.1);
  else select(at(gaps(state.labels.stretches, state.recording.duration), state.cursor) ?? null);
});

canvas.addEventListener("contextmenu", (event) => event.preventDefault());

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (!state.recording) return;
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 33 : 1));
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) return pan((across || down) * perPixel());
    // A pinch arrives as small steps with Ctrl.
    const rate = event.ctrlKey && Math.abs(down) < 50 ? 0.012 : 0.003;
    zoom(Math.exp(down * rate), timeAt(Math.max(pointOf(event).x, GUTTER), aim));
  },
  { passive: false },
);
