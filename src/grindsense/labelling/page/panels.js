// The header, the classes and the side panel. Users' text only ever goes into `textContent` and `value`.

import { commands, isPossible } from "./commands.js";
import { disagreements, replace, setClass, setTimes } from "./edits.js";
import { open } from "./recordings.js";
import { $, classNamed, colourOf, on, refresh, say, selectStretch, state, stretches } from "./state.js";
import { clashes, gaps } from "./stretches.js";
import { clock, inRecording, reveal } from "./view.js";

const FRAMES = [16, 32, 64, 128, 256, 512, 1024, 2048];
const MOST_SHOWN = 32;

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function coloured(made, label) {
  made.style.setProperty("--colour", colourOf(label));
  return made;
}

const built = new Map();

// Builds an element's children again only when what they show has changed, so that focus and scrolling stay.
function build(parent, needs, children) {
  const before = built.get(parent);
  if (before?.length === needs.length && needs.every((need, place) => need === before[place])) return;
  built.set(parent, needs);
  parent.replaceChildren(...children());
}

const short = (number) => Number(number.toPrecision(3));
const lasting = (seconds) =>
  seconds < 600 ? `${short(seconds)} s` : seconds < 7200 ? `${short(seconds / 60)} min` : `${short(seconds / 3600)} h`;
const total = (spans) => spans.reduce((sum, { start, end }) => sum + end - start, 0);

function showCells(parent, names, cells, save, isWanted) {
  const field = (name) =>
    element("input", { name, autocomplete: "off", onchange: (event) => save(name, event.target.value.trim()) });
  build(parent, names, () => names.map((name) => element("label", {}, name, field(name))));
  for (const input of parent.querySelectorAll("input")) {
    const text = Object.hasOwn(cells, input.name) ? cells[input.name] : "";
    if (input !== document.activeElement) input.value = text;
    input.classList.toggle("wanted", isWanted && !text);
  }
}

function setCell(name, text) {
  state.labels.change({ cells: { ...state.labels.cells, [name]: text } });
  refresh();
}

function showHeader() {
  const { summary, number, labels, recording } = state;
  if (labels) summary.recordings[number].stretches = labels.stretches.length;
  const option = ({ name, stretches: count }, place) =>
    new Option(`${place + 1}/${summary.recordings.length}  ${name}  (${count || "unlabelled"})`);
  build($("recordings"), [summary.recordings[number].stretches, number], () => summary.recordings.map(option));
  $("recordings").selectedIndex = number;
  const count = recording?.channels.length;
  $("about").textContent = recording
    ? `${lasting(recording.duration)}, ${count} channel${count > 1 ? "s" : ""}, ${short(1 / recording.sample)} Hz`
    : "";
  const index = summary.index.split(/[\\/]/).at(-1);
  const saved = labels?.saves ? `Saved to ${index}` : `Saves to ${index}`;
  $("saved").textContent = { saving: "Saving…", failed: "Not saved" }[labels?.status] ?? saved;
  Object.assign($("saved"), { className: labels?.status ?? "", title: `${summary.index}, column "${summary.target}"` });
  for (const button of document.querySelectorAll("[data-do]"))
    button.disabled = !isPossible(commands[button.dataset.do]);
  $("fit").ariaPressed = state.fit;
  $("model-tools").hidden = !summary.has_model;
  const choose = (label) => () => {
    $("plot").focus();
    if (state.recording) setClass(label);
  };
  const chip = (label, place) =>
    element("button", { onclick: choose(label) }, element("kbd", {}, place < 9 ? place + 1 : "·"), label);
  build($("known"), [...summary.classes], () => summary.classes.map((label) => new Option(label)));
  build($("classes"), [...summary.classes], () =>
    summary.classes.map((label, place) => coloured(chip(label, place), label)),
  );
}

function showSelection() {
  const { selection, labels } = state;
  $("selection").hidden = !selection;
  if (!selection) return;
  const { start, end, stretch, proposal } = selection;
  const what = stretch ? stretch.label || "No label" : proposal ? `Proposed: ${proposal.label}` : "Range";
  $("selection").firstElementChild.replaceChildren(`${what} `, element("small", {}, lasting(end - start)));
  $("start").value = start;
  $("end").value = end;
  const save = (name, text) => {
    const current = state.selection?.stretch;
    if (current) replace(current, { cells: { ...current.cells, [name]: text } });
  };
  showCells($("stretch-cells"), stretch ? labels.columns : [], stretch?.cells, save, false);
}

function showList() {
  const { labels, recording, selection } = state;
  const row = (stretch) => {
    const cells = [stretch.label || "no label", clock(stretch.start, 1), lasting(stretch.end - stretch.start)];
    const onclick = () => {
      selectStretch(stretch);
      reveal(stretch);
    };
    return coloured(element("tr", { onclick }, ...cells.map((text) => element("td", {}, text))), stretch.label);
  };
  build($("stretches"), [labels.stretches], () => labels.stretches.map(row));
  const chosen = $("stretches").rows[labels.stretches.indexOf(selection?.stretch)];
  $("stretches").querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  chosen?.setAttribute("aria-selected", "true");
  chosen?.scrollIntoView({ block: "nearest" });
  const free = total(
    gaps(
      labels.stretches.filter((one) => one.label),
      recording.duration,
    ),
  );
  $("labelled").textContent =
    `${labels.stretches.length} · ${Math.floor(100 - (100 * free) / recording.duration + 1e-6)}% labelled`;
}

function showChannels() {
  const { recording, spectrum, shown } = state;
  const { channels, findings } = recording;
  const toggle =
    (place) =>
    ({ target }) => {
      if (target.checked && state.shown.length === MOST_SHOWN) {
        target.checked = false;
        return say(`Up to ${MOST_SHOWN} channels can be shown. Hide another first.`);
      }
      state.shown = [...channels.keys()].filter((other) =>
        other === place ? target.checked : state.shown.includes(other),
      );
      refresh();
    };
  const box = (place) =>
    element("input", { type: "checkbox", checked: shown.includes(place), onchange: toggle(place) });
  build($("channels"), [recording], () => channels.map(({ name }, place) => element("label", {}, box(place), name)));
  build($("spectrum"), [recording], () => [new Option("none"), ...channels.map(({ name }) => new Option(name))]);
  $("spectrum").selectedIndex = spectrum ? spectrum.channel + 1 : 0;
  const option = (size) =>
    new Option(`${size} (${lasting(size / channels[spectrum.channel].rate_hz)})`, size, false, size === spectrum.frame);
  build($("frame"), [recording, spectrum], () => (spectrum ? FRAMES.map(option) : []));
  $("findings").hidden = !findings.length;
  $("findings").firstElementChild.textContent = `${findings.length} note${findings.length > 1 ? "s" : ""} on the file`;
  build($("findings").lastElementChild, [recording], () => findings.map((text) => element("li", {}, text)));
}

function hint() {
  const { selection, summary } = state;
  const choose = summary.classes.length ? "Press a class's number" : "Press C and type a class's name";
  if (selection?.proposal) return "A accepts this proposal. A class's number gives it that class instead.";
  if (selection?.stretch)
    return "A class's number relabels it, S splits it at the cursor, and Delete removes it. Drag its bar or its edges to move it.";
  if (selection) return `${choose} to label the range. Delete clears it, and Z zooms to it.`;
  if (clashes(stretches()).length)
    return "Two stretches share the time that is underlined in red. Shorten or delete one.";
  const model = summary.has_model
    ? " Over the model's lane, red marks disagreement. Under it, yellow marks doubt."
    : "";
  return `Drag to select, use the wheel to zoom, and right-drag to pan.${model}`;
}

on("refresh", () => {
  showHeader();
  document.querySelector("aside").style.visibility = state.recording ? "" : "hidden";
  $("hint").textContent = state.recording ? state.note || hint() : "";
  if (!state.recording) return;
  showSelection();
  showList();
  showChannels();
  showCells($("recording-cells"), Object.keys(state.labels.cells), state.labels.cells, setCell, true);
  $("disagreements").textContent = state.model.note ? "" : disagreements().length;
  $("doubts").textContent = state.model.note ? "" : state.model.doubts.length;
});

function onChoice(id, act) {
  $(id).addEventListener("change", ({ target }) => {
    $("plot").focus();
    act(target);
    refresh();
  });
}

onChoice("recordings", ({ selectedIndex }) => open(selectedIndex));
onChoice("frame", ({ value }) => (state.spectrum = { ...state.spectrum, frame: Number(value) }));
onChoice("spectrum", ({ selectedIndex }) => {
  const channel = selectedIndex - 1;
  state.spectrum = channel < 0 ? null : { channel, frame: state.recording.channels[channel].frame };
});

for (const side of ["start", "end"]) {
  $(side).addEventListener("change", ({ target }) => {
    const time = target.value
      .replace(",", ".")
      .split(":")
      .reduce((sum, part) => 60 * sum + Number(part.trim() || NaN), 0);
    if (!Number.isFinite(time)) return say("Give the time as 72.5 or as 1:12.5.");
    const { start, end } = state.selection;
    setTimes({ start, end, [side]: inRecording(time) });
    refresh();
  });
}

// Enter takes what was typed, and gives the keys back to the plot.
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Enter" || event.isComposing || !target.matches("input:not([type=checkbox])")) return;
  const text = target.value.trim();
  $("plot").focus();
  if (!target.id.startsWith("new-") || !text || !state.recording) return;
  target.value = "";
  if (target.id === "new-class") return setClass(classNamed(text));
  const known = [...Object.keys(state.labels.cells), ...state.labels.columns];
  if (known.some((name) => name.toLowerCase() === text.toLowerCase())) return say(`There is a column ${text} already.`);
  setCell(text, "");
  [...$("recording-cells").querySelectorAll("input")].find(({ name }) => name === text)?.focus();
});
