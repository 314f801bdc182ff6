// What a chart shows besides its series: shaded spells, gaps in history, events, and the picked moment.
import { state } from "../state.js";
import { h } from "../ui/dom.js";
import { seconds } from "../words.js";

const LEAST_APART_PX = 14; // A mark is narrower than this.
const MOST_IN_A_TIP = 6;

/** The events in a stretch, in groups whose marks would otherwise touch. */
export function marksOf({ from_s, to_s }, widthPx) {
  const leastApart_s = (LEAST_APART_PX / widthPx) * (to_s - from_s);
  const marks = [];
  for (const { event, time_s, text } of state.events) {
    if (event === "gap" || time_s < from_s || time_s > to_s) continue;
    if (!marks.length || time_s - marks.at(-1).time_s >= leastApart_s) marks.push({ time_s, lines: [] });
    marks.at(-1).lines.push(`${seconds(time_s)}: ${text}`);
  }
  return marks;
}

export function overlayOf({ bands, gaps, marks, moment_s }, { from_s, to_s }) {
  const share = (time_s) => Math.min(Math.max((time_s - from_s) / (to_s - from_s), 0), 1);
  const isInView = (band) => band.to_s >= from_s && band.from_s <= to_s;

  function placed(element, start_s, end_s = null) {
    element.style.left = `${100 * share(start_s)}%`;
    if (end_s !== null) element.style.width = `${100 * (share(end_s) - share(start_s))}%`;
    return element;
  }

  function shade({ from_s, to_s, colour }) {
    const element = placed(h("i", { class: "band" }), from_s, to_s);
    element.style.background = colour;
    return element;
  }

  function mark({ time_s, lines }) {
    const more = lines.length > MOST_IN_A_TIP ? [`and ${lines.length - MOST_IN_A_TIP} more`] : [];
    const tip = [...lines.slice(0, MOST_IN_A_TIP), ...more].join("\n");
    const flag = h("b", { class: lines.length > 1 ? "several" : "", "data-tip": tip, tabindex: -1 });
    return placed(h("i", { class: "mark" }, flag), time_s);
  }

  const hasMoment = moment_s !== null && moment_s >= from_s && moment_s <= to_s;
  return [
    ...bands.filter(isInView).map(shade),
    ...gaps.filter(isInView).map((gap) => placed(h("i", { class: "gap" }), gap.from_s, gap.to_s)),
    ...marks.map(mark),
    ...(hasMoment ? [placed(h("i", { class: "moment" }), moment_s)] : []),
  ];
}
