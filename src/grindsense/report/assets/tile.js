
// One plot: drawing it in the reader's theme, zooming by mouse and by finger, and saving it.

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false };
const DARK = matchMedia("screen and (prefers-color-scheme: dark)");
const SAVED_PX = 760, HEADING_PX = 32, KEY_PX = 28, LEAST_SWIPE_PX = 24;
// Thinned samples that lie further apart than this would join into a shape that the signal does not have.
const JOINED_PX = 2.5;

const isDark = () => DARK.matches && !document.body.classList.contains("printing");

// A copy with the dark theme's colours, if that is on. A band needs more colour to show there.
function themed(value, key = "") {
  if (!isDark()) return value;
  if (typeof value === "string") return /color$/.test(key) ? LOOK.dark[value] ?? value.replace(/,0\.18\)$/, ",0.34)") : value;
  if (Array.isArray(value)) return key === "x" || key === "y" ? value : value.map((item) => themed(item, key));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, themed(item, name)]));
}

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function cut(trace, { start, stop, shift }) {
  const part = { ...trace };
  for (const key of ["x", "y", "low", "high"]) if (trace[key]) part[key] = trace[key].subarray(start, stop);
  return { ...part, x: part.x.map((value) => value - shift) };
}

// Enough digits to tell apart a thousandth of what is in view, and all that stand before the point.
function hoverFormat(values, most) {
  let low = Infinity, high = -Infinity;
  for (const value of values ?? []) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (!(high > low)) return undefined;
  const size = Math.floor(Math.log10(Math.max(-low, high))) + 1;
  return `.${Math.min(Math.max(Math.min(size + 4 - Math.floor(Math.log10(high - low)), most), size), 21)}~g`;
}

const plotlyText = (text) => text.replace(/[&<>$%]/g, (letter) => `&#${letter.charCodeAt(0)};`);

// A picture stands alone, so it has a title and a key, and is light whatever the page is.
async function save({ data, layout }, title, format, width) {
  const named = new Set([undefined, ""]);
  data = data.map((trace) => ({ ...trace, showlegend: !named.has(trace.name) && Boolean(named.add(trace.name)) }));
  const top = HEADING_PX + KEY_PX * (named.size > 2), height = layout.height + top;
  layout = {
    ...layout, height, width, template: LOOK.template, showlegend: named.size > 2,
    title: { text: plotlyText(title) }, margin: { ...layout.margin, t: 8 + top },
  };
  const href = await Plotly.toImage({ data, layout }, { format, width, height, scale: format === "png" ? 3 : 1 });
  const name = title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 100).replace(/^-|-$/g, "");
  Object.assign(document.createElement("a"), { href, download: `${name || "chart"}.${format}` }).click();
}

function addSaving(parent, saveAs) {
  for (const format of ["svg", "png"]) {
    const name = format.toUpperCase();
    element(parent, "button", { textContent: name, title: `Save as ${name}`, onclick: () => saveAs(format) });
  }
}

class Tile {
  constructor(chart, plot, parent) {
    Object.assign(this, { chart, plot, zoom: null, width: 0, isSeen: false, isWhole: false });
    const box = element(parent, "div"), top = element(box, "div", { className: "top" });
    element(top, "p", { textContent: plot.caption });
    addSaving(top, (format) => this.save(format));
    this.div = element(box, "div", { className: "plot", tile: this });
    this.div.style.height = `${plot.layout.height}px`;
    this.detail = element(box, "p", { className: "note detail", hidden: true });
    if (plot.note) this.addNote(element(box, "p", { className: "note", textContent: plot.note }));
    this.followFingers();
    this.choose(0);
  }

  addNote(note) {
    if (!this.plot.layout.yaxis.autorangeoptions) return;
    const button = element(note, "button", { textContent: "Show the whole scale" });
    button.onclick = () => {
      this.isWhole = !this.isWhole;
      button.textContent = this.isWhole ? "Leave out the spikes" : "Show the whole scale";
      this.draw();
    };
  }

  // Plotly would take every touch for a drag. Kept from it, a swipe scrolls, a tap hovers, and a sideways drag zooms.
  followFingers() {
    let from = null;
    this.div.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
    this.div.onpointerdown = (event) => { from = event.pointerType === "touch" ? event.clientX : null; };
    this.div.onpointercancel = () => { from = null; };
    this.div.onpointerup = ({ clientX }) => {
      if (from === null || !this.span || Math.abs(clientX - from) < LEAST_SWIPE_PX) return;
      const area = this.div.querySelector(".nsewdrag").getBoundingClientRect(), [low, high] = this.div.layout.xaxis.range;
      const at = (x) => low + (high - low) * Math.min(Math.max((x - area.left) / area.width, 0), 1);
      if (at(from) !== at(clientX)) this.chart.zoomTo(this, [at(Math.min(from, clientX)), at(Math.max(from, clientX))]);
    };
  }

  choose(number) {
    const { traces, pieces } = this.plot;
    this.piece = pieces[number];
    this.traces = pieces.length ? traces.map((trace) => cut(trace, this.piece)) : traces;
    const long = this.traces.filter((trace) => trace.long && trace.x.length);
    this.span = long.length ? [Math.min(...long.map(({ x }) => x[0])), Math.max(...long.map(({ x }) => x.at(-1)))] : null;
  }

  // What is in view, for a plot of this width.
  figure(width) {
    const layout = { xaxis: {}, yaxis: {}, ...structuredClone(this.plot.layout), width };
    const range = this.span ? [...(this.zoom ?? layout.xaxis.range ?? this.chart.span(this))] : layout.xaxis.range;
    Object.assign(layout.xaxis, { range, fixedrange: !this.span });
    layout.yaxis.fixedrange = true;
    const clip = this.isWhole ? undefined : layout.yaxis.autorangeoptions;
    layout.yaxis.autorangeoptions = clip;
    let isPastDetail = false;
    const data = this.traces.map(({ stretch, ...trace }, at) => {
      const drawn = { ...thinned(trace, range ?? [0, 0], width), visible: !this.chart.hidden.has(this.plot.names[at]) };
      const inScale = clip ? drawn.y.filter((y) => y >= clip.clipmin && y <= clip.clipmax) : drawn.y;
      const stored = trace.y instanceof Float32Array ? 7 : 15;
      Object.assign(drawn, { xhoverformat: hoverFormat(drawn.x, 15), yhoverformat: hoverFormat(inScale, stored) });
      if (!(stretch * width > JOINED_PX * (range?.[1] - range?.[0]))) return drawn;
      isPastDetail = true;
      return { ...drawn, mode: "markers", marker: { color: trace.line.color, size: 3 } };
    });
    return { data, layout, isPastDetail };
  }

  draw() {
    const { data, layout, isPastDetail } = this.figure(this.width = this.div.clientWidth), isFirst = !this.div.data;
    this.detail.hidden = !isPastDetail;
    this.detail.textContent = "This view is finer than the stored detail. The dots are true samples, but those between them are not in this page.";
    Plotly.react(this.div, themed(data), themed({ ...layout, showlegend: false, template: LOOK.template }), CONFIG);
    if (isFirst) {
      this.div.on("plotly_relayout", (change) => {
        if ("xaxis.range[0]" in change) this.chart.zoomTo(this, [change["xaxis.range[0]"], change["xaxis.range[1]"]]);
      });
      this.div.on("plotly_doubleclick", () => this.chart.zoomTo(this, null));
    }
  }

  refresh() {
    if (this.isSeen && this.width !== this.div.clientWidth) this.draw();
  }

  save(format) {
    const title = [this.chart.title, this.chart.label, this.piece?.label, this.plot.caption].filter(Boolean).join(": ");
    return save(this.figure(SAVED_PX), title, format, SAVED_PX);
  }
}
