// The UEs that were in outage in the stretch that the user has zoomed to, the worst off first.
import { causeNamed } from "../charts/outage.js";
import { history } from "../history.js";
import { ueLink } from "../phrases.js";
import { run, state } from "../state.js";
import { isZoomed, stretch } from "../timeline.js";
import { h, note, setText } from "../ui/dom.js";
import { table } from "../ui/table.js";
import { format } from "../words.js";

const MOST_ROWS = 30_000; // Of all UEs together.
const MANY_UES = 1000;
const INVITATION = "Drag across an outage in a chart, to list the UEs that it hit.";
const ROUGH = "Zoom in further to see how long each was in outage.";
const COLUMNS = [
  { title: "UE", phrase: ({ id }) => ueLink(id, String(id)) },
  { title: "Main cause", phrase: ({ cause }) => ({ text: cause.title, tip: cause.sentence }) },
];
const LENGTH = {
  title: "In outage",
  unit: "s",
  phrase: ({ length_s }) => format(length_s),
  number: (ue) => ue.length_s,
};

const lengthOf = (rows) => rows.reduce((sum, { outage_pct, period_s }) => sum + (period_s * outage_pct) / 100, 0);

function suffererOf([id, rows]) {
  const byCause = [...Map.groupBy(rows, ({ outage_cause }) => outage_cause)];
  const [[name]] = byCause.sort(([, a], [, b]) => lengthOf(b) - lengthOf(a));
  return { id, cause: causeNamed(name), length_s: lengthOf(rows) };
}

export function suffererList() {
  const advice = note(INVITATION);
  const list = table("UEs in outage", { pageSize: 6, empty: "None was in outage." });
  list.hidden = true;
  let listedFor = null;

  /** It reads every UE's rows, so it asks again only when history has reached the end of the stretch. */
  async function refresh() {
    const { from_s, to_s } = stretch();
    const key =
      isZoomed() && JSON.stringify([run()?.network, run()?.run, from_s, to_s, run()?.tables.ues?.to_s >= to_s]);
    if (key === listedFor) return;
    listedFor = null;
    list.hidden = true;
    setText(advice, key ? "Loading…" : INVITATION);
    if (!key) return;
    const points = Math.max(Math.floor(MOST_ROWS / (state.truth?.ues.size || MANY_UES)), 2);
    const rows = await history("ues", { from_s, to_s, columns: "outage_pct,outage_cause,period_s", points });
    const isWhole = rows.every(({ period_s }) => (to_s - from_s) / period_s < points);
    const hit = rows.filter(({ outage_pct }) => outage_pct > 0);
    const sufferers = [...Map.groupBy(hit, ({ id }) => id)].map(suffererOf).sort((a, b) => b.length_s - a.length_s);
    list.show(isWhole ? [...COLUMNS, LENGTH] : COLUMNS, sufferers, ({ id }) => id);
    list.hidden = false;
    setText(advice, isWhole ? "" : ROUGH);
    listedFor = key;
  }
  return { root: h("div", { class: "stack" }, advice, list), refresh };
}
