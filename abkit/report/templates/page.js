"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Charts. The first are drawn at once, and the rest when they come near or are printed.
const EAGER_CHARTS = 40;
const CONFIG = {
  aria: false,
  background: null,
  font: "system-ui, sans-serif",
  view: { stroke: null },
  axis: { labelFontSize: 11, titleFontSize: 12, titleFontWeight: 400, titleLimit: 280, labelOverlap: "greedy", labelSeparation: 6 },
  legend: { orient: "bottom", labelFontSize: 12, labelLimit: 95, columns: 3, offset: 8, symbolOpacity: 1 },
};
const waiting = new Set();
function draw(chart) {
  if (!waiting.delete(chart)) return;
  const width = Math.min(Math.max(chart.clientWidth || 400, 280), 760);
  const spec = { width, height: 180, autosize: { type: "fit-x", contains: "padding" }, ...JSON.parse(chart.dataset.spec) };
  // With `ast`, Vega needs no eval, which the page forbids.
  vegaEmbed(chart, spec, { mode: "vega-lite", actions: false, renderer: "svg", ast: true, config: CONFIG, defaultStyle: false });
}
const nearby = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && draw(one.target)), { rootMargin: "900px" });

// Folds open for printing, and for a link that points into them.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  folded.forEach((fold) => (fold.open = true));
  waiting.forEach(draw);
});
addEventListener("afterprint", () => folded.forEach((fold) => (fold.open = false)));
function unfold(id) {
  for (let at = document.getElementById(id); at; at = at.parentElement) if (at.tagName === "DETAILS") at.open = true;
}
all("a[href^='#']").forEach((link) => link.addEventListener("click", () => unfold(link.hash.slice(1))));
unfold(location.hash.slice(1));

// A table that scrolls sideways can be reached by keyboard.
const sizes = new ResizeObserver((changed) => changed.forEach(({ target }) => {
  if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
  else target.removeAttribute("tabindex");
}));

// For the page, and for each part that is added to it later.
function enliven(root) {
  all(".chart", root).forEach((chart, n) => {
    waiting.add(chart);
    nearby.observe(chart);
    if (n < EAGER_CHARTS) setTimeout(draw, 0, chart);
  });
  all(".wide", root).forEach((box) => sizes.observe(box));
}
enliven(document);

// A choice of metric. The part for one that is not shown at first waits in a template.
all(".chooser").forEach((chooser) => {
  const choice = chooser.parentElement, select = chooser.querySelector("select");
  function show() {
    for (const template of all(":scope > template", choice)) {
      const part = template.content.firstElementChild;
      if (part.dataset.metric !== select.value) continue;
      template.replaceWith(part);
      enliven(part);
    }
    for (const part of all(":scope > [data-metric]", choice)) {
      part.hidden = select.value ? part.dataset.metric !== select.value : !("leads" in part.dataset);
    }
  }
  select.addEventListener("change", show);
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
