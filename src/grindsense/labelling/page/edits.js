// The changes that the mouse, the keys and the panels make to the stretches.

import { say, select, selectStretch, state, stretches } from "./state.js";
import { at, cleared, gaps, inOrder, joined, overlap, painted, shared } from "./stretches.js";
import { reveal } from "./view.js";

// No stretch is shorter than a sample, but for rounding.
export const least = () => 0.9 * state.recording.sample;

export function commit(list, selected) {
  if (state.labels.change({ stretches: list })) selectStretch(selected);
}

// A new stretch takes the further cells of the one that it lies in, or else those that all others agree on.
function newStretch({ start, end }, label) {
  const all = state.labels.stretches;
  const around = all.find((one) => one.start <= start && end <= one.end);
  const agreed = ([name, text]) => all.length > 1 && all.every((one) => one.cells[name] === text);
  const cells = around?.cells ?? Object.fromEntries(Object.entries(all[0]?.cells ?? {}).filter(agreed));
  return { start, end, label, cells, source: around?.source };
}

export function replace(stretch, changes) {
  const changed = { ...stretch, ...changes };
  commit(
    stretches().map((one) => (one === stretch ? changed : one)),
    changed,
  );
}

export function setClass(label) {
  const { selection } = state;
  if (!selection) return say(`Select a range or a stretch first, to make it ${label}.`);
  if (selection.stretch) return selection.stretch.label === label || replace(selection.stretch, { label });
  if (selection.end - selection.start < least()) return say("The range is shorter than a sample.");
  const stretch = newStretch(selection, label);
  commit(painted(stretches(), stretch, least()), stretch);
}

// The list with `stretch` at other times, and that stretch. A neighbour that touches a moved edge may follow it.
export function retimed(list, stretch, { start, end }, neighboursFollow) {
  const moved = { ...stretch, start, end };
  const following = (one) => {
    if (one.end === stretch.start && start > one.end) return { ...one, end: start };
    return one.start === stretch.end && end < one.start ? { ...one, start: end } : one;
  };
  const others = list.filter((one) => one !== stretch);
  return [painted(neighboursFollow ? others.map(following) : others, moved, least()), moved];
}

export function setTimes(span, neighboursFollow = true) {
  const { stretch } = state.selection;
  if (!(span.end - span.start >= least())) return say("The end must lie at least a sample after the start.");
  if (!stretch) return select(span);
  if (span.start !== stretch.start || span.end !== stretch.end)
    commit(...retimed(stretches(), stretch, span, neighboursFollow));
}

export function split() {
  const { cursor } = state;
  const stretch = at(stretches(), cursor);
  if (!stretch || cursor - stretch.start < least() || stretch.end - cursor < least()) {
    return say("Click inside a stretch first, where it is to be split.");
  }
  const parts = [
    { ...stretch, end: cursor },
    { ...stretch, start: cursor },
  ];
  commit(inOrder(stretches().flatMap((one) => (one === stretch ? parts : [one]))), parts[1]);
}

export function remove() {
  const { selection } = state;
  if (selection.stretch)
    commit(
      stretches().filter((one) => one !== selection.stretch),
      null,
    );
  else if (stretches().some((one) => overlap(one, selection))) commit(cleared(stretches(), selection, least()), null);
}

// The model's stretches within the spans become labels.
function accept(spans) {
  const parts = shared(state.model.stretches, spans).filter(({ start, end }) => end - start >= least());
  if (!parts.length) return say("The model proposes nothing there.");
  const added = parts.map((part) => newStretch(part, part.a.label));
  const list = added.reduce((rest, stretch) => cleared(rest, stretch, least()), stretches());
  // Part of a proposal continues the stretch beside it.
  const joints = parts.flatMap(({ start, end, a }) => [start, end].filter((time) => a.start < time && time < a.end));
  const result = joined(inOrder([...list, ...added]), new Set(joints));
  commit(result, added.length === 1 ? at(result, added[0].start) : null);
}

export const acceptSelection = () => accept([state.selection]);
export const acceptUnlabelled = () =>
  accept(
    gaps(
      stretches().filter((one) => one.label),
      state.recording.duration,
    ),
  );

// The model cannot place an edge more closely than half the step between its estimates, so such an offset is no
// disagreement. A whole stretch is one, however short.
export function disagreements() {
  const counts = ({ start, end, a }) => end - start > state.model.step / 2 || (start === a.start && end === a.end);
  const differ = (span) => span.a.label && span.a.label !== span.b.label && counts(span);
  return shared(stretches(), state.model.stretches).filter(differ);
}

// Undo or redo, and show the place that it changed.
export function travel(direction) {
  const before = stretches();
  if (!state.labels[direction]()) return;
  const [old, now] = [new Set(before), new Set(stretches())];
  const changed = stretches().find((one) => !old.has(one));
  const place = changed ?? before.find((one) => !now.has(one));
  selectStretch(changed);
  if (place) reveal(place);
}
