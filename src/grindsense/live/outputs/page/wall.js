// A tile for each tool, in the server's order: the most urgent first.

import * as words from "./words.js";

const { $, STATUSES, TAGS, fill, made, say } = words;
const STEADY_MS = 1500;
const SHAPE = 1.7;
const elements = new Map();
let pointedAt = -Infinity;

// Tiles must not change places under a finger or a pointer that is about to choose one.
for (const kind of ["pointermove", "pointerdown"]) $("#wall").addEventListener(kind, () => (pointedAt = performance.now()));

function reading(label, value, unit = "", className = "") {
  const element = made("p", "", null, className);
  const figure = made("b", value);
  figure.append(made("span", unit, null, "unit"));
  element.append(figure, made("small", label));
  return element;
}

function readings(tile, rows, counted) {
  const why = tile.health.trouble ?? rows.find((row) => row.status === "bad-data")?.reason;
  if (why && (tile.status === "failed" || rows.every((row) => row.estimate === null))) return [made("p", why, null, "fault")];
  const shown = tile.targets.map((target) => {
    const [row, last] = [words.presentRow(tile, target), tile.latest[target.name]];
    if (row?.estimate == null) return reading(last?.estimate == null ? target.name : `${target.name}, last ${words.valueOf(tile, last)}`, "—");
    if (tile.provisional) return reading(`${target.name}, provisional`, words.valueOf(tile, row), "", "class");
    const label = Object.hasOwn(tile.measured, target.name) ? `${target.name}, measured ${tile.measured[target.name]}` : target.name;
    return reading(label, words.valueOf(tile, row), target.unit, tile.classes.length ? "class" : "");
  });
  return counted ? [...shown, reading("passes left", words.passesText(counted.passes_left))] : shown;
}

// The advice as [text, tone] pairs: the alarms, or else what the estimate itself says.
function advice(tile, rows, counted) {
  const suffix = tile.tool ? ` (${tile.tool})` : "";
  const alarms = tile.alarms.map((alarm) => {
    const message = alarm.message.slice(0, alarm.message.length - suffix.length);
    return words.isOld(tile) ? [`${message} (old)`, "soft"] : [message, words.alarmTone(alarm)];
  });
  const troubled = ["silent", "failed", "stopped"].includes(tile.status) || tile.health.refusal;
  const trouble = tile.health.refusal ? "Not published" : tile.status === "silent" ? "No data" : STATUSES[tile.status][0];
  if (troubled) alarms.push([trouble, "bad"]);
  if (alarms.length) return alarms;
  if (!rows.length) return [tile.passes === 0 ? ["Dressed", "good"] : [STATUSES[tile.status][0], "soft"]];
  return [TAGS[rows[0].status] ?? [counted?.verdict === "fine" ? "Fine" : (counted?.verdict ?? "OK"), "good"]];
}

export function needsAttention(tile) {
  return tile.alarms.length > 0 || ["silent", "failed"].includes(tile.status);
}

function update(element, tile) {
  const rows = tile.targets.map((target) => words.presentRow(tile, target)).filter(Boolean);
  const counted = rows.filter((row) => row.verdict).sort((a, b) => (a.passes_left ?? 1e9) - (b.passes_left ?? 1e9))[0];
  const said = advice(tile, rows, counted);
  const isAlarm = !words.isOld(tile) && tile.alarms.some((alarm) => ["dress", "over", "band", "worn"].includes(alarm.alarm));
  element.dataset.tone = ["bad", "warn", "good", "soft"].find((tone) => said.some(([, its]) => its === tone));
  element.classList.toggle("alarm", isAlarm);
  say($("h2", element), tile.name || tile.source);
  fill($(".readings", element), readings(tile, rows, counted));
  fill($(".advice", element), said.map(([text, tone]) => made("span", text, tone, "tag")));
  say($(".age", element), tile.age_s === null ? "" : words.ago(tile.age_s));
  words.showMeter($(".meter", element), counted && words.lifeLeft(tile, counted));
}

// The columns that make the tiles largest while all of them fit on the screen. Too many for that, and the wall scrolls.
function layOut(wall, count) {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const [width, height] = [wall.clientWidth, innerHeight - wall.offsetTop - 1.2 * rem];
  const most = Math.max(Math.floor(width / (13.5 * rem)), 1);
  const size = (columns) => Math.min(width / columns / SHAPE, height / Math.ceil(count / columns));
  const columns = Array.from({ length: Math.min(most, count) }, (_, n) => n + 1).reduce((a, b) => (size(b) >= size(a) ? b : a));
  const fits = size(columns) > 7 * rem;
  wall.style.setProperty("--columns", fits ? columns : most);
  // Long names and several alarms make some tiles taller.
  for (let font = Math.min(fits ? size(columns) / 9.3 : rem, 2.6 * rem); ; font *= 0.92) {
    wall.style.fontSize = `${font}px`;
    if (!fits || wall.offsetHeight <= height || font < 0.8 * rem) break;
  }
}

export function showWall(tiles) {
  const wall = $("#wall");
  const wanted = tiles.map((tile) => {
    const address = words.addressOf(tile);
    if (!elements.has(address)) elements.set(address, $("#tile").content.firstElementChild.cloneNode(true));
    elements.get(address).setAttribute("href", address);
    update(elements.get(address), tile);
    return elements.get(address);
  });
  const present = new Set(wanted);
  for (const [address, element] of elements) if (!present.has(element)) elements.delete(address);
  const isInOrder = wanted.length === wall.children.length && wanted.every((element, n) => element === wall.children[n]);
  if (!isInOrder && performance.now() - pointedAt > STEADY_MS) {
    const focused = document.activeElement;
    wall.replaceChildren(...wanted);
    focused?.focus({ preventScroll: true });
  }
  layOut(wall, tiles.length);
}
