// One table of the network's latest report, with a choice of its columns.
import { get, path, Problem } from "../api.js";
import { isSelectable, selecting, selection } from "../route.js";
import { network } from "../state.js";
import { h, keyed, note, setChildren, setText } from "../ui/dom.js";
import { table } from "../ui/table.js";
import { formatValue, seconds, titleOf } from "../words.js";

const FIRST_COLUMNS = 6;
/** Shown at first, where the network has them. So is the age of a real node's row. */
const USUAL = {
  ues: ["serving_cell", "rsrp_dbm", "sinr_db", "DRB.UEThpDl", "prbs", "demand_prbs"],
  cells: ["RRU.PrbTotDl", "RRC.ConnMean", "DRB.UEThpDl", "VR.VCpuUsageMean", "cpu_quota_pct", "on_air"],
  slices: ["cell", "slice", "RRC.ConnMean", "RRU.PrbUsedDl", "demand_prbs", "dropped_pct"],
};
const CELL_COLUMNS = ["serving_cell", "cell", "site", "node", "orchestrator"];

export function reportTable() {
  const rows = table("Measurements", { empty: "The report has no rows in this table." });
  const when = note();
  const boxes = h("div", { class: "choices" });
  const chooser = h("details", { hidden: "" }, h("summary", {}, "Choose columns"), boxes);
  const boxesFor = keyed((key) => {
    const [, name, isUsual] = JSON.parse(key);
    const box = h("input", { type: "checkbox", onchange: draw });
    box.checked = isUsual;
    return Object.assign(h("label", {}, box, ` ${titleOf(name)}`), { column: name });
  });
  let shown = { name: null, report: null };

  function draw() {
    const { name, report } = shown;
    const columns = report?.tables[name] ?? {};
    const declared = network().measurements[name] ?? {};
    const reported = Object.keys(declared).filter((column) => column in columns);
    const usual = [
      ...new Set([...["age_ms", ...(USUAL[name] ?? [])].filter((one) => reported.includes(one)), ...reported]),
    ];
    const labels = boxesFor(usual.map((column, index) => JSON.stringify([name, column, index < FIRST_COLUMNS])));
    setChildren(boxes, labels);
    chooser.hidden = reported.length <= FIRST_COLUMNS;
    const wanted = labels.filter((label) => label.firstChild.checked).map(({ column }) => column);
    const ids = columns.id ?? [];
    const idOf = (row) => ({ text: String(ids[row]), go: isSelectable(name) ? selecting(name, ids[row]) : undefined });
    const measured = wanted.map((column) => columnOf(name, column, declared[column], columns[column]));
    const current = selection()?.table === name ? selection().id : null;
    rows.show([{ title: "Id", phrase: idOf }, ...measured], [...ids.keys()], (row) => ids[row], current);
    rows.hidden = !report;
    const none = "There is no report. A network that is away, paused or in lockstep sends none.";
    setText(when, report ? `As reported at ${seconds(report.time_s)}. Choose an id for its history.` : none);
  }

  async function refresh(name) {
    const asked = network().name;
    const isGone = (error) => (error instanceof Problem && error.status === 404 ? null : Promise.reject(error));
    const report = network().connected ? await get(path`/api/networks/${asked}/report`).catch(isGone) : null;
    if (asked !== network().name) return;
    shown = { name, report };
    draw();
  }
  return { root: h("div", { class: "stack" }, when, chooser, rows), refresh };
}

function columnOf(table, column, { unit, description }, values) {
  function phrase(row) {
    const text = formatValue(table, column, values[row]);
    return CELL_COLUMNS.includes(column) && values[row] >= 0 ? { text, go: selecting("cells", values[row]) } : text;
  }
  const number = (row) => [values[row]].flat()[0];
  return { title: titleOf(column), unit, tip: `${description} On E2 it is ${column}.`.trim(), phrase, number };
}
