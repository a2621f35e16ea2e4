// The trace of a number with its band, and the timeline of classes. A point is [place, estimate, low, high, status].

import { duration, presentRow } from "./words.js";

// After Okabe and Ito, lightened for a dark page. Wear runs from blue to orange, never from green to red.
const CLASS_COLOURS = ["#56b4e9", "#e69f00", "#1fbf92", "#f0e442", "#cc79a7", "#8f9bff", "#f3f6fa", "#ff7043"];
const WEAR_COLOURS = ["#56b4e9", "#c4e3f5", "#f0e442", "#e69f00"];
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

export function classColour(tile, name) {
  const place = tile.classes.indexOf(name);
  if (!tile.worn.length) return CLASS_COLOURS[place % CLASS_COLOURS.length];
  const share = place / Math.max(tile.classes.length - 1, 1);
  return tile.worn.includes(name) ? css("--bad") : WEAR_COLOURS[Math.round(share * (WEAR_COLOURS.length - 1))];
}

function prepared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  const rem = parseFloat(css("font-size"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `${1.1 * rem}px ${css("font-family")}`, textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height, rem };
}

function roundStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= span / count);
}

function write(pen, text, x, y, align, colour = css("--soft")) {
  Object.assign(pen, { textAlign: align, fillStyle: colour }).fillText(text, x, y);
}

// The middle goes, since names often differ only at their ends.
function shortened(pen, name, widest) {
  const letters = [...name];
  for (let kept = letters.length - 1; kept > 1 && pen.measureText(name).width > widest; kept--) {
    name = `${letters.slice(0, Math.ceil(kept / 2)).join("")}…${letters.slice(-Math.floor(kept / 2)).join("")}`;
  }
  return name;
}

function stroke(pen, points, colour, lineWidth, dashes = []) {
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle: colour, lineWidth }).stroke();
}

// Windows count back from the latest, and passes up from the first. Returns the scale from place to x.
function across(pen, tile, points, box, rem) {
  const last = points.at(-1)?.[0] ?? 0;
  const count = Math.max((box.right - box.left) / ((tile.hop_s ? 6 : 8) * rem), 2);
  let from, to, ticks = [];
  if (tile.hop_s) {
    const most = tile.span * tile.hop_s;
    const span = Math.min(most, Math.max(last - (points[0]?.[0] ?? 0), most / 5));
    [from, to] = [last - span, last];
    const step = span > 150 ? 60 * roundStep(Math.max(span / 60, count), count) : roundStep(span, count);
    const ago = (seconds) => (step % 60 === 0 ? `−${seconds / 60} min` : `−${+seconds.toFixed(3)} s`);
    for (let back = 0; back <= span; back += step) ticks.push([last - back, back ? ago(back) : "latest"]);
  } else {
    from = (points[0]?.[0] ?? 1) - 1;
    to = Math.max(last * 1.04 + 1, from + 20);
    const step = Math.max(roundStep(to - from, count), 1);
    for (let at = (Math.floor(from / step) + 1) * step; at <= to; at += step) ticks.push([at, `${tile.lasts ? "pass" : "row"} ${at}`]);
  }
  const x = (place) => box.left + ((place - from) / (to - from)) * (box.right - box.left);
  for (const [place, text] of ticks) {
    write(pen, text, x(place), box.bottom + 1.3 * rem, x(place) > box.right - 2 * rem ? "right" : "center");
  }
  return x;
}

function clip(pen, box, height) {
  pen.beginPath();
  pen.rect(box.left, 0, box.right - box.left + 20, height);
  pen.clip();
}

export function drawTrace(canvas, tile, target) {
  const { pen, width, height, rem } = prepared(canvas);
  const points = tile.traces[target.name];
  // A limit on the size holds on each side of zero that the estimates come near.
  const reaches = (at) => points.some((point) => point[1] / at > 1 / 4);
  const sides = (size) => (reaches(-size) ? (reaches(size) ? [size, -size] : [-size]) : [size]);
  const lines = target.over.flatMap(sides).map((at) => ["limit", at, css("--bad")]);
  lines.push(...target.band.map((at) => ["band", at, css("--warn")]));
  if (tile.limit !== null) lines.unshift(["dress at", tile.limit, css("--warn")]);
  const limits = lines.map(([, at]) => at);
  const measured = tile.measurements.filter(([name]) => name === target.name).map((entry) => entry.slice(1));
  const values = [...points.flatMap((point) => point.slice(1, 4)), ...limits, ...measured.map((point) => point[1])].filter((value) => value !== null);
  let [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  if (low > 0 && (low < 2 * (high - low) || !points.length)) low = 0;
  const margin = 0.06 * (high - low) || Math.abs(high) / 10 || 1;
  [low, high] = [low - margin, high + margin];

  const step = roundStep(high - low, Math.max(height / (3.5 * rem), 3));
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high && ticks.length < 20; n++) ticks.push(+(n * step).toPrecision(10));
  const label = (value) => `${value} ${target.unit}`.trim().replace(/^-/, "−");
  const labels = [...ticks.map(label), ...lines.map(([name, at]) => `${name} ${label(at)}`)];
  const left = 1.6 * rem + Math.max(...labels.map((text) => pen.measureText(text).width), rem);
  const box = { left, right: width - 1.4 * rem, top: 1.2 * rem, bottom: height - 2.6 * rem };
  const y = (value) => box.bottom - ((value - low) / (high - low)) * (box.bottom - box.top);
  for (const tick of ticks) {
    stroke(pen, [[box.left, y(tick)], [box.right, y(tick)]], css("--line"), 1);
    if (limits.some((limit) => Math.abs(y(tick) - y(limit)) < 1.2 * rem)) continue;
    write(pen, label(tick), box.left - 0.6 * rem, y(tick), "right");
  }
  const x = across(pen, tile, points, box, rem);
  let freeFrom = -Infinity;
  for (const [name, at, colour] of lines.sort((a, b) => b[1] - a[1])) {
    // Of two limits that are close, the lower one's label makes way.
    const place = Math.max(y(at), freeFrom);
    freeFrom = place + 1.25 * rem;
    write(pen, `${name} ${label(at)}`, box.left - 0.6 * rem, place, "right", colour);
    stroke(pen, [[box.left, y(at)], [box.right, y(at)]], colour, rem / 7, [rem / 2, rem / 3]);
  }
  clip(pen, box, height);

  // No line crosses a gap or bad data.
  const runs = [];
  points.forEach((point, at) => {
    const follows = at && points[at - 1][1] !== null && point[0] - points[at - 1][0] <= 2.5 * (tile.hop_s ?? 1);
    if (point[1] !== null) follows ? runs.at(-1).push(point) : runs.push([point]);
  });
  const dot = (point, radius, colour) => {
    pen.beginPath();
    pen.arc(x(point[0]), y(point[1]), radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour }).fill();
  };
  for (const run of runs) {
    pen.beginPath();
    run.forEach((point) => pen.lineTo(x(point[0]), y(point[3] ?? point[1])));
    [...run].reverse().forEach((point) => pen.lineTo(x(point[0]), y(point[2] ?? point[1])));
    Object.assign(pen, { fillStyle: `${css("--accent")}38` }).fill();
    stroke(pen, run.map((point) => [x(point[0]), y(point[1])]), css("--accent"), rem / 5);
    if (run.length === 1) dot(run[0], rem / 5, css("--accent"));
    run.filter((point) => point[4] === "unfamiliar").forEach((point) => dot(point, rem / 4, css("--warn")));
  }
  for (const [place, value] of measured) {
    const corners = [[-1, 0], [0, 1], [1, 0], [0, -1], [-1, 0], [0, 1]];
    stroke(pen, corners.map(([dx, dy]) => [x(place) + (dx * rem) / 2, y(value) + (dy * rem) / 2]), css("--text"), rem / 7);
  }
  if (presentRow(tile, target)?.estimate != null) dot(points.at(-1), rem / 2.6, css("--text"));
}

export function drawTimeline(canvas, tile, target) {
  const { pen, width, height, rem } = prepared(canvas);
  const points = tile.traces[target.name];
  const lane = Math.min((height - 3.6 * rem) / tile.classes.length, 6 * rem);
  const size = Math.min(1.6 * rem, 0.7 * lane, width / 28);
  const small = pen.font;
  pen.font = `600 ${size}px ${css("font-family")}`;
  const names = Math.min(Math.max(...tile.classes.map((name) => pen.measureText(name).width)), width / 3.5);
  const top = (height - 1.6 * rem - lane * tile.classes.length) / 2;
  const box = { left: names + 2.4 * rem, right: width - 4.2 * size - 1.8 * rem, bottom: top + lane * tile.classes.length };
  tile.classes.forEach((name, place) => {
    const middle = top + (place + 0.5) * lane;
    const spent = Object.hasOwn(tile.spent, name) ? tile.spent[name] : 0;
    write(pen, shortened(pen, name, names), 1.4 * rem, middle, "left", classColour(tile, name));
    write(pen, tile.hop_s ? duration(spent) : spent, width - 1.4 * rem, middle, "right");
    Object.assign(pen, { fillStyle: `${css("--line")}70` });
    pen.fillRect(box.left, middle - 0.36 * lane, box.right - box.left, 0.72 * lane);
  });
  pen.font = small;
  write(pen, "in all", width - 1.4 * rem, box.bottom + 1.3 * rem, "right");
  const x = across(pen, tile, points, box, rem);
  clip(pen, box, height);
  for (const [place, name, , , status] of points) {
    if (name === null || status === "idle") continue;
    const [start, stop] = [Math.round(x(place - (tile.hop_s ?? 1))), Math.round(x(place))];
    pen.fillStyle = classColour(tile, name) + (status === "ok" ? "" : "66");
    pen.fillRect(start, top + (tile.classes.indexOf(name) + 0.14) * lane, Math.max(stop - start, 1), 0.72 * lane);
  }
}
