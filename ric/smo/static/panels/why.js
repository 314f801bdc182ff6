// Why a UE suffered: its outages with their causes, and what it measured at the picked moment.
import { causeNamed, outageBars } from "../charts/outage.js";
import { chart } from "../charts/chart.js";
import { isThinned, periodOf, spellCount, spellsOf } from "../history.js";
import { cellLink, momentLink } from "../phrases.js";
import { moment } from "../timeline.js";
import { h, keyed, note, reachedFor, setChildren, setPhrase } from "../ui/dom.js";
import { pager } from "../ui/pager.js";
import { format, seconds, withUnit } from "../words.js";

const PAGE_SIZE = 5;
const NO_TRUTH = "Outage is not shown: only a running emulator tells when a UE is in it, and why.";

const outagesOf = (rows) => spellsOf(rows, (row) => row.outage_pct > 0 && (row.outage_cause ?? "unnamed"));

export const outageBands = (rows) =>
  outagesOf(rows).map(({ from_s, to_s, label }) => ({ from_s, to_s, colour: causeNamed(label).colour }));

/** `show` takes one UE's rows of history. */
export function whyPanel() {
  const atMoment = h("p", { class: "box moment-words", "aria-label": "The picked moment" });
  const about = "The share of each report's period in which it got less than it needs.";
  const bars = chart({ title: "Outage", unit: "%", about, isCompact: true });
  const list = h("ul", { class: "entries", "aria-label": "Its outages" });
  const pages = pager("its outages", PAGE_SIZE, drawList);
  const outageList = h("div", { class: "stack" }, h("h3", {}, "Its outages"), pages, list);
  const unknown = note(NO_TRUTH);
  const itemsFor = keyed(() => h("li"));
  const isReachedFor = reachedFor(outageList);
  let outages = [];
  let hasLengths = true;

  function drawList() {
    const shown = pages.page(outages, ({ label }) => causeNamed(label).title);
    const items = itemsFor(shown.map(({ from_s }) => from_s));
    items.forEach((item, index) => setPhrase(item, outageOf(shown[index], hasLengths)));
    setChildren(list, items);
  }

  function show(rows) {
    const isKnown = rows.some(({ outage_pct }) => (outage_pct ?? null) !== null);
    bars.root.hidden = !isKnown;
    unknown.hidden = isKnown || !rows.length;
    const found = outagesOf(rows).toReversed();
    const series = outageBars(rows, (row, { name }) => (row.outage_cause === name ? row.outage_pct : 0));
    const headline = spellCount(rows, found, "outage");
    bars.draw({ table: "ues", series, headline, empty: "No outage in this stretch" });
    hasLengths = !isThinned(rows);
    if (!isReachedFor()) outages = found;
    drawList();
    outageList.hidden = !outages.length;
    atMoment.hidden = !rows.length;
    setPhrase(atMoment, moment() === null ? invitation(found) : momentOf(rows));
  }
  return { root: h("div", { class: "stack" }, atMoment, bars.root, unknown), outageList, show };
}

function invitation([last]) {
  const outage = last ? ["Its last outage was at ", outageOf(last, false), " "] : [];
  return [outage, "Click a chart to read any moment in words."];
}

function outageOf({ label, rows }, hasLength) {
  const { title, sentence } = causeNamed(label);
  const worst = rows.reduce((most, row) => (row.outage_pct > most.outage_pct ? row : most));
  const length_s = rows.reduce((sum, row) => sum + (periodOf(row) * row.outage_pct) / 100, 0);
  const length = length_s < 1 ? `${Math.round(1000 * length_s)} ms` : seconds(length_s);
  return [
    momentLink(worst.time_s),
    ": ",
    { text: title, style: "strong" },
    hasLength ? `, for ${length}. ` : ". ",
    { text: sentence, style: "faint" },
  ];
}

function momentOf(rows) {
  const row = rows.find(({ time_s }) => time_s >= moment() - 1e-6);
  const when = { text: `At ${seconds(moment())}`, style: "strong" };
  if (!row || row.time_s - periodOf(row) > moment()) return [when, " history has no report of this UE."];
  return [when, verdictOf(row), " ", signalOf(row), capacityOf(row)];
}

function verdictOf({ outage_pct, outage_cause }) {
  if ((outage_pct ?? null) === null) return ":";
  if (!outage_pct) return " it was not in outage.";
  const { title, sentence } = causeNamed(outage_cause);
  return [" it was in outage: ", { text: title, style: "chip bad" }, ` ${sentence}`];
}

function signalOf({ serving_cell, rsrp_dbm, sinr_db, best_neighbour_cell, best_neighbour_rsrp_dbm }) {
  const phrase = [];
  if (serving_cell === -1) phrase.push("It had no link. ");
  else if (Number.isInteger(serving_cell)) {
    const strength = Number.isFinite(rsrp_dbm) ? ` at ${withUnit(rsrp_dbm, "dBm")}` : "";
    const quality = Number.isFinite(sinr_db) ? `, with a SINR of ${withUnit(sinr_db, "dB")}` : "";
    phrase.push(cellLink(serving_cell, `Cell ${serving_cell}`), ` served it${strength}${quality}. `);
  }
  if (Number.isFinite(best_neighbour_rsrp_dbm)) {
    const strength = withUnit(best_neighbour_rsrp_dbm, "dBm");
    phrase.push("Its best neighbour was ", cellLink(best_neighbour_cell), `, at ${strength}. `);
  }
  return phrase;
}

function capacityOf({ prbs, demand_prbs }) {
  return Number.isFinite(demand_prbs) ? `It got ${format(prbs)} PRBs, and wanted ${format(demand_prbs)}.` : "";
}
