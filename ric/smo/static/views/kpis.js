// The emulator's true KPIs, second by second, beside what happened meanwhile and who suffered.
import { KPI_GROUPS, kpiCharts, otherKpis } from "../charts/kpis.js";
import { timeBar } from "../charts/timebar.js";
import { isThinned, stretchFeed } from "../history.js";
import { suffererList } from "../panels/sufferers.js";
import { eventOf, momentLink } from "../phrases.js";
import { hasKpis, state } from "../state.js";
import { stretch } from "../timeline.js";
import { card, h, note, setText } from "../ui/dom.js";
import { table } from "../ui/table.js";

const EXACT = "Key performance indicators, from the emulator's ground truth. Each point is one simulated second.";
const THINNED = "This stretch is long, so the charts show its lows and its peaks. Zoom in for every second.";
const EVENT_COLUMNS = [
  { title: "Time", phrase: ({ time_s }) => momentLink(time_s) },
  { title: "Event", phrase: eventOf },
];

export function kpisView() {
  const bar = timeBar();
  const detail = note("Loading…");
  const groups = [...Object.keys(KPI_GROUPS), "Others"].map((name) => {
    const charts = kpiCharts();
    const root = card(h("h2", {}, name), charts.root);
    root.hidden = true;
    return { name, charts, root };
  });
  const events = table("Events in this stretch", { pageSize: 6, empty: "Nothing happened in this stretch." });
  const sufferers = suffererList();
  const kpis = stretchFeed("kpis");

  function update() {
    bar.update();
    const { from_s, to_s } = stretch();
    const within = state.events.filter(({ time_s }) => time_s >= from_s && time_s <= to_s);
    events.show(EVENT_COLUMNS, within.toReversed(), ({ number }) => number);
  }

  async function refresh() {
    const rows = await kpis.refresh();
    setText(detail, isThinned(rows) ? THINNED : EXACT);
    for (const { name, charts, root } of groups) {
      const known = Object.keys(KPI_GROUPS[name] ?? {}).filter((key) => !rows.length || key in rows[0]);
      const keys = name in KPI_GROUPS ? known : otherKpis(rows[0]);
      root.hidden = !keys.length;
      charts.draw(rows, keys);
    }
    await sufferers.refresh();
  }

  const side = h(
    "div",
    { class: "side narrow stack" },
    card(h("h2", {}, "Who was in outage"), sufferers.root),
    card(h("h2", {}, "What happened"), note("Each event is a mark on the charts."), events),
  );
  const main = h("div", { class: "stack" }, bar.root, detail, ...groups.map(({ root }) => root));
  return { main, side, update, refresh, isAvailable: hasKpis };
}
