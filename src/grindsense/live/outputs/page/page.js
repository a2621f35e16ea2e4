// Asks for the state twice a second, and shows the wall or the tool that the address names.

import { showChanges } from "./changes.js";
import { banners, showDetail } from "./detail.js";
import { needsAttention, showWall } from "./wall.js";
import { $, STATUSES, fill, made, say } from "./words.js";

const EVERY_MS = 500;
const PATIENCE_MS = 4000;
const PAGE = Math.random().toString(36).slice(2);

// What still holds when the server has not answered for some seconds. If all sources had ended, that is no fault.
function unanswered(state, seconds) {
  const hasEnded = state.tiles.some((tile) => tile.status === "ended") && state.tiles.every((tile) => ["ended", "failed"].includes(tile.status));
  const older = (tile) => ({
    ...tile,
    status: hasEnded ? tile.status : "offline",
    provisional: null,
    is_current: false,
    quiet_s: tile.quiet_s + seconds,
    age_s: tile.age_s === null ? null : tile.age_s + seconds,
  });
  return { ...state, isOffline: !hasEnded, tiles: state.tiles.map(older), detail: state.detail && older(state.detail) };
}

function sourceOf(tile) {
  const trouble = tile.health.trouble && tile.status !== "failed" ? `: ${tile.health.trouble}` : "";
  return (tile.source === "-" ? "standard input" : tile.source) + trouble;
}

function render({ tiles, detail, has_wall: hasWall, needs_token: needsToken, isOffline }) {
  const urgent = tiles.filter(needsAttention).length;
  const attention = `${urgent} need${urgent === 1 ? "s" : ""} attention`;
  const status = detail?.status ?? ["offline", "live", "paused", "silent", "waiting", "ended", "stopped", "failed"].find((name) => tiles.some((tile) => tile.status === name));
  document.title = `${detail ? (detail.alarms[0]?.message ?? STATUSES[status][0]) : urgent && !isOffline ? attention : STATUSES[status][0]} · grindsense`;
  document.body.dataset.status = status;
  say($("#title"), detail?.name || "grindsense");
  say($("#source"), detail ? sourceOf(detail) : `${tiles.length} tool${tiles.length === 1 ? "" : "s"}${urgent ? `, ${attention}` : ""}`);
  say($("#back"), `All tools${urgent ? ` · ${attention}` : ""}`);
  say($("#status"), STATUSES[status][0]);
  $("#status").dataset.tone = STATUSES[status][1];
  $("#simulated").hidden = !(detail ? [detail] : tiles).some((tile) => tile.simulated);
  $("#back").hidden = !(detail && hasWall);
  $("#wall").hidden = Boolean(detail);
  $("main").hidden = $("footer").hidden = !detail;
  fill($("#alarms"), [...(isOffline ? [made("p", "No connection to grindsense", "bad")] : []), ...(detail ? banners(detail) : [])]);
  if (!detail) return showWall(tiles);
  showChanges(detail, needsToken);
  showDetail(detail);
}

let wake = () => {};
addEventListener("hashchange", () => wake());

for (let state, answeredAt, shownHash; ; ) {
  const hash = location.hash;
  try {
    const answer = await fetch(`state?page=${PAGE}&${hash.slice(1)}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    [state, answeredAt, shownHash] = [await answer.json(), Date.now(), hash];
  } catch {
    // With no server, only the tool that was open can be shown in detail.
    if (state) render(unanswered(hash === shownHash || !state.has_wall ? state : { ...state, detail: null }, (Date.now() - answeredAt) / 1000));
    await new Promise((resume) => setTimeout((wake = resume), EVERY_MS));
    continue;
  }
  render(state);
  if (hash === location.hash) await new Promise((resume) => setTimeout((wake = resume), EVERY_MS));
}
