// Asks for the state four times a second and shows it. Every label goes in as text.

import { classColour, drawTimeline, drawTrace, duration } from "./charts.js";

const EVERY_MS = 250;
const PATIENCE_MS = 2500;
const STATUSES = {
  live: ["Live", "good", "Waiting for an estimate"],
  waiting: ["Waiting", "warn", "Waiting for data"],
  silent: ["Silent", "bad", "No data"],
  ended: ["Ended", "soft", "The source has ended"],
  offline: ["Offline", "bad", "No connection"],
};
const TAGS = { idle: ["Idle", "soft"], unfamiliar: ["Unfamiliar", "warn"], "bad-data": ["Bad data", "bad"] };
const VERDICT_TONES = { fine: "good", "dress soon": "warn", "dress now": "bad" };
const $ = (selector, within = document) => within.querySelector(selector);

function made(tag, text, tone) {
  const element = Object.assign(document.createElement(tag), { textContent: text });
  if (tone) element.dataset.tone = tone;
  return element;
}

// Only what has changed is replaced, so that a screen reader says an alarm once.
function fill(parent, children) {
  const same = children.length === parent.children.length && children.every((c, n) => c.isEqualNode(parent.children[n]));
  if (!same) parent.replaceChildren(...children);
}

// As many decimals as the trace's size deserves, so that the figure does not change its width with every estimate.
function writer(points) {
  const size = Math.max(...points.map((point) => Math.abs(point[1] ?? 0)), ...points.map((point) => point[3] ?? 0));
  const decimals = size > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(size)), 0), 6) : 1;
  const write = (value) => value === null ? "—" : (+value.toFixed(decimals)).toFixed(decimals).replace("-", "−");
  return [write, size > 0 ? write(size).length + 1 : 4];
}

function show(figure, { name, value = "—", unit = "", detail = "", tone, colour = "", tag = [], share, letters }) {
  $(".name", figure).textContent = name;
  $(".value", figure).textContent = value;
  $(".big", figure).style.color = $(".meter i", figure).style.backgroundColor = colour;
  $(".unit", figure).textContent = unit;
  $(".detail", figure).textContent = detail;
  $(".big", figure).style.setProperty("--letters", Math.max(letters ?? 0, value.length, 3) + 0.5 * unit.length);
  $(".tag", figure).textContent = tag[0] ?? "";
  $(".tag", figure).dataset.tone = tag[1] ?? "";
  figure.dataset.tone = tone ?? "";
  $(".meter", figure).hidden = share === undefined;
  $(".meter i", figure).style.width = `${100 * Math.min(Math.max(share ?? 0, 0), 1)}%`;
}

function estimate(state, target) {
  const { name, unit, limit } = target;
  const row = state.latest[name];
  if (!row) return { name, tone: "soft", detail: STATUSES[state.status][2] };
  const tag = TAGS[row.status];
  if (row.estimate === null) return { name, tag, tone: "soft", detail: "Check the sensors" };
  if (state.classes.length) {
    const letters = Math.max(...state.classes.map((label) => Math.min(label.length, 12)));
    if (row.status === "idle") return { name, value: "idle", tone: "soft", detail: "The tool is not at work", share: 0, letters };
    const [detail, colour] = [`${Math.min(Math.round(100 * row.confidence), 99)}% sure`, classColour(state, row.estimate)];
    return { name, tag, value: row.estimate, colour, detail, share: row.confidence, letters };
  }
  const [write, letters] = writer(state.traces[name]);
  const isOver = state.alarms.some((alarm) => alarm.kind === "over" && alarm.target === name && alarm.tool === state.tool);
  const detail = `90%: ${write(row.low)} to ${write(row.high)}${row.recognised ? ` · ${row.recognised}` : ""}`;
  const share = limit === null || state.has_life ? undefined : Math.abs(row.estimate) / limit;
  return { name, tag, unit, detail, share, letters, value: write(row.estimate), tone: isOver ? "bad" : tag?.[1] };
}

function life(state, target) {
  const row = state.latest[target.name];
  const name = "passes left";
  if (!row?.verdict) return { name, tone: "soft" };
  // JSON has no infinity: a tool that never reaches the limit has no count.
  const write = (passes) => (passes === null || passes > 9999 ? "many" : String(Math.floor(passes)));
  const tone = VERDICT_TONES[row.verdict];
  const detail = `90%: ${write(row.passes_left_low)} to ${write(row.passes_left_high)}`;
  const share = row.passes_left === null ? 1 : row.passes_left / (row.passes_left + state.health.passes);
  return { name, tone, detail, share, letters: 5, value: write(row.passes_left), tag: [row.verdict, tone] };
}

function layOut(state) {
  const main = $("main");
  const kind = state.classes.length ? "stacked" : state.has_life ? "life" : "";
  main.style.setProperty("--lanes", `${4 + 1.8 * state.classes.length}rem`);
  if (main.className === kind && main.children.length === state.targets.length) return;
  main.className = kind;
  main.replaceChildren(...state.targets.map(() => $("#panel").content.cloneNode(true)));
  if (state.has_life) main.querySelectorAll(".figure").forEach((figure) => figure.after(figure.cloneNode(true)));
}

function alarms(state) {
  const raised = state.alarms.map(({ kind, message }) => made("p", message, kind === "unfamiliar" ? "warn" : "bad"));
  if (state.status === "offline") return [made("p", "No connection to grindsense", "bad")];
  return state.status === "silent" ? [made("p", `No data for ${duration(state.quiet_s)}`, "bad"), ...raised] : raised;
}

function render(state) {
  const { health } = state;
  document.body.dataset.status = state.status;
  document.title = `${state.alarms[0]?.message ?? STATUSES[state.status][0]} · grindsense`;
  $("#source").textContent = (state.source === "-" ? "standard input" : state.source) + (health.trouble ? `: ${health.trouble}` : "");
  $("#simulated").hidden = !state.simulated;
  [$("#status").textContent, $("#status").dataset.tone] = STATUSES[state.status];
  // Of several tools, another might become the latest just before the click.
  $("#dress").hidden = !state.can_dress || state.has_several || state.status === "offline";
  fill($("#alarms"), alarms(state));

  const facts = [
    ["Pass", state.can_dress ? health.passes : null],
    ["Rate", health.rate_hz && `${+health.rate_hz.toPrecision(4)} Hz`],
    ["Last data", state.status === "offline" || !state.has_heard ? "—" : state.quiet_s < 2 ? "now" : `${duration(state.quiet_s)} ago`],
    ["Lines skipped", health.rate_hz || health.skipped ? health.skipped : null],
    ["Overflows", health.overflows || null],
  ].filter(([, value]) => value !== null);
  fill($("#health"), facts.flatMap(([name, value]) => [made("dt", name), made("dd", value)]));
  const when = (event) => new Date(1000 * event.at).toLocaleTimeString();
  fill($("#events"), state.events.map((event) => made("li", `${when(event)} · ${event.message}`, event.alarm && "bad")));

  layOut(state);
  state.targets.forEach((target, place) => {
    const section = $("main").children[place];
    const figures = section.querySelectorAll(".figure");
    show(figures[0], { ...estimate(state, target), ...(state.tool && { name: `${state.tool} · ${target.name}` }) });
    if (state.has_life) show(figures[1], life(state, target));
    (state.classes.length ? drawTimeline : drawTrace)($("canvas", section), state, target);
  });
}

$("#dress").addEventListener("click", () => {
  if (!confirm("Start a new life for this tool? Its wear history is cleared.")) return;
  fetch("dressed", { method: "POST", headers: { "X-Grindsense": "1" } })
    .then((answer) => answer.ok || Promise.reject())
    .catch(() => alert("That did not reach grindsense. Try again."));
});

for (let state; ; await new Promise((resume) => setTimeout(resume, EVERY_MS))) {
  try {
    state = await (await fetch("state", { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
  } catch {
    state &&= { ...state, status: "offline", latest: {}, alarms: [] };
  }
  if (state) render(state);
}
