// The first screen: the live map, or a table where there is none, beside the control loops.
import { timeBar } from "../charts/timebar.js";
import { stretchFeed } from "../history.js";
import { loopCards } from "../panels/loops.js";
import { mapPanel } from "../panels/map.js";
import { reportTable } from "../panels/report-table.js";
import { eventOf, momentLink, someOf, ueLink } from "../phrases.js";
import { choose, selecting, selection } from "../route.js";
import { hasKpis, hasTruth, liveRun, network, run, state } from "../state.js";
import { isLive } from "../timeline.js";
import { card, h, menu, note, reachedFor, row, setChildren, setPhrase, setText } from "../ui/dom.js";
import { form } from "../ui/feedback.js";
import { counted, withUnit } from "../words.js";

const MOST_UES_NAMED = 3;
const OUTAGE = "The share of the last second in which UEs got less than they need.";
const GOODPUT = "The data that arrived intact in the last second, for a UE that had something to receive.";
const NO_LAB = "This network has no Lab to tell where its UEs are, or its true KPIs. Here is what it reports over E2.";
const NO_PLACES = "A recording or a trace has no positions to draw. Here is what it reports over E2.";

const hasMap = () => hasTruth() && state.world.width_m > 0;

export function overviewView() {
  const title = h("h2", { class: "grow" });
  const map = mapPanel();
  const report = reportTable();
  const instead = note();
  const service = h("p", { class: "service" });
  const news = h("p", { class: "news", "aria-label": "The latest event" });
  const heading = row(title, map.band, finder());
  const main = card();
  main.classList.add("filling");
  const bar = timeBar();
  const loops = loopCards();
  const kpis = stretchFeed("kpis");
  const isReachedFor = reachedFor(service);

  function update() {
    const size = hasTruth() && `${counted(state.truth.cells.size, "cell")} and ${counted(state.truth.ues.size, "UE")}`;
    setText(title, size || network().name);
    setChildren(main, [heading, service, news, ...(hasMap() ? map.parts : [instead, report.root])]);
    if (hasMap()) map.update();
    else map.band.hidden = true;
    setText(instead, hasTruth() ? NO_PLACES : NO_LAB);
    instead.hidden = network().lab && !hasTruth();
    const last = run() === liveRun() && state.events.findLast(({ event }) => event !== "gap");
    setPhrase(news, last ? [momentLink(last.time_s, { view: "Events" }), " ", eventOf(last)] : []);
    bar.root.hidden = !hasKpis() && isLive();
    bar.update();
  }

  /** Once a second, since a list of UEs that changed with each step could not be read. */
  async function refresh() {
    if (!isReachedFor()) setPhrase(service, hasTruth() && hasKpis() ? serviceNow() : []);
    const tables = Object.keys(network().measurements);
    await Promise.all([
      !hasMap() && report.refresh(tables.includes("cells") ? "cells" : tables[0]),
      !selection() && refreshLoops(),
    ]);
  }

  async function refreshLoops() {
    await loops.refresh(hasKpis() ? await kpis.refresh() : []);
  }
  return {
    main,
    side: h("div", { class: "side stack" }, bar.root, loops.root),
    update,
    refresh,
    animate: (now) => hasMap() && map.animate(now),
    isAvailable: () => Boolean(network()),
  };
}

function serviceNow() {
  const { kpis, ues } = state.truth;
  const figure = (text, tip, value) => [
    { text, tip, style: "faint" },
    { text: value, style: "figure" },
  ];
  const suffering = [...ues.values()].filter(({ outage }) => outage);
  const who = someOf(suffering, MOST_UES_NAMED, ({ id }) => ueLink(id));
  return [
    figure("Goodput", GOODPUT, withUnit(kpis.goodput_mean_mbps, "Mbit/s")),
    figure("Outage", OUTAGE, withUnit(kpis.outage_pct, "%")),
    suffering.length ? [{ text: "Ask why: ", style: "faint" }, who] : [],
  ];
}

function finder() {
  const kind = menu("Kind");
  kind.offer([
    ["ues", "UE"],
    ["cells", "Cell"],
  ]);
  const id = h("input", {
    class: "short",
    "aria-label": "Id",
    placeholder: "Id",
    required: "",
    pattern: "\\s*\\d+\\s*",
  });
  id.inputMode = "numeric";
  const find = () => choose(selecting(kind.value, Number(id.value)));
  return form(find, "group", kind, id, h("button", {}, "Inspect"));
}
