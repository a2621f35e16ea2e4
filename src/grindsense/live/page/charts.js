// The trace of a number with its band, and the timeline of classes. A point is [place, estimate, low, high, status].

const CLASS_COLOURS = ["#4cc2ff", "#3ddc84", "#ffc233", "#ff8fc7", "#b79bff", "#ff9550", "#5fe3d6", "#d5e35f"];
const WEAR_COLOURS = ["#3ddc84", "#b6e04a", "#ffc233", "#ff9550"];
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

export function classColour(state, name) {
  const place = state.classes.indexOf(name);
  if (!state.worn.length) return CLASS_COLOURS[place % CLASS_COLOURS.length];
  const share = place / Math.max(state.classes.length - 1, 1);
  return state.worn.includes(name) ? css("--bad") : WEAR_COLOURS[Math.round(share * (WEAR_COLOURS.length - 1))];
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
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

function write(pen, text, x, y, align, colour = css("--soft"), widest = undefined) {
  Object.assign(pen, { textAlign: align, fillStyle: colour }).fillText(text, x, y, widest);
}

function stroke(pen, points, colour, lineWidth, dashes = []) {
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle: colour, lineWidth }).stroke();
}

// Windows count back from the latest, and passes up from the first. Returns the scale from place to x.
function across(pen, state, points, box, rem) {
  const last = points.at(-1)?.[0] ?? 0;
  const count = Math.max((box.right - box.left) / ((state.hop_s ? 6 : 8) * rem), 2);
  let from, to, ticks = [];
  if (state.hop_s) {
    const most = state.span * state.hop_s;
    const span = Math.min(most, Math.max(last - (points[0]?.[0] ?? 0), most / 5));
    [from, to] = [last - span, last];
    const step = span > 150 ? 60 * roundStep(Math.max(span / 60, count), count) : roundStep(span, count);
    const ago = (seconds) => (step % 60 === 0 ? `−${seconds / 60} min` : `−${+seconds.toFixed(3)} s`);
    for (let back = 0; back <= span; back += step) ticks.push([last - back, back ? ago(back) : "latest"]);
  } else {
    from = (points[0]?.[0] ?? 1) - 1;
    to = Math.max(last * 1.04 + 1, from + 20);
    const step = Math.max(roundStep(to - from, count), 1);
    for (let at = (Math.floor(from / step) + 1) * step; at < to; at += step) ticks.push([at, `${state.counts} ${at}`]);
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

export function drawTrace(canvas, state, target) {
  const { pen, width, height, rem } = prepared(canvas);
  const points = state.traces[target.name];
  const values = [...points.flatMap((point) => point.slice(1, 4)), target.limit].filter((value) => value !== null);
  let [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  if (low > 0 && (low < 2 * (high - low) || !points.length)) low = 0;
  const margin = 0.06 * (high - low) || Math.abs(high) / 10 || 1;
  [low, high] = [low - margin, high + margin];

  const step = roundStep(high - low, Math.max(height / (4.5 * rem), 3));
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high && ticks.length < 20; n++) ticks.push(+(n * step).toPrecision(10));
  const limit = target.limit === null ? "" : `limit ${target.limit}`;
  const left = 1.6 * rem + Math.max(...[...ticks, limit].map((label) => pen.measureText(label).width), rem);
  const box = { left, right: width - 1.4 * rem, top: 1.2 * rem, bottom: height - 2.6 * rem };
  const y = (value) => box.bottom - ((value - low) / (high - low)) * (box.bottom - box.top);
  for (const tick of ticks) {
    stroke(pen, [[box.left, y(tick)], [box.right, y(tick)]], css("--line"), 1);
    if (limit && Math.abs(y(tick) - y(target.limit)) < 1.2 * rem) continue;
    write(pen, String(tick).replace("-", "−"), box.left - 0.6 * rem, y(tick), "right");
  }
  const x = across(pen, state, points, box, rem);
  if (limit) {
    write(pen, limit, box.left - 0.6 * rem, y(target.limit), "right", css("--bad"));
    stroke(pen, [[box.left, y(target.limit)], [box.right, y(target.limit)]], css("--bad"), rem / 7, [rem / 2, rem / 3]);
  }
  clip(pen, box, height);

  // No line crosses a gap or bad data.
  const runs = [];
  points.forEach((point, at) => {
    const follows = at && points[at - 1][1] !== null && point[0] - points[at - 1][0] <= 2.5 * (state.hop_s ?? 1);
    if (point[1] !== null) follows ? runs.at(-1).push(point) : runs.push([point]);
  });
  const dot = (point, radius, colour) => {
    pen.beginPath();
    pen.arc(x(point[0]), y(point[1]), radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour }).fill();
  };
  for (const run of runs) {
    pen.beginPath();
    run.forEach((point) => pen.lineTo(x(point[0]), y(point[3])));
    [...run].reverse().forEach((point) => pen.lineTo(x(point[0]), y(point[2])));
    Object.assign(pen, { fillStyle: `${css("--accent")}38` }).fill();
    stroke(pen, run.map((point) => [x(point[0]), y(point[1])]), css("--accent"), rem / 5);
    if (run.length === 1) dot(run[0], rem / 5, css("--accent"));
    run.filter((point) => point[4] === "unfamiliar").forEach((point) => dot(point, rem / 4, css("--warn")));
  }
  if (state.latest[target.name]?.estimate != null) dot(points.at(-1), rem / 2.6, css("--text"));
}

export function drawTimeline(canvas, state, target) {
  const { pen, width, height, rem } = prepared(canvas);
  const points = state.traces[target.name];
  const lane = Math.min((height - 3.6 * rem) / state.classes.length, 6 * rem);
  const size = Math.min(1.6 * rem, 0.7 * lane, width / 24);
  const small = pen.font;
  pen.font = `600 ${size}px ${css("font-family")}`;
  const names = Math.min(Math.max(...state.classes.map((name) => pen.measureText(name).width)), width / 4);
  const top = (height - 1.6 * rem - lane * state.classes.length) / 2;
  const box = { left: names + 2.4 * rem, right: width - 4.2 * size - 1.8 * rem, bottom: top + lane * state.classes.length };
  state.classes.forEach((name, place) => {
    const middle = top + (place + 0.5) * lane;
    const spent = Object.hasOwn(state.spent, name) ? state.spent[name] : 0;
    write(pen, name, 1.4 * rem, middle, "left", classColour(state, name), names);
    write(pen, state.hop_s ? duration(spent) : spent, width - 1.4 * rem, middle, "right");
    Object.assign(pen, { fillStyle: `${css("--line")}70` });
    pen.fillRect(box.left, middle - 0.36 * lane, box.right - box.left, 0.72 * lane);
  });
  pen.font = small;
  write(pen, "in all", width - 1.4 * rem, box.bottom + 1.3 * rem, "right");
  const x = across(pen, state, points, box, rem);
  clip(pen, box, height);
  for (const [place, name, , , status] of points) {
    if (name === null || status === "idle") continue;
    const [start, stop] = [Math.round(x(place - (state.hop_s ?? 1))), Math.round(x(place))];
    pen.fillStyle = classColour(state, name) + (status === "ok" ? "" : "66");
    pen.fillRect(start, top + (state.classes.indexOf(name) + 0.14) * lane, Math.max(stop - start, 1), 0.72 * lane);
  }
}
