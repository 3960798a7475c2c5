// Charts: Vega-Lite draws each one's specification, for the chosen systems and at the page's width.

const NARROWEST_PANEL = 320;
const PRINTED_WIDTH = 960; // shrunk to the paper, its type is as small as the tables'
const AXIS_PIXELS = 58;
const ERRORS_ONLY = 1; // Vega would warn of each empty layer

class PageChart {
  constructor(figure) {
    Object.assign(this, dataOf(figure), { figure, drawing: figure.querySelector(".drawing") });
    this.drawn = Promise.resolve();
    this.drawing.addEventListener("keydown", (event) => this.move(event));
    this.drawing.addEventListener("click", (event) => this.points().includes(event.target) && this.read(event.target));
    figure.querySelector(".save button").addEventListener("click", async () => {
      save(`${this.name}.svg`, "image/svg+xml", await this.view.toSVG());
    });
  }

  // One drawing at a time, so that the last choice is the one that stays.
  draw(width = this.figure.clientWidth) {
    const shown = this.names.filter(isShown);
    const wanted = JSON.stringify([width, shown]);
    if (wanted === this.wanted) return;
    this.wanted = wanted;
    this.figure.ariaBusy = "true";
    this.drawn = this.drawn.then(async () => {
      if (wanted !== this.wanted) return;
      this.view?.finalize();
      // `ast` interprets expressions, so that the page need not allow eval.
      const options = { mode: "vega-lite", actions: false, ast: true, renderer: "svg", logLevel: ERRORS_ONLY };
      ({ view: this.view } = await vegaEmbed(this.drawing, this.fitted(shown, width), options));
      const grey = shown.length - this.colours;
      this.figure.querySelector(".grey").textContent =
        grey > 0 ? `${grey} more are in grey; tick fewer systems to see them in colour.` : "";
      this.figure.querySelector(".reading").textContent = shown.length ? "" : "No chosen system is in this chart.";
      this.figure.ariaBusy = String(wanted !== this.wanted);
    });
  }

  fitted(shown, width) {
    const spec = structuredClone(this.spec);
    const coloured = shown.slice(0, this.colours);
    const rows = Math.ceil(spec.concat.length / Math.max(1, Math.floor(width / NARROWEST_PANEL)));
    spec.columns = Math.ceil(spec.concat.length / rows);
    spec.params[0].value = coloured;
    spec.datasets.series = spec.datasets.series.filter((series) => isShown(series.system));
    const panel = Math.min(width / spec.columns, 580) - AXIS_PIXELS;
    spec.params[1].value = panel;
    Object.assign(spec.config.view, { continuousWidth: panel, continuousHeight: Math.min(0.7 * panel, 280) });
    const entry = 6.5 * Math.max(1, ...coloured.map((name) => name.length)) + 30;
    const room = spec.columns * (panel + AXIS_PIXELS) - AXIS_PIXELS;
    Object.assign(spec.config.legend, { columns: Math.max(1, Math.floor(room / entry)), labelLimit: room });
    return spec;
  }

  points() {
    return [...this.drawing.querySelectorAll(".mark-symbol.role-mark [aria-label]")];
  }

  read(point) {
    this.drawing.querySelector(".current")?.classList.remove("current");
    point.classList.add("current");
    this.figure.querySelector(".reading").textContent = point.getAttribute("aria-label");
  }

  move(event) {
    const points = this.points();
    const direction = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!direction || !points.length) return;
    event.preventDefault();
    const current = points.findIndex((point) => point.classList.contains("current"));
    this.read(points.at((current + direction) % points.length));
  }
}

const charts = [...document.querySelectorAll(".chart")].map((figure) => new PageChart(figure));
const drawCharts = () => charts.forEach((chart) => chart.draw());
let resizing;
whenChosen(drawCharts);
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(drawCharts, 200);
});
addEventListener("beforeprint", () => charts.forEach((chart) => chart.draw(PRINTED_WIDTH)));
addEventListener("afterprint", drawCharts);
