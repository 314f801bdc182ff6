// A chart over the network's time. All charts share one axis, so a zoom or a pointer in one shows in the others.
import { sleep } from "../api.js";
import { choose } from "../route.js";
import { gapsOf, LIVE, moment, stretch, zoomingTo } from "../timeline.js";
import { h, note, setChildren, setPhrase, setText } from "../ui/dom.js";
import { withUnit } from "../words.js";
import { marksOf, overlayOf } from "./overlay.js";
import { erase, loadPlotly, MARGIN, plot } from "./plotly.js";

const HOLD_MS = 1000;
const RETRY_MS = 2000;

const charts = new WeakMap(); // By their plot's element.
const inSight = new Set();
const waiting = new Set();
let isPainting = false;
let heldUntil = 0; // The axis stands still under a pointer that moves or drags.

const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) inSight.add(charts.get(target));
    else inSight.delete(charts.get(target));
    queue(charts.get(target));
  }
});
const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => queue(charts.get(target))));
addEventListener("hashchange", () => (heldUntil = 0));
addEventListener("pointerup", () => (heldUntil = Math.min(heldUntil, performance.now() + HOLD_MS)));

/** One chart to a frame, and only those in sight, so that the map keeps moving. */
async function queue(chart) {
  waiting.add(chart);
  if (isPainting) return;
  isPainting = true;
  for (const next of waiting) {
    waiting.delete(next);
    if (!inSight.has(next)) continue;
    while (!globalThis.Plotly) await loadPlotly().catch(() => sleep(RETRY_MS));
    while (performance.now() < heldUntil) await sleep(HOLD_MS / 10);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    await next.paint().catch(reportError);
  }
  isPainting = false;
}

function pointAt(share) {
  for (const { cursor } of inSight) {
    cursor.hidden = share === null;
    cursor.style.left = `${100 * share}%`;
  }
}

/**
 * `draw` takes the `table` that the data is from, `series` of {name, x, y, colour, dash, isStepped, labels, widths},
 * where `widths` makes bars that end at x; and may take `bands` of {from_s, to_s, colour} and `isStacked`.
 */
export function chart({ title, unit = "", about = "", isCompact = false }) {
  const name = h("span", { class: "title" });
  setPhrase(name, isCompact && about ? { text: title, tip: about } : title);
  const value = h("b", { class: "value" });
  const legend = h("p", { class: "legend" });
  const element = h("div", { class: "plot", role: "img", "aria-label": `${title} over time` });
  const cursor = h("i", { class: "cursor", hidden: "" });
  const overlay = h("div", { class: "overlay" });
  const blank = h("span", { class: "blank" }, "Loading…");
  const frame = h("div", { class: "frame" }, overlay, element, blank);
  const explanation = isCompact || !about ? [] : [note(about)];
  const caption = h("figcaption", {}, name, value);
  const root = h("figure", { class: isCompact ? "compact" : "", "aria-label": title }, caption, ...explanation);
  root.append(legend, frame);
  let content = null;
  let painted = { key: null, stretch: null };

  const shareAt = ({ clientX }) => {
    const { left, width } = overlay.getBoundingClientRect();
    return Math.min(Math.max((clientX - left) / width, 0), 1);
  };
  element.onpointerdown = ({ button }) => {
    if (button === 0) heldUntil = Infinity;
  };
  element.onpointercancel = () => (heldUntil = 0);
  element.onpointerleave = () => pointAt(null);
  element.onpointermove = (event) => {
    heldUntil = Math.max(heldUntil, performance.now() + HOLD_MS);
    pointAt(shareAt(event));
  };

  function listen() {
    element.on("plotly_relayout", (change) => {
      painted.key = null;
      if ("xaxis.range[0]" in change) choose(zoomingTo(change["xaxis.range[0]"], change["xaxis.range[1]"]));
    });
    element.on("plotly_doubleclick", () => choose(LIVE));
    element.on("plotly_click", ({ points }) => {
      choose({ ...zoomingTo(painted.stretch.from_s, painted.stretch.to_s), at: points[0].x });
    });
  }

  async function paint() {
    if (!content || !element.clientWidth) return;
    const { table, series, bands = [], isStacked = false, empty = "Nothing in this stretch", shown } = content;
    const marks = marksOf(shown, element.clientWidth - MARGIN.l - MARGIN.r);
    const extras = { bands, gaps: gapsOf(table), marks, moment_s: moment() };
    const key = JSON.stringify([series, extras, empty, shown, element.clientWidth, element.clientHeight]);
    if (key === painted.key) return;
    setText(blank, series.some(({ y }) => y.some((one) => one !== null)) ? "" : empty);
    const isFirst = !painted.stretch;
    painted = { key, stretch: shown };
    setChildren(overlay, [...overlayOf(extras, shown), cursor]);
    await plot(element, { series, unit, isStacked }, shown);
    if (isFirst && element.on) listen();
  }

  /** `headline` replaces the figures that the caption would take from the series, and `empty` stands in for none. */
  function draw({ headline, ...given }) {
    content = { ...given, shown: stretch() };
    const { series } = content;
    const figureOf = (one) => withUnit(valueAt(one, moment()), unit);
    const isSingle = series.length === 1;
    setText(value, headline ?? (isSingle ? figureOf(series[0]) : ""));
    showLegend(legend, isSingle ? [] : series, (one) => (one.widths || headline ? "" : figureOf(one)));
    queue(own);
  }

  function remove() {
    sight.unobserve(element);
    sizes.unobserve(element);
    inSight.delete(own);
    content = null;
    erase(element);
  }

  const own = { paint, cursor };
  charts.set(element, own);
  sight.observe(element);
  sizes.observe(element);
  return { root, draw, remove };
}

/** At the picked moment, or else the last. */
export function valueAt({ x, y }, moment_s) {
  return moment_s === null ? y.at(-1) : y[x.findIndex((time_s) => time_s >= moment_s - 1e-6)];
}

function showLegend(legend, series, figureOf) {
  const keys = series.map((one) => ({
    text: `${one.name} ${figureOf(one)}`.trim(),
    tip: one.tip,
    style: `key ${one.widths ? "bars" : (one.dash ?? "")}`,
  }));
  setPhrase(legend, keys);
  legend.querySelectorAll(".key").forEach((key, index) => key.style.setProperty("--colour", series[index].colour));
}
