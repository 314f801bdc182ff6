// Chooses the stretch of time that all charts show.
import { choose } from "../route.js";
import { liveRun, network, run } from "../state.js";
import { adjust, isLive, isZoomed, LIVE, span, stretch, WHOLE_RUN } from "../timeline.js";
import { button, h, menu, signButton } from "../ui/dom.js";

const SPANS = [
  [30, "Last 30 s"],
  [120, "Last 2 min"],
  [600, "Last 10 min"],
  [3600, "Last hour"],
  [WHOLE_RUN, "Whole run"],
];
const ZOOMED = "zoomed";

const tool = (sign, label, scale, shift) => signButton(sign, label, () => adjust(scale, shift));

export function timeBar({ hint = "Drag across a chart to zoom" } = {}) {
  const spans = menu("Stretch of time", () => choose({ span: spans.value, from: null, to: null, at: null }));
  const runs = menu("Run", () => choose({ ...LIVE, run: Number(runs.value) === liveRun().run ? null : runs.value }));
  const back = button("Back to live", () => choose(LIVE), "primary");
  const live = h("span", { class: "faint" }, hint);
  const tools = h(
    "span",
    { class: "group" },
    tool("‹", "Earlier", 1, -0.5),
    tool("−", "Zoom out", 2, 0),
    tool("+", "Zoom in", 0.5, 0),
    tool("›", "Later", 1, 0.5),
  );
  const root = h("div", { class: "row timebar" }, runs, spans, tools, h("span", { class: "grow" }), live, back);

  function update() {
    const { from_s, to_s } = stretch();
    const zoomed = [ZOOMED, `${Math.floor(from_s)}–${Math.ceil(to_s)} s`];
    const spansOffered = new Map(SPANS);
    if (!spansOffered.has(span())) spansOffered.set(span(), `Last ${span()} s`);
    if (isZoomed()) spans.offer([zoomed, ...spansOffered], ZOOMED);
    else spans.offer([...spansOffered], span());
    const all = network()?.runs ?? [];
    runs.hidden = all.length < 2;
    runs.offer(
      all.map(({ run }) => [run, `Run ${run}`]),
      run()?.run,
    );
    back.hidden = isLive();
    live.hidden = !isLive() || !runs.hidden;
  }
  return { root, update };
}
