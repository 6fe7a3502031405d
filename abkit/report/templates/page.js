"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Charts are drawn when they come near, or are printed.
const CONFIG = {
  aria: false,
  background: null,
  font: "system-ui, sans-serif",
  view: { stroke: null },
  axis: { labelFontSize: 11, titleFontSize: 12, titleFontWeight: 400, titleLimit: 280, labelOverlap: "greedy", labelSeparation: 6 },
};
const waiting = new Set();
function draw(chart) {
  if (!waiting.delete(chart)) return;
  const width = Math.min(Math.max(chart.clientWidth || 480, 260), 760);
  const spec = { width, height: 180, autosize: { type: "fit-x", contains: "padding" }, ...JSON.parse(chart.dataset.spec) };
  // With `ast`, Vega needs no eval, which the page forbids.
  vegaEmbed(chart, spec, { mode: "vega-lite", actions: false, renderer: "svg", ast: true, config: CONFIG, defaultStyle: false });
}
const nearby = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && draw(one.target)), { rootMargin: "900px" });

// A tooltip goes when the finger lifts, so a tap writes the nearest mark's value below the chart.
function distance(box, { clientX: x, clientY: y }) {
  return Math.hypot(Math.max(box.left - x, x - box.right, 0), Math.max(box.top - y, y - box.bottom, 0));
}
function showValue(event) {
  const chart = event.currentTarget;
  const marks = all("path", chart).filter((path) => path.__data__?.tooltip);
  marks.sort((a, b) => distance(a.getBoundingClientRect(), event) - distance(b.getBoundingClientRect(), event));
  chart.closest("figure").querySelector(".tapped").textContent = marks[0]?.__data__.tooltip ?? "";
}

// An experiment and its input print as they are folded. All else opens for printing.
let opened = [];
addEventListener("beforeprint", () => {
  opened = all("details:not([open], article *, #data *)");
  opened.forEach((fold) => (fold.open = true));
  [...waiting].filter((chart) => !chart.closest("[hidden], .unprinted, details:not([open])")).forEach(draw);
});
addEventListener("afterprint", () => opened.forEach((fold) => (fold.open = false)));

// An experiment shows one panel at a time. A link opens the panel and the folds that its target is in.
function showPanel(panel) {
  const article = panel.parentElement;
  for (const other of all(".panel", article)) other.classList.toggle("closed", other !== panel);
  for (const link of all(".contents a", article)) link.ariaCurrent = link.hash === `#${panel.id}` ? "true" : null;
}
function reveal(id) {
  const target = document.getElementById(id);
  for (let at = target; at; at = at.parentElement) {
    if (at.tagName === "DETAILS") at.open = true;
    if (at.classList.contains("panel")) showPanel(at);
  }
  target?.scrollIntoView();
}
function followAddress() {
  if (!location.hash) all("article > .panel:first-of-type").forEach(showPanel);
  reveal(location.hash.slice(1));
}
all("article > .panel:first-of-type").forEach(showPanel);
all("a[href^='#']").forEach((link) => link.addEventListener("click", (event) => {
  // In a notebook's frame, the link itself would lead to the notebook's address.
  event.preventDefault();
  location.hash = link.hash;
  reveal(link.hash.slice(1));
}));
addEventListener("hashchange", followAddress);
followAddress();

// A table that is too wide for its place becomes a list, in which each cell has its column's heading.
function fit(box) {
  box.classList.remove("stacked");
  if (box.scrollWidth <= box.clientWidth) return;
  const [header, ...rows] = all("tr", box);
  header.classList.add("heading");
  for (const row of rows) [...row.cells].forEach((cell, n) => n && (cell.dataset.label = header.cells[n]?.textContent ?? ""));
  box.classList.add("stacked");
}
const widths = new WeakMap();
const sizes = new ResizeObserver((changed) => changed.forEach(({ target, contentRect }) => {
  if (!contentRect.width || widths.get(target) === contentRect.width) return;
  widths.set(target, contentRect.width);
  requestAnimationFrame(() => fit(target));
}));

// For the page, and for each part that is added to it later.
function enliven(root) {
  for (const chart of all(".chart", root)) {
    waiting.add(chart);
    nearby.observe(chart);
    chart.addEventListener("click", showValue);
  }
  all(".wide", root).forEach((box) => sizes.observe(box));
}
enliven(document);

// A choice of part, such as a metric, and of a view of it. A part that is not shown at first waits in a template.
all(".chooser").forEach((chooser) => {
  const choice = chooser.parentElement;
  const chosen = (name) => chooser.querySelector(`[name=${name}]`)?.value;
  function show() {
    const wanted = chosen("part") ?? "0";
    for (const template of all(":scope > template", choice)) {
      const part = template.content.firstElementChild;
      if (part.dataset.part !== wanted) continue;
      template.replaceWith(part);
      enliven(part);
    }
    for (const part of all(":scope > [data-part]", choice)) {
      part.hidden = part.dataset.part !== wanted;
      const views = all("[data-view]", part);
      const shown = views.find((view) => view.dataset.view === chosen("view")) ?? views[0];
      views.forEach((view) => (view.hidden = view !== shown));
    }
  }
  chooser.addEventListener("change", show);
  chooser.hidden = false;
  show();
});

// A prediction is a straight line, and the square of its interval's reach a parabola. Three points give each.
function through(points, x) {
  return points.reduce((sum, [a, y]) => sum + points.reduce((product, [b]) => (a === b ? product : (product * (x - b)) / (a - b)), y), 0);
}
const percent = (share) => (share < 0 ? "−" : "+") + Math.abs(100 * share).toFixed(1) + "%";
// A comma is a decimal mark. Before just three digits it might set off thousands, and is refused.
function typedPercent(text) {
  const typed = text.trim().replace("−", "-").replace(/\s*%$/, "");
  const isNumber = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(typed) && !/[1-9]\d*,\d{3}$/.test(typed);
  return isNumber ? Number(typed.replace(",", ".")) / 100 : NaN;
}
all(".try").forEach((form) => {
  const { intercept, terms, line } = JSON.parse(form.dataset.box), inputs = all("input", form);
  function predict() {
    const lifts = inputs.map((input) => typedPercent(input.value));
    const x = terms.reduce((sum, term, n) => sum + term.weight * lifts[n], intercept);
    const mean = through(line.map((p) => [p.x, p.y]), x);
    const reach = (end) => Math.sqrt(Math.max(through(line.map((p) => [p.x, (p[end] - p.y) ** 2]), x), 0));
    const isOutside = terms.some((term, n) => lifts[n] < term.least || lifts[n] > term.most);
    const doubt = isOutside ? " That is outside the history's range, so do not rely on it." : "";
    form.querySelector("output").textContent = lifts.every((lift) => lift >= -1)
      ? `${percent(mean)} (${percent(mean - reach("low"))} to ${percent(mean + reach("high"))}).${doubt}`
      : "Type a number of −100 or more, such as 2.5.";
  }
  form.addEventListener("input", predict);
  form.hidden = false;
  predict();
});
