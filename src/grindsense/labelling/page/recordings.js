// Going from recording to recording. Each keeps its undo history for as long as the page is open.

import { Labels } from "./labels.js";
import { json } from "./requests.js";
import { $, classNamed, refresh, say, state } from "./state.js";
import { inRecording, show } from "./view.js";

const FIRST_SHOWN = 12;

const histories = new Map();
let turn = 0;
let namesShown = "";

function wait(message) {
  $("waiting").textContent = message;
  $("waiting").hidden = !message;
  refresh();
}

export async function open(number) {
  await state.labels?.saving;
  if (state.labels?.status === "failed") return say("Save this recording's last change first.");
  const mine = ++turn;
  const { name } = state.summary.recordings[number];
  Object.assign(state, { number, recording: null, labels: null, selection: null, cursor: 0, note: "" });
  history.replaceState(null, "", `#${number + 1}`);
  document.title = `${name} · grindsense label`;
  $("alert").hidden = true;
  wait(`Reading ${name}…`);
  try {
    const recording = described(await json(`${number}/channels`));
    const labels = histories.get(number) ?? new Labels(number, recording.duration);
    await labels.load();
    histories.set(number, labels);
    if (mine !== turn) return;
    const model = { note: "The model is working…", stretches: [], doubts: [], step: 0 };
    Object.assign(state, { recording, labels, model });
  } catch (error) {
    return mine === turn && wait(error.message);
  }
  chooseChannels(state.recording.channels);
  show(0, state.recording.duration, { glide: false });
  wait("");
  if (state.summary.has_model) await propose(mine);
}

function described({ duration_s, channels, findings }) {
  const sample = 1 / Math.max(...channels.map((channel) => channel.rate_hz));
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(sample) - 0.05) + 1, 0), 9);
  return { duration: Number(duration_s.toFixed(digits)), sample, digits, channels, findings, opened: turn };
}

// The user's choice holds from file to file, for as long as they have the same channels.
function chooseChannels(channels) {
  const names = JSON.stringify(channels.map(({ name, frame }) => [name, frame]));
  if (names === namesShown) return;
  namesShown = names;
  state.shown = [...channels.keys()].slice(0, FIRST_SHOWN);
  const fastest = channels.reduce((best, { rate_hz }, place) => (rate_hz > channels[best].rate_hz ? place : best), 0);
  state.spectrum = { channel: fastest, frame: channels[fastest].frame };
}

async function propose(mine) {
  const reply = await json(`${state.number}/proposals`).catch((error) => ({ error }));
  if (mine !== turn) return;
  const timed = ({ start_s, end_s, ...rest }) => ({ ...rest, start: inRecording(start_s), end: inRecording(end_s) });
  if (reply.error) {
    state.model.note = `No proposals: ${reply.error.message}`;
  } else {
    const stretches = reply.stretches.map((one) => ({ ...timed(one), label: classNamed(one.label) }));
    state.model = { stretches, doubts: reply.doubts.map(timed), step: reply.step_s };
  }
  refresh();
}

// The user may have been in a spreadsheet meanwhile.
addEventListener("focus", async () => {
  if (await state.labels?.load().catch(() => false)) say("The index was changed elsewhere, and is shown as it is now.");
});

addEventListener("beforeunload", (event) => {
  if (state.labels && state.labels.status !== "saved") event.preventDefault();
});
