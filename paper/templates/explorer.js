// The table of all runs: filter it, sort it, and choose a run to see its curve and config.
const runs = JSON.parse(document.getElementById("run-data").textContent);
const [experiment, words, count, head, body, title, curve, config] = [
  "#experiment", "#words", "#count", "#runs thead tr", "#runs tbody", "#chosen", "#curve", "#config",
].map((selector) => document.querySelector(selector));

const percent = (rate) => `${(100 * rate).toFixed(1)}%`;
const millions = (steps) => `${(steps / 1e6).toFixed(1)}M`;
const interval = ([rate, low, high]) => `${percent(rate)} (${(100 * low).toFixed(1)} to ${(100 * high).toFixed(1)})`;
const name = (run) => `${run.experiment}/${run.cell}_s${run.seed}`;
const columns = [
  ["Run", name, name],
  ["Network, method", (run) => run.network, (run) => `${run.network}, ${run.algo}`],
  ["Steps", (run) => run.steps, (run) => (run.steps ? millions(run.steps) : "imitation alone")],
  ["Won against gold", (run) => run.gold[0], (run) => interval(run.gold)],
  ["Gins", (run) => run.gin[0], (run) => interval(run.gin)],
  ["Won against random", (run) => run.random[0], (run) => interval(run.random)],
  ["Hands", (run) => run.games, (run) => run.games.toLocaleString("en")],
];
let order = { column: 3, sign: -1 };

function add(parent, tag, text = "", attributes = {}) {
  const child = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  child.textContent = text;
  for (const [key, value] of Object.entries(attributes)) child.setAttribute(key, value);
  return child;
}

function choose(run, row) {
  body.querySelector(".chosen")?.classList.remove("chosen");
  row.classList.add("chosen");
  title.textContent = `${name(run)}: hands won against gold, on the selection deals`;
  config.textContent = JSON.stringify(run.config, null, 1);
  curve.replaceChildren();
  const top = Math.ceil(10 * Math.max(...run.curve.map((point) => point[3]))) / 10;
  const x = (steps) => 50 + (380 * steps) / Math.max(run.steps, 1);
  const y = (rate) => 230 - (215 * rate) / top;
  for (const rate of [0, top / 2, top]) {
    add(curve, "line", "", { x1: 50, x2: 430, y1: y(rate), y2: y(rate), stroke: "#dfe3e8" });
    add(curve, "text", percent(rate), { x: 44, y: y(rate) + 4, "text-anchor": "end" });
  }
  add(curve, "text", `${millions(run.steps)} steps`, { x: 430, y: 250, "text-anchor": "end" });
  const points = run.curve.map(([steps, rate]) => `${x(steps)},${y(rate)}`).join(" ");
  add(curve, "polyline", "", { points, fill: "none", stroke: "#0072b2", "stroke-width": 2 });
  for (const [steps, rate, low, high] of run.curve) {
    add(curve, "line", "", { x1: x(steps), x2: x(steps), y1: y(low), y2: y(high), stroke: "#0072b2" });
    add(curve, "circle", "", { cx: x(steps), cy: y(rate), r: 3, fill: "#0072b2" });
  }
}

function list() {
  const key = columns[order.column][1];
  const wanted = words.value.toLowerCase().split(/\s+/);
  const shown = runs
    .filter((run) => !experiment.value || run.experiment === experiment.value)
    .filter((run) => wanted.every((word) => `${name(run)} ${run.network} ${run.algo}`.toLowerCase().includes(word)))
    .sort((a, b) => order.sign * ((key(a) > key(b)) - (key(a) < key(b))));
  count.textContent = `${shown.length} of ${runs.length} runs`;
  [...head.children].forEach((cell, index) => {
    cell.ariaSort = index !== order.column ? null : order.sign > 0 ? "ascending" : "descending";
  });
  body.replaceChildren();
  for (const run of shown) {
    const row = add(body, "tr");
    add(add(row, "td"), "button", name(run)).onclick = () => choose(run, row);
    for (const [, , text] of columns.slice(1)) add(row, "td", text(run));
  }
  if (shown.length) choose(shown[0], body.firstChild);
  document.getElementById("detail").style.visibility = shown.length ? "" : "hidden";
}

columns.forEach(([heading], column) => {
  add(add(head, "th"), "button", heading).onclick = () => {
    order = { column, sign: column === order.column ? -order.sign : -1 };
    list();
  };
});
experiment.onchange = words.oninput = list;
list();
