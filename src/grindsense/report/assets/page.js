
// Charts are unpacked and drawn as they come into view. Text only ever enters the page through textContent.

const SHAPES = { diamond: "polygon(50% 0, 100% 50%, 50% 100%, 0 50%)", "triangle-up": "polygon(50% 0, 100% 100%, 0 100%)" };
const MOST_PRINTED_PLOTS = 120;

function chooser(parent, labels, choose, className = "") {
  const select = element(parent, "select", { ariaLabel: "What the chart shows", className });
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

const approach = new IntersectionObserver((entries) => {
  for (const { target: { tile }, isIntersecting } of entries) {
    tile.isSeen = isIntersecting;
    tile.refresh();
  }
}, { rootMargin: "400px" });

// A chart shows one of its pages in `box`. In print, a copy shows each of the others.
class Chart {
  constructor(figure, box = figure, page = 0) {
    Object.assign(this, { figure, shown: [], hidden: new Set(), isStacked: figure.classList.contains("stacked") });
    this.title = figure.querySelector("h3").textContent;
    this.pages = [...figure.querySelectorAll("script")];
    const controls = element(box, "div", { className: "controls" });
    if (this.pages.length > 1 && box === figure) {
      chooser(controls, this.pages.map((page) => page.dataset.label), (at) => this.open(at), "pages");
    }
    this.keys = element(controls, "span");
    this.reset = element(controls, "button", { className: "reset", textContent: "Reset zoom" });
    this.reset.onclick = () => this.shown.forEach((tile) => tile.zoom && this.zoomTo(tile, null));
    this.tiles = element(box, "div", { className: "tiles" });
    // The first page is laid out at once, so that nothing moves while the reader scrolls.
    this.open(page);
  }

  close() {
    for (const tile of this.shown) {
      approach.unobserve(tile.div);
      Plotly.purge(tile.div);
    }
  }

  open(number) {
    this.close();
    this.tiles.replaceChildren();
    this.keys.replaceChildren();
    this.reset.hidden = true;
    Object.assign(this, { number, label: this.pages[number].dataset.label });
    const plots = unpack(this.pages[number]);
    this.tiles.classList.toggle("many", plots.length > 1 && !this.isStacked);
    this.shown = plots.map((plot) => new Tile(this, plot, this.tiles));
    if (plots[0].pieces.length > 1) {
      const [tile] = this.shown;
      chooser(this.keys, plots[0].pieces.map((piece) => piece.label), (at) => { tile.choose(at); this.zoomTo(tile, null); });
    }
    const named = new Map(plots.flatMap((plot) => plot.names.map((name, at) => [name, plot.traces[at]])));
    this.painters = [...named].filter(([name]) => name).map(([name, trace]) => this.addKey(name, trace));
    this.redraw([]);
    for (const tile of this.shown) approach.observe(tile.div);
  }

  // Gives the function that paints its sample in the present theme.
  addKey(name, { fillcolor, line, marker, type }) {
    const key = element(this.keys, "button", { className: "key", ariaPressed: !this.hidden.has(name) });
    const sample = element(key, "i");
    key.append(name);
    key.onclick = () => {
      if (!this.hidden.delete(name)) this.hidden.add(name);
      key.ariaPressed = !this.hidden.has(name);
      this.redraw();
    };
    const colour = (value) => themed(value, "color");
    return () => Object.assign(sample.style, fillcolor || type === "bar" ? { background: colour(fillcolor ?? marker.color), height: "11px" }
      : line ? { borderTop: `2px ${line.dash ? "dashed" : "solid"} ${colour(line.color)}` }
      : { background: colour(marker.color), width: "11px", height: "11px", clipPath: SHAPES[marker.symbol] ?? "circle(35%)" });
  }

  together(tile) {
    return this.isStacked ? this.shown : [tile];
  }

  span(tile) {
    const spans = this.together(tile).map(({ span }) => span).filter(Boolean);
    return [Math.min(...spans.map(([from]) => from)), Math.max(...spans.map(([, to]) => to))];
  }

  zoomTo(tile, range) {
    for (const other of this.together(tile)) other.zoom = range;
    this.reset.hidden = !this.shown.some(({ zoom }) => zoom);
    this.redraw(this.together(tile));
  }

  // Tiles that are out of sight wait until they come near.
  redraw(tiles = this.shown) {
    this.painters.forEach((paint) => paint());
    for (const tile of tiles) {
      tile.width = 0;
      tile.refresh();
    }
  }

  see() {
    for (const tile of this.shown) if (tile.width !== tile.div.clientWidth) tile.draw();
  }

  // Paper has no menu, so the other pages follow the chosen one. Gives the function that takes them away again.
  print() {
    this.redraw();
    this.see();
    const sheet = (label) => {
      const box = element(this.figure, "div", { className: "sheet" });
      element(box, "h4", { textContent: label });
      return box;
    };
    if (this.pages.length > 1) this.figure.querySelector("figcaption").after(sheet(this.label));
    const others = [...this.pages.keys()].filter((at) => at !== this.number), copies = [];
    for (let count = this.shown.length; others.length && count < MOST_PRINTED_PLOTS; count += copies.at(-1).shown.length) {
      const at = others.shift();
      copies.push(new Chart(this.figure, sheet(this.pages[at].dataset.label), at));
      copies.at(-1).see();
    }
    if (others.length) sheet(`${others.length} more are not printed. To print one, choose it on the screen first.`);
    return () => {
      copies.forEach((copy) => copy.close());
      this.figure.querySelectorAll(".sheet").forEach((box) => box.remove());
      this.redraw();
    };
  }
}

const charts = [...document.querySelectorAll("figure.chart")].map((figure) => new Chart(figure));
for (const script of document.querySelectorAll("figure.table script")) {
  const [{ traces, layout }] = unpack(script), figure = script.parentNode, title = figure.querySelector("h3").textContent;
  addSaving(element(figure, "div", { className: "top" }), (format) => save({ data: traces, layout }, title, format, SAVED_PX));
}
addEventListener("resize", () => charts.forEach((chart) => chart.shown.forEach((tile) => tile.refresh())));
DARK.addEventListener("change", () => charts.forEach((chart) => chart.redraw()));

let afterPrinting = [];
addEventListener("beforeprint", () => {
  document.body.classList.add("printing");
  // A table that is too wide for the paper shrinks, or its last columns would be lost.
  for (const table of document.querySelectorAll("table")) table.style.zoom = Math.min(table.parentNode.clientWidth / table.offsetWidth, 1);
  afterPrinting = charts.map((chart) => chart.print());
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  for (const table of document.querySelectorAll("table")) table.style.zoom = "";
  afterPrinting.splice(0).forEach((undo) => undo());
});
