// Charts of the emulator's true KPIs, and what each means.
import { SERIES } from "../colours.js";
import { isThinned, pointsOf } from "../history.js";
import { state } from "../state.js";
import { moment } from "../timeline.js";
import { h, keyed, setChildren } from "../ui/dom.js";
import { titleOf, unitOf, withUnit } from "../words.js";
import { chart, valueAt } from "./chart.js";
import { outageBars } from "./outage.js";

const EACH_SECOND = "a second";

/** By group and key: a title, a meaning, and a unit where the key does not end in it. */
export const KPI_GROUPS = {
  Service: {
    outage_pct: ["Outage", "The share of time in which UEs got less than they need, by its cause."],
    goodput_mean_mbps: ["Mean goodput", "The data that arrives intact, for a UE that has something to receive."],
    goodput_p05_mbps: ["Goodput of the worst 5%", "The fifth percentile of the same."],
    qos_satisfaction_pct: ["Satisfied UEs", "Those that were in outage for at most 5% of the second."],
    degradation_ms: ["Length of an outage", "The mean of those in that second, if there were any."],
    fairness: ["Fairness", "Jain's index of the UEs' goodputs: 1 if all get the same."],
  },
  Handover: {
    handover_attempts: ["Handovers", "Moves of a UE to another cell that began.", EACH_SECOND],
    radio_link_failures: ["Link failures", "UEs that lost their link, and had to connect anew.", EACH_SECOND],
    handover_success_pct: ["Handovers that succeeded", "Of those that ended."],
    interruption_pct: ["Interruption", "The share of time with no link: in a handover, or after a failure."],
    ping_pongs: ["Ping-pongs", "Handovers straight back to the cell that the UE had just left.", EACH_SECOND],
    ping_pong_pct: ["Share of ping-pongs", "Of the handovers that ended."],
    handover_failures: ["Handover failures", "Those too late, too early or to the wrong cell.", EACH_SECOND],
    too_late_handovers: ["Handovers too late", "The link failed before the UE was moved.", EACH_SECOND],
    too_early_handovers: ["Handovers too early", "The new link failed, and the UE went back.", EACH_SECOND],
    wrong_cell_handovers: ["Handovers to the wrong cell", "It failed, and the UE went to a third cell.", EACH_SECOND],
    admission_failure_pct: ["Handovers not admitted", "The target had no room for the UE."],
    rsrp_gain_db: ["Gain of a handover", "How much stronger the new cell's signal was."],
  },
  "Placement and power": {
    transport_latency_ms: ["Latency to controllers", "One way, from a UE's node to its controller, on average."],
    controllers: ["Controllers", "The nodes that host one."],
    controller_moves: ["Controller moves", "Nodes that began to host one.", EACH_SECOND],
    tx_power_mean_w: ["Mean power", "The transmit power that is set for a UE's data."],
    pdr_pct: ["Packet delivery", "The share of packets that arrive."],
  },
  CPU: {
    cpu_need_pct: ["CPU need", "What a base station needs, as a share of a full quota."],
    cpu_over_pct: ["Spare CPU", "Quota that was given and not needed, as a share of a full one."],
    cpu_under_pct: ["Missing CPU", "Need above the quota, as a share of a full one."],
    cpu_violation_pct: ["CPU shortages", "The share of time in which a base station needed more than its quota."],
  },
  "Radio resources and energy": {
    prb_satisfaction_pct: ["PRBs given", "Physical resource blocks, the units of radio capacity, of those wanted."],
    load_balance: ["Load balance", "Jain's index of the cells' loads: 1 if all carry the same."],
    energy_j: ["Power drawn", "By all cells together.", "W"],
    energy_j_per_mbit: ["Energy for each megabit", "Of all cells, over the data that they delivered.", "J/Mbit"],
  },
};

const KPIS = new Map(Object.values(KPI_GROUPS).flatMap(Object.entries));
const BOOKKEEPING = ["time_s", "from_s", "number"];

/** Those in a row that have no chart in any group. */
export function otherKpis(row = {}) {
  const causes = state.outageCauses.map(({ kpi }) => kpi);
  return Object.keys(row).filter((key) => !KPIS.has(key) && !causes.includes(key) && !BOOKKEEPING.includes(key));
}

export function describeKpi(key) {
  const [title = titleOf(key), about = "", unit = unitOf(key)] = KPIS.get(key) ?? [];
  return { title, about, unit };
}

/** `draw` takes rows of the table `kpis`, and the keys to chart. */
export function kpiCharts({ isCompact = false } = {}) {
  const root = h("div", { class: isCompact ? "grid small" : "grid" });
  const chartsFor = keyed(
    (key) => chart({ ...describeKpi(key), isCompact }),
    (one) => one.remove(),
  );

  function draw(rows, keys) {
    const charts = chartsFor(keys);
    const roots = charts.map((one) => one.root);
    setChildren(root, roots);
    charts.forEach((one, index) => one.draw({ table: "kpis", ...contentOf(rows, keys[index]) }));
    roots[keys.indexOf("outage_pct")]?.classList.add("whole");
  }
  return { root, draw };
}

function contentOf(rows, key) {
  const { title, unit } = describeKpi(key);
  const line = { name: title, colour: SERIES[0], ...pointsOf("kpis", rows, (row) => row[key]) };
  if (key !== "outage_pct" || !state.outageCauses.some(({ kpi }) => kpi in (rows[0] ?? {}))) return { series: [line] };
  return {
    series: outageBars(rows, (row, { kpi }) => row[kpi]),
    isStacked: !isThinned(rows), // The peaks of different seconds do not add up.
    headline: withUnit(valueAt(line, moment()), unit),
    empty: rows.length ? "No outage in this stretch" : undefined,
  };
}
