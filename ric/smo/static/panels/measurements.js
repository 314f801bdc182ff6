// The measurements of a row of history, in words.
import { network } from "../state.js";
import { h, setPhrase } from "../ui/dom.js";
import { formatValue, titleOf, unitOf } from "../words.js";

const BOOKKEEPING = ["time_s", "number", "id", "period_s", "outage_pct", "outage_cause"];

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
    return h("div", {}, name, h("dd", {}, formatValue(table, column, row[column], unit)));
  });
  return h("dl", { class: "facts" }, ...facts);
}
