// The report that a control answered, over whatever view is open. The choice `report` is its run and its number.
import { get, path } from "../api.js";
import { outcomeOf, requestOf } from "../phrases.js";
import { choose, chosen, selecting } from "../route.js";
import { network } from "../state.js";
import { goingTo } from "../timeline.js";
import { button, h, note, row, setPhrase, textOf } from "../ui/dom.js";
import { seconds } from "../words.js";
import { originOf, whyOf } from "./controls.js";
import { NOUNS } from "./inspector.js";
import { factList, measuredIn } from "./measurements.js";

export function reportDialog() {
  const close = () => choose({ report: null });
  const body = h("div", { class: "stack" });
  const title = "The report that it answered";
  const heading = row(h("h2", { class: "grow" }, title), button("Close", close));
  const root = h("dialog", { class: "wide", "aria-label": title, oncancel: close }, heading, body);
  let shown = null;

  async function load(wanted) {
    const [run, number] = wanted.split(".").map(Number);
    const url = path`/api/networks/${network().name}/history/controls`;
    const [report, [entry]] = await Promise.all([
      get(`${url}/${number}/report`, { run }),
      get(url, { run, after: number - 1, limit: 1 }),
    ]);
    const sections = Object.entries(report.tables).flatMap(([table, rows]) =>
      rows
        .filter((one) => measuredIn(one).length)
        .flatMap((one) => {
          const go = () => choose({ ...selecting(table, one.id), ...goingTo(report.time_s), run });
          const name = h("h3", { class: "grow" }, `${NOUNS[table] ?? table} ${one.id} at ${seconds(report.time_s)}`);
          return [row(name, button("Show this moment", go, "link")), factList(table, one)];
        }),
    );
    return [
      setPhrase(h("p"), [textOf(requestOf(entry)), " ", outcomeOf(entry)]),
      note(textOf([originOf(entry), whyOf(entry)])),
      h("p", { class: report.exact ? "faint" : "box warn" }, report.note),
      ...sections,
    ];
  }

  async function refresh() {
    const wanted = network() && chosen("report");
    if (wanted === shown) return;
    shown = wanted;
    if (!wanted) return root.close();
    const failed = (error) => [h("p", { class: "box warn" }, `It cannot be shown: ${error.message}`)];
    body.replaceChildren(...(await load(wanted).catch(failed)));
    if (!root.open) root.showModal();
  }
  return { root, refresh };
}
