
// Charts are unpacked and drawn as they come into view. Text only ever enters the page through textContent.

const AXIS = {
  gridcolor: "#eceff2", zeroline: false, fixedrange: true, type: "linear", exponentformat: "power",
  ticklabelstandoff: 4, title: { standoff: 8, font: { size: 12 } },
};
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3d4854" },
    margin: { l: 56, r: 20, t: 8, b: 48 },
    showlegend: false,
    hoverlabel: { bgcolor: "#fff", bordercolor: "#c3cbd3", font: { color: "#1c2530" }, namelength: -1 },
    xaxis: { ...AXIS, hoverformat: ".8~g", minexponent: 6, showline: true, linecolor: "#b8c1ca", tickangle: 0 },
    // Only one axis may move the margins, or each one's ticks keep changing the other's.
    yaxis: { ...AXIS, hoverformat: ".4~g", automargin: "left" },
  },
};
const SHAPES = { diamond: "polygon(50% 0, 100% 50%, 50% 100%, 0 50%)", "triangle-up": "polygon(50% 0, 100% 100%, 0 100%)" };
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false };

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function chooser(parent, labels, choose) {
  const select = element(parent, "select", { ariaLabel: "What the chart shows" });
  for (const label of labels) element(select, "option", { textContent: label });
  select.onchange = () => choose(select.selectedIndex);
}

function unpack(script) {
  const { plots, arrays } = JSON.parse(script.textContent);
  const decoded = arrays.map(([size, text]) => {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
    return new (size === 4 ? Float32Array : Float64Array)(bytes.buffer);
  });
  for (const trace of plots.flatMap((plot) => plot.traces)) {
    for (const [key, value] of Object.entries(trace)) if (value?.array !== undefined) trace[key] = decoded[value.array];
  }
  return plots;
}

function cut(trace, { start, stop, shift }) {
  const part = { ...trace };
  for (const key of ["x", "y", "low", "high"]) if (trace[key]) part[key] = trace[key].subarray(start, stop);
  return { ...part, x: part.x.map((value) => value - shift) };
}

class Tile {
  constructor(chart, plot) {
    Object.assign(this, { chart, plot, zoom: null, width: 0 });
    const box = element(chart.tiles, "div");
    if (plot.caption) element(box, "p", { textContent: plot.caption });
    this.div = element(box, "div", { className: "plot" });
    this.div.style.height = `${plot.layout.height}px`;
    this.choose(0);
  }

  choose(number) {
    const { traces, pieces } = this.plot;
    this.traces = pieces.length ? traces.map((trace) => cut(trace, pieces[number])) : traces;
  }

  zoomTo(range) {
    this.zoom = range;
    this.chart.reset.hidden = !this.chart.shown.some((tile) => tile.zoom);
    this.draw();
  }

  draw() {
    const isFirst = !this.width, layout = structuredClone(this.plot.layout);
    layout.width = this.width = this.div.clientWidth;
    const long = this.traces.filter((trace) => trace.long && trace.x.length);
    if (long.length) {
      const whole = [Math.min(...long.map(({ x }) => x[0])), Math.max(...long.map(({ x }) => x.at(-1)))];
      Object.assign(layout.xaxis, { range: [...(this.zoom ?? layout.xaxis.range ?? whole)], fixedrange: false });
    }
    const traces = this.traces.map((trace, at) => ({
      ...thinned(trace, layout.xaxis.range ?? [0, 0], layout.width),
      visible: !this.chart.hidden.has(this.plot.names[at]),
    }));
    Plotly.react(this.div, traces, { ...layout, template: TEMPLATE }, CONFIG);
    if (isFirst && long.length) {
      this.div.on("plotly_relayout", (change) => {
        if ("xaxis.range[0]" in change) this.zoomTo([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
      });
      this.div.on("plotly_doubleclick", () => this.zoomTo(null));
    }
  }
}

class Chart {
  constructor(figure) {
    Object.assign(this, { figure, shown: [], hidden: new Set(), isSeen: false });
    this.pages = [...figure.querySelectorAll("script")];
    const controls = element(figure, "div", { className: "controls" });
    if (this.pages.length > 1) chooser(controls, this.pages.map((page) => page.dataset.label), (at) => this.open(at));
    this.keys = element(controls, "span");
    this.reset = element(controls, "button", { className: "reset", textContent: "Reset zoom" });
    this.reset.onclick = () => this.shown.forEach((tile) => tile.zoomTo(null));
    this.tiles = element(figure, "div", { className: "tiles" });
    // The first page is laid out at once, so that nothing moves while the reader scrolls.
    this.open(0);
  }

  open(number) {
    for (const tile of this.shown) Plotly.purge(tile.div);
    this.tiles.replaceChildren();
    this.keys.replaceChildren();
    this.reset.hidden = true;
    const plots = unpack(this.pages[number]);
    this.tiles.classList.toggle("many", plots.length > 1);
    this.shown = plots.map((plot) => new Tile(this, plot));
    if (plots[0].pieces.length > 1) {
      const [tile] = this.shown;
      chooser(this.keys, plots[0].pieces.map((piece) => piece.label), (at) => { tile.choose(at); tile.zoomTo(null); });
    }
    const named = new Map(plots.flatMap((plot) => plot.names.map((name, at) => [name, plot.traces[at]])));
    for (const [name, trace] of named) if (name) this.addKey(name, trace);
    this.refresh();
  }

  addKey(name, { fillcolor, line, marker }) {
    const key = element(this.keys, "button", { className: "key", ariaPressed: !this.hidden.has(name) });
    const look = fillcolor ? { background: fillcolor, height: "11px" }
      : line ? { borderTop: `2px ${line.dash ? "dashed" : "solid"} ${line.color}` }
      : { background: marker.color, width: "11px", height: "11px", clipPath: SHAPES[marker.symbol] ?? "circle(35%)" };
    Object.assign(element(key, "i").style, look);
    key.append(name);
    key.onclick = () => {
      if (!this.hidden.delete(name)) this.hidden.add(name);
      key.ariaPressed = !this.hidden.has(name);
      this.shown.forEach((tile) => tile.draw());
    };
  }

  see() {
    this.isSeen = true;
    this.refresh();
  }

  refresh() {
    if (this.isSeen) for (const tile of this.shown) if (tile.width !== tile.div.clientWidth) tile.draw();
  }
}

const charts = [...document.querySelectorAll("figure.chart")].map((figure) => new Chart(figure));
for (const chart of charts) {
  const approach = (entries) => entries.some((entry) => entry.isIntersecting) && chart.see();
  new IntersectionObserver(approach, { rootMargin: "400px" }).observe(chart.figure);
}
addEventListener("resize", () => charts.forEach((chart) => chart.refresh()));
for (const [event, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.body.classList.toggle("printing", isPrinting);
    charts.forEach((chart) => chart.see());
  });
}
