// A list of controls: who sent each, why, and how it ended.
import { h, keyed, setChildren } from "./dom.js";
import { formatValue } from "./values.js";

export function entryList(label) {
  const root = h("ul", { class: "entries", "aria-label": label });
  const items = keyed((text) => item(JSON.parse(text)));
  const show = (entries) =>
    setChildren(root, items(entries.toSorted((a, b) => b.ended_s - a.ended_s).map((entry) => JSON.stringify(entry))));
  return Object.assign(root, { show });
}

function item({ ended_s, xapp, control, values, outcome, detail, reason }) {
  const columns = Object.entries(values).map(([name, value]) => `${name} ${formatValue(control, name, value)}`);
  const result = h("b", { class: outcome === "applied" ? "" : "bad" }, outcome.replaceAll("_", " "));
  const why = h(
    "p",
    { class: "faint" },
    `${ended_s.toFixed(1)} s, by ${xapp}`,
    ...[reason, detail].filter(Boolean).map((text) => ` · ${text}`),
  );
  return h("li", {}, `${control} ${columns.join(", ")}: `, result, why);
}
