// The emulator's true KPIs, second by second, marked where something changed.
import { chart } from "../chart.js";
import { h, keyed, setChildren, setText } from "../dom.js";
import { hasTruth, kpiPoints, state } from "../state.js";

const HEADLINES = {
  outage_pct: ["Outage", "%"],
  goodput_mean_mbps: ["Mean goodput", "Mbit/s"],
  handover_attempts: ["Handovers", "a second"],
  radio_link_failures: ["Link failures", "a second"],
  handover_failures: ["Handover failures", "a second"],
  too_late_handovers: ["Handovers too late", "a second"],
  too_early_handovers: ["Handovers too early", "a second"],
  wrong_cell_handovers: ["Handovers to the wrong cell", "a second"],
  transport_latency_ms: ["Latency to controllers", "ms"],
  controllers: ["Controllers", ""],
  tx_power_mean_w: ["Mean power", "W"],
  pdr_pct: ["Packet delivery", "%"],
  cpu_over_pct: ["Spare CPU", "%"],
  cpu_violation_pct: ["CPU violations", "%"],
};

export function kpiCharts(className) {
  const root = h("div", { class: className });
  const chartsFor = keyed((name) => chart(...(HEADLINES[name] ?? [name, ""]), name));
  function show(names) {
    const figures = chartsFor(names);
    setChildren(root, figures);
    figures.forEach((figure, index) => figure.draw([{ points: kpiPoints(names[index]) }], state.marks));
  }
  return Object.assign(root, { show });
}

export function kpisView() {
  const [charts, changes] = [kpiCharts("grid"), h("p", { class: "faint" })];
  function update() {
    const marks = state.marks.slice(-6).map(({ time_s, label }) => `${label} at ${time_s.toFixed(0)} s`);
    setText(changes, marks.join(" · ") || "A line will mark where an xApp starts, stops or changes.");
    charts.show([...new Set([...Object.keys(HEADLINES), ...Object.keys(state.truth.kpis)])]);
  }
  return {
    root: h("section", { class: "card" }, h("h2", {}, "True KPIs of each simulated second"), changes, charts),
    update,
    isAvailable: hasTruth,
  };
}
