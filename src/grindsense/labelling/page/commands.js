// Every command, with its keys. The buttons and the list of keys are made from this table.

import * as edits from "./edits.js";
import { doubtInWords } from "./marks.js";
import { cancelDrag, isDragging } from "./mouse.js";
import { open } from "./recordings.js";
import { $, refresh, say, select, selectStretch, state, stretches } from "./state.js";
import { at, gaps } from "./stretches.js";
import { aim, clamp, frame, inRecording, pan, reveal, rounded, show, zoom } from "./view.js";

const span = () => aim.end - aim.start;
const stride = ({ ctrlKey, metaKey } = {}) => Math.max(ctrlKey || metaKey ? 0 : span() / 100, state.recording.sample);
const pivot = () => (state.cursor > aim.start && state.cursor < aim.end ? state.cursor : aim.start + span() / 2);
const selected = () => Boolean(state.selection);
const hasProposals = () => state.model.stretches.length > 0;

// With Shift, a range grows from where the cursor was.
function moveCursor(time, { shiftKey }) {
  const { cursor, selection } = state;
  const isGrowing = selection && !selection.stretch && [selection.start, selection.end].includes(cursor);
  const anchor = isGrowing ? selection[cursor === selection.end ? "start" : "end"] : cursor;
  const to = (state.cursor = inRecording(time));
  if (shiftKey) select(to === anchor ? null : { start: Math.min(anchor, to), end: Math.max(anchor, to) });
  else refresh();
  reveal({ start: to, end: to });
}

function shift(direction, event) {
  const { start, end } = state.selection;
  const by = clamp(direction * stride(event), -start, state.recording.duration - end);
  edits.setTimes({ start: rounded(start + by), end: rounded(end + by) }, false);
}

// Goes to the span after the selection or the cursor, or to the one before, and round at the ends.
function jump(spans, backwards, none, choose) {
  if (!spans.length) return say(none);
  const from = state.selection?.start ?? state.cursor;
  const isAfter = ({ start }) => (state.selection ? start > from : start >= from);
  const found = backwards
    ? (spans.findLast(({ start }) => start < from) ?? spans.at(-1))
    : (spans.find(isAfter) ?? spans[0]);
  choose(found, `${spans.indexOf(found) + 1} of ${spans.length}`);
  reveal(found);
}

function goToStretch(backwards) {
  jump(stretches(), backwards, "There are no stretches yet.", (stretch) => {
    state.cursor = stretch.end;
    selectStretch(stretch);
  });
}

function goToRange(spans, event, none, words) {
  jump(spans, event?.shiftKey, none, (found, place) => {
    state.cursor = found.start;
    select({ start: found.start, end: found.end });
    say(`${place}: ${words(found)}`);
  });
}

function goToDisagreement(event) {
  const words = ({ a, b }) => `labelled ${a.label}, but the model says ${b.label}. A accepts the model's class.`;
  goToRange(edits.disagreements(), event, "The model and the labels agree.", words);
}

function goToDoubt(event) {
  goToRange(
    state.model.doubts,
    event,
    "The model is sure throughout.",
    (doubt) => `${doubtInWords(doubt)}. Choose a class to label it.`,
  );
}

function goToGap(event) {
  goToRange(
    gaps(stretches(), state.recording.duration),
    event,
    "All time is labelled.",
    () => "unlabelled. Choose a class to label it.",
  );
}

const hasFile = (step) => () => state.number + step in state.summary.recordings;

// [keys, what it does, how, when it is possible]. Only those with `always` work while no recording is open.
export const commands = {
  newClass: ["C", "Type a class's name, new or not", () => $("new-class").focus()],
  left: [
    "ArrowLeft",
    "Cursor left. Shift selects, Ctrl steps by a sample",
    (event) => moveCursor(state.cursor - stride(event), event),
  ],
  right: ["ArrowRight", "Cursor right, likewise", (event) => moveCursor(state.cursor + stride(event), event)],
  first: ["Home", "Cursor to the start", (event) => moveCursor(0, event)],
  last: ["End", "Cursor to the end", (event) => moveCursor(state.recording.duration, event)],
  previousStretch: ["ArrowUp", "Previous stretch", () => goToStretch(true)],
  nextStretch: ["ArrowDown", "Next stretch", () => goToStretch(false)],
  underCursor: ["Enter", "Select the stretch at the cursor", () => selectStretch(at(stretches(), state.cursor))],
  nextGap: ["G", "Next unlabelled time. Shift goes back", goToGap],
  startHere: [
    "I",
    "Start the selection at the cursor",
    () => edits.setTimes({ start: state.cursor, end: state.selection.end }),
    selected,
  ],
  endHere: [
    "O",
    "End the selection at the cursor",
    () => edits.setTimes({ start: state.selection.start, end: state.cursor }),
    selected,
  ],
  earlier: [",", "Move the selection earlier", (event) => shift(-1, event), selected],
  later: [".", "Move the selection later", (event) => shift(1, event), selected],
  split: ["S", "Split the stretch at the cursor", edits.split],
  remove: ["Delete Backspace", "Delete the stretch, or the labels in the range", edits.remove, selected],
  deselect: ["Escape", "Select nothing", () => select(null)],
  undo: ["Ctrl+Z", "Undo", () => edits.travel("undo"), () => state.labels.past.length > 0],
  redo: ["Ctrl+Y Ctrl+Shift+Z", "Redo", () => edits.travel("redo"), () => state.labels.future.length > 0],
  accept: ["A", "Accept the proposals in the selection", edits.acceptSelection, () => selected() && hasProposals()],
  acceptAll: ["Shift+A", "Accept the proposals for all unlabelled time", edits.acceptUnlabelled, hasProposals],
  nextDisagreement: ["D", "Next disagreement with the model. Shift goes back", goToDisagreement, hasProposals],
  nextDoubt: ["U", "Next place where the model is unsure. Shift goes back", goToDoubt, () => !state.model.note],
  zoomIn: ["+ =", "Zoom in", () => zoom(0.5, pivot())],
  zoomOut: ["-", "Zoom out", () => zoom(2, pivot())],
  zoomToSelection: ["Z", "Zoom to the selection", () => frame(state.selection, 0.1), selected],
  zoomToAll: ["0", "Show the whole recording", () => show(0, state.recording.duration)],
  back: ["PageUp", "Pan left", () => pan(-0.8 * span())],
  on: ["PageDown", "Pan right", () => pan(0.8 * span())],
  fit: ["F", "Fit each channel's height to what is in view", () => refresh((state.fit = !state.fit))],
  previousFile: ["P", "Previous recording", () => open(state.number - 1), hasFile(-1), "always"],
  nextFile: ["N", "Next recording", () => open(state.number + 1), hasFile(1), "always"],
  help: ["?", "This list", () => $("help").showModal(), undefined, "always"],
};

export function isPossible([, , , when = () => true, always]) {
  return Boolean(state.summary && (always || state.recording) && when());
}

function commandFor({ key, ctrlKey, metaKey, shiftKey }) {
  const name = key.length === 1 ? key.toUpperCase() : key;
  const control = ctrlKey || metaKey ? "Ctrl+" : "";
  // Ctrl with a letter or a digit is the browser's, unless it is listed.
  const spellings = [
    `${control}${shiftKey ? "Shift+" : ""}${name}`,
    control + name,
    ...(/^(Arrow.*|[,.])$/.test(name) ? [name] : []),
  ];
  return spellings
    .map((spelling) => Object.values(commands).find(([keys]) => keys.split(" ").includes(spelling)))
    .find(Boolean);
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if ($("help").open || event.altKey) return;
  if (target.matches("input:not([type=checkbox]), select")) return key === "Escape" && $("plot").focus();
  if (key === "Enter" && target.matches("button, summary")) return;
  if (isDragging()) {
    if (key !== "Escape") return;
    cancelDrag();
  }
  const label =
    state.recording && /^[1-9]$/.test(key) && !event.ctrlKey && !event.metaKey && state.summary.classes[key - 1];
  const command = commandFor(event);
  if (label || command) event.preventDefault();
  if (label) edits.setClass(label);
  else if (command && isPossible(command)) command[2](event);
});

for (const button of document.querySelectorAll("[data-do]")) {
  const [keys, words, run] = commands[button.dataset.do];
  button.title = `${words} (${keys.split(" ")[0]})`;
  button.addEventListener("click", (event) => {
    // After a click, the keys go to the plot again.
    if (event.detail) $("plot").focus();
    run(event);
  });
}

const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
for (const [keys, words] of [["1…9", "Give the selection that class"], ...Object.values(commands)]) {
  const [term, meaning] = ["dt", "dd"].map((name) => $("keys").appendChild(document.createElement(name)));
  term.textContent = ARROWS[keys] ?? keys.split(" ")[0];
  meaning.textContent = words;
}
