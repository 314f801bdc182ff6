// The map, beside either the three loops at a glance or the selected UE or cell.
import { dropdown, h, keyed, setChildren, setText } from "../dom.js";
import { entryList } from "../entries.js";
import { inspector } from "../inspector.js";
import { mapCanvas } from "../map.js";
import { bandsOf, bandStyle, isSector } from "../masts.js";
import { audit, hasTruth, state } from "../state.js";
import { kpiCharts } from "./kpis.js";

const LEGEND =
  "◔ cell and its load  ·  ● UE, with a line to its cell  ·  ▲ outage or no link  ·  ◎ handover  ·  ✕ failure  ·  shade is weak coverage";
const SECTORS = "  ·  a wedge is a sector, filled by its load, and zz is asleep";
const INDOORS = "  ·  ■ UE indoors";
const ALL_BANDS = "All bands";
const GLANCE = [
  "outage_pct",
  "handover_attempts",
  "transport_latency_ms",
  "tx_power_mean_w",
  "cpu_over_pct",
  "cpu_violation_pct",
];

function bandKey(key) {
  const [frequency, index] = JSON.parse(key);
  const { colour, name } = bandStyle(index);
  const swatch = h("span", {}, "■ ");
  swatch.style.color = colour;
  return h("span", {}, swatch, `${frequency}: ${name}, ${index ? "further out" : "nearest the mast"}`);
}

export function mapView() {
  const [canvas, details, charts, handovers] = [
    mapCanvas(),
    inspector(),
    kpiCharts("grid small"),
    entryList("Latest handovers"),
  ];
  const [kind, id] = [
    dropdown("Kind"),
    h("input", { class: "short", "aria-label": "Id", placeholder: "id", required: "", pattern: "\\d+" }),
  ];
  kind.offer(["Cell", "UE"]);
  const band = dropdown("Band");
  const legend = h("p", { class: "faint" });
  const bandKeys = h("p", { class: "row faint", "aria-label": "Bands" });
  const keysFor = keyed(bandKey);
  const finder = h(
    "form",
    { class: "row", onsubmit: find },
    h("h2", {}, "Click a UE or a cell, or find one"),
    band,
    kind,
    id,
    h("button", {}, "Inspect"),
  );
  const glance = h(
    "aside",
    { class: "card" },
    h("h2", {}, "The three loops at a glance"),
    charts,
    h("h2", {}, "Latest handovers"),
    handovers,
  );
  const stage = h("section", { class: "card" }, finder, h("div", { class: "stage" }, canvas), bandKeys, legend);
  let seenUntil = Infinity;

  function find(event) {
    event.preventDefault();
    state.selected = { table: kind.value === "UE" ? "ues" : "cells", id: Number(id.value) };
  }

  function showLegend() {
    const cells = [...state.truth.cells.values()];
    const bands = bandsOf(cells);
    const names = bands.map((frequency) => `${frequency} GHz`);
    band.hidden = bands.length < 2;
    bandKeys.hidden = band.hidden;
    band.offer([ALL_BANDS, ...names]);
    canvas.showBand(bands[names.indexOf(band.value)] ?? null);
    const keys = keysFor(names.map((name, index) => JSON.stringify([name, index])));
    setChildren(bandKeys, keys);
    const hasIndoors = [...state.truth.ues.values()].some(({ indoors }) => indoors);
    setText(legend, LEGEND + (cells.some(isSector) ? SECTORS : "") + (hasIndoors ? INDOORS : ""));
  }

  function update() {
    showLegend();
    details.update();
    glance.hidden = Boolean(state.selected);
    if (!glance.hidden) charts.show(GLANCE);
  }

  async function fetchMore() {
    const entries = await audit({ control: "Handover", limit: 50 });
    for (const { values, outcome, ended_s } of entries) {
      if (ended_s > seenUntil && /_failed$|_refused$/.test(outcome)) canvas.flash(values.ue, true);
    }
    seenUntil = entries[0]?.ended_s ?? 0;
    handovers.show(entries.slice(0, 12));
    await details.fetchMore();
  }
  return {
    root: h("div", { class: "split" }, stage, glance, details.root),
    update,
    fetchMore,
    animate: canvas.draw,
    isAvailable: hasTruth,
  };
}
