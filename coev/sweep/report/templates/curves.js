// Draws the learning curves. A cell's name reaches the page only as a text node.
"use strict";

const COLOURS = ["#2f7ed8", "#e07b12", "#1f9d6b", "#d6455d", "#8e63ce", "#13a3b5", "#a6761d", "#d463b3", "#7a8b22", "#7b8794"];
const FIRST_PICKED = 3;
const MARGIN = { left: 50, right: 18, top: 10, bottom: 40 };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function draw(parent, tag, attributes, text = "") {
  const shape = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.append(text);
  return parent.appendChild(shape);
}

// Round values that span `low` to `high` in about `count` steps.
function ticks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((size) => size * unit >= rough);
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

class Chart {
  constructor(root) {
    this.cells = JSON.parse(root.querySelector("script").textContent);
    this.svg = root.querySelector("svg");
    this.readout = root.querySelector(".readout");
    this.metric = root.querySelector("select");
    this.bands = root.querySelector(".bands");
    this.cells.forEach((cell, index) => {
      cell.label = draw(root.querySelector(".picker"), "label", {});
      cell.box = draw(cell.label, "input", { type: "checkbox" });
      cell.label.append(cell.cell);
      cell.box.checked = index < FIRST_PICKED || cell.cell === root.dataset.baseline;
    });
    root.addEventListener("change", () => this.render());
    root.querySelector(".clear").addEventListener("click", () => {
      for (const cell of this.cells) cell.box.checked = false;
      this.render();
    });
    for (const type of ["pointerdown", "pointermove"]) {
      this.svg.addEventListener(type, (event) => this.read(event.clientX - this.svg.getBoundingClientRect().left));
    }
    // A finger has to lift before its reading can be seen.
    this.svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.read(null));
    window.addEventListener("resize", () => this.render());
    this.render();
  }

  // A cell keeps its colour for as long as it is picked, and a new pick takes a free one.
  pick() {
    this.picked = this.cells.filter((cell) => cell.box.checked);
    for (const cell of this.cells) if (!cell.box.checked) cell.colour = null;
    this.picked.forEach((cell, index) => {
      const free = COLOURS.find((colour) => this.picked.every((other) => other.colour !== colour));
      cell.colour ||= free ?? COLOURS[index % COLOURS.length];
    });
    for (const cell of this.cells) cell.label.style.setProperty("--colour", cell.colour);
  }

  render() {
    this.pick();
    this.svg.replaceChildren();
    const { width, height } = this.svg.getBoundingClientRect();
    const points = this.picked.flatMap((cell) => cell[this.metric.value]);
    if (points.length) {
      this.drawAxes(points, width, height);
      for (const cell of this.picked) this.drawCurve(cell);
      this.cursor = draw(this.svg, "line", { class: "cursor", y1: MARGIN.top, y2: height - MARGIN.bottom });
    } else {
      draw(this.svg, "text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, "Pick a cell to see its curve.");
    }
    this.read(null);
  }

  drawAxes(points, width, height) {
    const values = points.flatMap((point) => point.slice(1, this.bands.checked ? 4 : 2)).filter((value) => value !== null);
    const lastStep = extent(points.map((point) => point[0]))[1] || 1;
    const levels = ticks(...extent(values), 6);
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    this.x = (steps) => MARGIN.left + ((right - MARGIN.left) * steps) / lastStep;
    this.y = (value) => bottom - ((bottom - MARGIN.top) * (value - levels[0])) / (levels.at(-1) - levels[0]);
    for (const level of levels) {
      const label = this.metric.value === "win_rate" ? `${Number((100 * level).toPrecision(6))}%` : level;
      draw(this.svg, "line", { class: "grid", x1: MARGIN.left, x2: right, y1: this.y(level), y2: this.y(level) });
      draw(this.svg, "text", { x: MARGIN.left - 8, y: this.y(level) + 4, "text-anchor": "end" }, label);
    }
    for (const steps of ticks(0, lastStep, Math.max(3, width / 110)).filter((steps) => steps <= lastStep)) {
      draw(this.svg, "text", { x: this.x(steps), y: bottom + 18, "text-anchor": "middle" }, compact.format(steps));
    }
    draw(this.svg, "text", { x: (MARGIN.left + right) / 2, y: height - 4, "text-anchor": "middle" }, "training steps");
  }

  drawCurve(cell) {
    const points = cell[this.metric.value];
    const trace = (some, column) => some.map((point) => `${this.x(point[0])},${this.y(point[column])}`);
    const banded = points.filter((point) => point[2] !== null);
    if (this.bands.checked && banded.length) {
      const outline = [...trace(banded, 2), ...trace(banded, 3).reverse()];
      draw(this.svg, "polygon", { points: outline.join(" "), fill: cell.colour, opacity: 0.13 });
    }
    draw(this.svg, "polyline", { points: trace(points, 1).join(" "), fill: "none", stroke: cell.colour, "stroke-width": 2 });
    if (points.length > 25) return;
    for (const [steps, value] of points) draw(this.svg, "circle", { cx: this.x(steps), cy: this.y(value), r: 2.5, fill: cell.colour });
  }

  // Lists each curve's point nearest to `across`, in pixels, or its last.
  read(across) {
    const show = (value) => (this.metric.value === "win_rate" ? `${(100 * value).toFixed(1)}%` : value.toFixed(3));
    this.cursor?.setAttribute("transform", `translate(${across ?? -10})`);
    this.readout.replaceChildren();
    for (const cell of this.picked) {
      const points = cell[this.metric.value];
      const away = (point) => Math.abs(this.x(point[0]) - across);
      const [steps, mean, low, high] = across === null ? points.at(-1) : points.reduce((a, b) => (away(b) < away(a) ? b : a));
      const seeds = cell.seeds > 1 ? `${cell.seeds} seeds` : "one seed";
      const spread = low === null ? seeds : `${show(low)} to ${show(high)}, ${seeds}`;
      const line = draw(this.readout, "li", { style: `--colour: ${cell.colour}` });
      draw(line, "b", {}, cell.cell);
      line.append(` ${show(mean)} (${spread}) at ${compact.format(steps)} steps`);
    }
  }
}

document.querySelectorAll(".curves").forEach((root) => new Chart(root));
