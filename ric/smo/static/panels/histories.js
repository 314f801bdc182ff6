// The charts of one UE, cell or slice: first those that explain its service, and then all its other measurements.
import { chart } from "../charts/chart.js";
import { SERIES } from "../colours.js";
import { pointsOf } from "../history.js";
import { h, keyed, setChildren } from "../ui/dom.js";
import { describeColumn, measuredIn } from "./measurements.js";

const line = (column, name, more = {}) => ({ column, name, ...more });
const PRBS = "Physical resource blocks, the units of radio capacity that a cell shares out.";
const GOODPUT = { title: "Goodput", unit: "Mbit/s", about: "The data that arrived intact." };

const FEATURED = {
  ues: [
    {
      title: "Signal strength (RSRP)",
      unit: "dBm",
      about:
        "The reference signal's received power. A handover is due when a neighbour's stays above the serving cell's.",
      lines: [
        line("rsrp_dbm", "Serving cell", { cell: "serving_cell" }),
        line("best_neighbour_rsrp_dbm", "Best neighbour", { cell: "best_neighbour_cell" }),
      ],
    },
    {
      title: "Signal quality (SINR)",
      unit: "dB",
      about: "The signal over interference and noise. It sets how much data each PRB carries.",
      lines: [line("sinr_db", "SINR")],
    },
    {
      title: "Capacity (PRBs)",
      about: PRBS,
      lines: [line("prbs", "Given"), line("demand_prbs", "Wanted", { dash: "dot" })],
    },
    { ...GOODPUT, lines: [line("goodput_mbps", "Goodput"), line("demand_mbps", "Demand", { dash: "dot" })] },
  ],
  cells: [
    { title: "Load", unit: "%", about: "The share of its downlink PRBs in use.", lines: [line("load_pct", "Load")] },
    { title: "Connected UEs", about: "Those that it serves.", lines: [line("connected_ues", "UEs")] },
    { ...GOODPUT, lines: [line("goodput_mbps", "Mean of its UEs")] },
    {
      title: "CPU",
      unit: "%",
      about: "Of a full quota.",
      lines: [line("cpu_usage_pct", "Used"), line("cpu_quota_pct", "Quota", { dash: "dot" })],
    },
  ],
  slices: [
    {
      title: "Capacity (PRBs)",
      about: PRBS,
      lines: [line("prbs_used", "Given"), line("demand_prbs", "Wanted", { dash: "dot" })],
    },
  ],
};

/** These never change. */
const FIXED = ["node", "frequency_ghz", "x_m", "y_m", "height_m", "azimuth_deg", "energy_class", "prbs_available"];

function chartGroup(className) {
  const root = h("div", { class: className });
  const chartsFor = keyed(
    (key) => chart({ ...JSON.parse(key), isCompact: true }),
    (one) => one.remove(),
  );
  function draw(table, rows, bands, specs) {
    const charts = chartsFor(
      specs.map(({ title, unit, about }, index) => JSON.stringify({ title, unit, about, index })),
    );
    const roots = charts.map((one) => one.root);
    setChildren(root, roots);
    charts.forEach((one, index) => {
      const series = specs[index].lines.map((spec, number) => seriesOf(table, rows, spec, SERIES[number]));
      one.draw({ table, bands, series });
    });
  }
  return { root, draw };
}

function seriesOf(table, rows, { column, name, dash, cell }, colour) {
  const points = pointsOf(table, rows, (row) => row[column]);
  const cells = cell && pointsOf(table, rows, (row) => row[cell]).y;
  return { name, dash, colour, ...points, labels: cells?.map((id) => ((id ?? -1) < 0 ? "" : `(cell ${id})`)) };
}

export function histories() {
  const featured = chartGroup("stack");
  const others = chartGroup("grid small");
  const more = h("details", {}, h("summary", {}, "Its other measurements"), others.root);
  let last = null;
  more.ontoggle = () => last && show(...last);

  /** `bands` are shaded in every chart. */
  function show(table, rows, bands) {
    last = [table, rows, bands];
    const isKnown = (column) => rows.some((row) => ["number", "boolean"].includes(typeof row[column]));
    const columns = measuredIn(rows.at(-1)).filter(isKnown);
    const specs = FEATURED[table]
      .map((spec) => ({ ...spec, lines: spec.lines.filter(({ column }) => columns.includes(column)) }))
      .filter(({ lines }) => lines.length);
    const taken = [...FIXED, ...specs.flatMap(({ lines }) => lines.map(({ column }) => column))];
    const rest = columns
      .filter((column) => !taken.includes(column))
      .map((column) => {
        const described = describeColumn(table, column);
        return { ...described, lines: [line(column, described.title)] };
      });
    featured.draw(table, rows, bands, specs.length ? specs : rest);
    more.hidden = !specs.length || !rest.length;
    others.draw(table, rows, bands, more.open && !more.hidden ? rest : []);
  }
  return { featured: featured.root, more, show };
}
