// How a tile's facts are put into words, on the wall and in detail. Every label goes in as text.

// A status's name, its tone, and what stands in the place of a missing estimate.
export const STATUSES = {
  live: ["Live", "good", "Waiting for an estimate"],
  paused: ["Paused", "soft", "Waiting for a pass"],
  waiting: ["Waiting", "warn", "Waiting for data"],
  silent: ["Silent", "bad", "No data"],
  ended: ["Ended", "soft", "The source has ended"],
  stopped: ["Stopped", "bad", "No longer watched"],
  failed: ["Failed", "bad", "This station has failed"],
  offline: ["Offline", "bad", "No connection"],
};
export const TAGS = { idle: ["Idle", "soft"], unfamiliar: ["Unfamiliar", "warn"], "bad-data": ["Bad data", "bad"] };
export const VERDICT_TONES = { fine: "good", "dress soon": "warn", "dress now": "bad" };

export const $ = (selector, within = document) => within.querySelector(selector);

export function made(tag, text, tone, className) {
  const element = Object.assign(document.createElement(tag), { textContent: text });
  if (tone) element.dataset.tone = tone;
  if (className) element.className = className;
  return element;
}

// Only what has changed is replaced, so that a screen reader says an alarm once, and no click is lost.
export function fill(parent, children) {
  const same = children.length === parent.children.length && children.every((c, n) => c.isEqualNode(parent.children[n]));
  if (!same) parent.replaceChildren(...children);
}

export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${(seconds / 3600).toFixed(1)} h` : `${Math.round(seconds / 86400)} days`;
}

export const ago = (seconds) => (seconds < 2 ? "now" : `${duration(seconds)} ago`);
export const clockTime = (unix) => new Date(1000 * unix).toLocaleTimeString();
export const alarmTone = (alarm) => (["dress-soon", "unfamiliar"].includes(alarm.alarm) ? "warn" : "bad");

// An alarm is old once the data has stopped. Wear does not mend by waiting, so its alarms only get an age.
export const isOld = (tile) => !tile.is_current && !tile.lasts;

// The row to show as the present one. Wear is still true when its source has stopped, and a force or a class is not.
export const presentRow = (tile, target) => tile.provisional ?? (tile.is_current || tile.lasts ? tile.latest[target.name] : undefined);

// As many decimals as a number of this size deserves, so that a figure does not change its width with every estimate.
export function writer(size) {
  const decimals = size > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(size)), 0), 6) : 1;
  return (value) => (value == null ? "—" : (+value.toFixed(decimals)).toFixed(decimals).replace("-", "−"));
}

export function valueOf(tile, row) {
  if (row.status === "idle" && typeof row.estimate === "string") return "idle";
  if (typeof row.estimate === "string") return row.estimate;
  return writer(Math.max(Math.abs(row.estimate), Math.abs(tile.limit ?? row.high ?? 0)))(row.estimate);
}

// JSON has no infinity: a tool that never reaches the limit has no count.
export const passesText = (passes) => (passes === null || passes > 9999 ? "many" : String(Math.floor(passes)));

export function lifeLeft(tile, row) {
  return row.passes_left === null ? 1 : row.passes_left / (row.passes_left + (tile.passes ?? 1));
}

export function showMeter(meter, share) {
  meter.hidden = share === undefined;
  $("i", meter).style.width = `${100 * Math.min(Math.max(share ?? 0, 0), 1)}%`;
}

export const addressOf = (tile) => `#${new URLSearchParams({ station: tile.station, tool: tile.tool })}`;
