// What the page shows. Whoever changes it calls `redraw`, or `refresh` if the panels depend on the change too.

export const state = {
  summary: null, // the index, its classes and its recordings
  number: 0,
  recording: null, // its duration and channels, once it is open
  labels: null,
  model: null, // its stretches and doubts, or {note} while there are none
  selection: null, // {start, end}, with `stretch` or `proposal` if it is one
  draft: null, // the stretches during a drag
  cursor: 0,
  pointer: null,
  shown: [],
  spectrum: null, // {channel, frame}
  fit: false,
  note: "",
};

export const $ = (id) => document.getElementById(id);
export const stretches = () => state.draft ?? state.labels.stretches;

const COLOURS = ["#56b4e9", "#e69f00", "#2fc79a", "#cc79a7", "#f0e442", "#a99bff", "#ff8a65", "#9ccc65", "#4dd0e1"];

export function colourOf(label) {
  const place = state.summary.classes.indexOf(label);
  return place < 0 ? "#7d8998" : (COLOURS[place] ?? `hsl(${(place * 137.5) % 360} 45% 82%)`);
}

// The class with this name, whatever its case and spacing, as an index is read. A new name becomes a class.
export function classNamed(name) {
  const tidy = name.trim().replace(/\s+/g, " ").normalize();
  const known = state.summary.classes.find((other) => other.toLowerCase() === tidy.toLowerCase());
  if (tidy && !known) state.summary.classes.push(tidy);
  return known ?? tidy;
}

const listeners = { draw: [], refresh: [] };
let isDue = false;

export const on = (event, listener) => listeners[event].push(listener);

export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame((time) => {
    isDue = false;
    if (state.recording) for (const listener of listeners.draw) listener(time);
  });
}

export function refresh() {
  for (const listener of listeners.refresh) listener();
  redraw();
}

export function select(selection) {
  state.selection = selection;
  state.note = "";
  refresh();
}

export function selectStretch(stretch) {
  select(stretch ? { start: stretch.start, end: stretch.end, stretch } : null);
}

export function say(note) {
  state.note = note;
  refresh();
}

export function warn(message, action = "Close", act = () => {}) {
  const [text, button] = $("alert").children;
  text.textContent = message;
  button.textContent = action;
  button.onclick = () => {
    $("alert").hidden = true;
    act();
  };
  $("alert").hidden = false;
}
