// The measurements of a row of history, in words.
import { network } from "../state.js";
import { h, setPhrase } from "../ui/dom.js";
import { formatValue, titleOf, unitOf, withUnit } from "../words.js";

const BOOKKEEPING = ["time_s", "number", "id", "period_s", "outage_pct", "outage_cause"];
/** Each is a cell's row of a matrix, which has an element for every cell and is mostly zeros. */
const BY_CELL = ["offset_db", "too_late_handovers", "too_early_handovers", "wrong_cell_handovers", "ping_pongs"];

export const measuredIn = (row = {}) => Object.keys(row).filter((column) => !BOOKKEEPING.includes(column));

/** As the network declares it. */
export function describeColumn(table, column) {
  const declared = Object.entries(network().measurements[table] ?? {});
  const [name, own] = declared.find(([name, one]) => (one.column ?? name) === column) ?? [];
  const unit = unitOf(column) || (name === column ? own.unit : "");
  return { title: titleOf(column), about: own?.description ?? "", unit };
}

export function factList(table, row) {
  const facts = measuredIn(row).map((column) => {
    const { title, about, unit } = describeColumn(table, column);
    const name = setPhrase(h("dt"), { text: title, tip: about });
    return h("div", {}, name, h("dd", {}, valueOf(table, column, row[column], unit)));
  });
  return h("dl", { class: "facts" }, ...facts);
}

function valueOf(table, column, value, unit) {
  const { cells } = network();
  if (!BY_CELL.includes(column) || value?.length !== cells.length) return formatValue(table, column, value, unit);
  const entries = cells.flatMap((id, index) => (value[index] ? [`${withUnit(value[index], unit)} to ${id}`] : []));
  return entries.join(", ") || "0 to every cell";
}
