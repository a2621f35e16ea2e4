// One tool in full: its alarms, its estimates with their traces, and its source's health.

import { classColour, drawTimeline, drawTrace } from "./charts.js";
import * as words from "./words.js";

const { $, STATUSES, TAGS, ago, fill, made, passesText, say } = words;

function show(figure, { name, value = "—", unit = "", detail = "", remark = "", tone, colour = "", tag = [], share, letters }) {
  for (const [part, text] of Object.entries({ name, value, unit, detail, remark, tag: tag[0] ?? "" })) say($(`.${part}`, figure), text);
  $(".big", figure).style.color = $(".meter i", figure).style.backgroundColor = colour;
  $(".big", figure).style.setProperty("--letters", Math.max(letters ?? 0, value.length, 3) + 0.5 * unit.length);
  $(".tag", figure).dataset.tone = tag[1] ?? "";
  figure.dataset.tone = tone ?? "";
  words.showMeter($(".meter", figure), share);
}

function absent(tile, target) {
  const last = tile.latest[target.name];
  const remark = last?.estimate == null ? "" : `Last: ${`${words.valueOf(tile, last)} ${target.unit}`.trim()}, ${words.duration(tile.age_s)} ago`;
  const detail = tile.passes === 0 ? `Dressed ${ago(tile.age_s ?? 0).replace("now", "just now")}` : STATUSES[tile.status][2];
  return { name: target.name, tone: "soft", detail: tile.passes === 0 && tile.age_s === null ? "Dressed" : detail, remark };
}

function estimate(tile, target) {
  const { name, unit } = target;
  const row = words.presentRow(tile, target);
  if (!row) return absent(tile, target);
  const tag = TAGS[row.status];
  const age = tile.lasts && (!tile.is_current || tile.age_s >= 60) ? `As of ${words.duration(tile.age_s)} ago` : "";
  const measured = Object.hasOwn(tile.measured, name) && `Measured: ${tile.measured[name]} ${unit}`.trim();
  const remark = [tile.provisional && "Provisional", row.reason, measured, age].filter(Boolean).join(" · ");
  if (row.estimate === null) return { name, tag, remark, tone: "soft", detail: "Check the sensors" };
  if (tile.classes.length) {
    const letters = Math.max(...tile.classes.map((label) => Math.min(label.length, 12)));
    if (row.status === "idle") return { name, value: "idle", tone: "soft", detail: "The tool is not at work", share: 0, letters };
    const [detail, colour] = [`${Math.min(Math.round(100 * row.confidence), 99)}% sure`, classColour(tile, row.estimate)];
    return { name, tag, remark, value: row.estimate, colour, detail, share: row.confidence, letters };
  }
  const size = Math.max(...tile.traces[name].flatMap((point) => [Math.abs(point[1] ?? 0), point[3] ?? 0]));
  const write = words.writer(size);
  const isOver = tile.alarms.some((alarm) => ["over", "band"].includes(alarm.alarm) && alarm.target === name);
  const detail = `90%: ${write(row.low)} to ${write(row.high)}${row.recognised ? ` · ${row.recognised}` : ""}`;
  const share = !target.over.length || tile.limit !== null ? undefined : Math.abs(row.estimate) / Math.min(...target.over);
  const letters = size > 0 ? write(size).length + 1 : 4;
  return { name, tag, unit, detail, remark, share, letters, value: write(row.estimate), tone: isOver ? "bad" : tag?.[1] };
}

function life(tile, target) {
  const row = words.presentRow(tile, target);
  const name = "passes left";
  if (!row?.verdict) return { name, tone: "soft" };
  // "Dress now" holds until the tool is fine again, though the estimate may waver.
  const verdict = tile.alarms.some((alarm) => alarm.alarm === "dress" && alarm.target === target.name) ? "dress now" : row.verdict;
  const tone = words.VERDICT_TONES[verdict];
  const detail = `90%: ${passesText(row.passes_left_low)} to ${passesText(row.passes_left_high)}`;
  return { name, tone, detail, share: words.lifeLeft(tile, row), letters: 5, value: passesText(row.passes_left), tag: [verdict, tone] };
}

function layOut(tile) {
  const main = $("main");
  const kind = tile.classes.length ? "stacked" : tile.limit !== null ? "life" : "";
  main.style.setProperty("--lanes", `${4 + 1.8 * tile.classes.length}rem`);
  if (main.className === kind && main.children.length === tile.targets.length) return;
  main.className = kind;
  main.replaceChildren(...tile.targets.map(() => $("#panel").content.cloneNode(true)));
  if (kind === "life") main.querySelectorAll(".figure").forEach((figure) => figure.after(figure.cloneNode(true)));
}

export function banners(tile) {
  const raised = tile.alarms.map((alarm) => {
    const banner = made("p", alarm.message, words.isOld(tile) ? "soft" : words.alarmTone(alarm));
    const age = tile.age_s === null ? "before this start" : `${words.duration(tile.age_s)} ago`;
    if (!tile.is_current) banner.append(made("small", `${words.isOld(tile) ? "old: " : ""}as of ${age}`));
    return banner;
  });
  if (tile.status === "failed") raised.unshift(made("p", tile.health.trouble, "bad", "fault"));
  if (tile.status === "silent") raised.unshift(made("p", `No data for ${words.duration(tile.quiet_s)}`, "bad"));
  if (tile.health.refusal) raised.push(made("p", `Not published: ${tile.health.refusal}`, "warn", "fault"));
  return raised;
}

export function showDetail(tile) {
  const { health } = tile;
  const facts = [
    ["Pass", tile.passes],
    ["Rate", health.rate_hz && `${+health.rate_hz.toPrecision(4)} Hz`],
    ["Last data", tile.has_heard ? ago(tile.quiet_s) : "—"],
    ["Lines skipped", health.rate_hz || health.skipped ? health.skipped : null],
    ["Overflows", health.overflows || null],
  ].filter(([, value]) => value !== null);
  fill($("#health"), facts.flatMap(([name, value]) => [made("dt", name), made("dd", value)]));
  fill($("#summary"), tile.summary.map((line) => made("li", line)));
  fill($("#events"), tile.events.map((event) => made("li", `${words.clockTime(event.at)} · ${event.message}`, event.alarm && "bad")));

  layOut(tile);
  document.body.classList.toggle("old", words.isOld(tile));
  tile.targets.forEach((target, place) => {
    const section = $("main").children[place];
    const figures = section.querySelectorAll(".figure");
    show(figures[0], estimate(tile, target));
    if (figures[1]) show(figures[1], life(tile, target));
    (tile.classes.length ? drawTimeline : drawTrace)($("canvas", section), tile, target);
  });
}
