// Whatever the network declares and reports, which needs no Lab.
import { dropdown, h, setText, table } from "../dom.js";
import { entryList } from "../entries.js";
import { inspector } from "../inspector.js";
import { audit, network, state } from "../state.js";
import { formatValue } from "../values.js";

const MOST_ROWS = 100;

export function tablesView() {
  const [choice, note, details] = [dropdown("Table"), h("p", { class: "faint" }), inspector()];
  const rows = table("Measurements", (id) => (state.selected = { table: choice.value, id }));
  const [controls, latest] = [table("Controls"), entryList("Latest controls")];
  rows.className = "wide";
  const heading = h("div", { class: "row" }, choice, h("h2", {}, "The latest report"));
  const side = h(
    "aside",
    { class: "card" },
    h("h2", {}, "What it accepts"),
    controls,
    h("h2", {}, "The latest of each"),
    latest,
  );

  function update() {
    const { measurements, controls: declared } = network();
    choice.offer(Object.keys(measurements).sort());
    const columns = state.report?.tables[choice.value] ?? {};
    const [ids, described] = [
      columns.id ?? [],
      Object.entries(measurements[choice.value] ?? {}).filter(([name]) => name in columns),
    ];
    const headings = described.map(([name, { unit }]) => (unit ? `${name}, ${unit}` : name));
    const valuesOf = (row) => described.map(([name]) => formatValue(choice.value, name, columns[name][row]));
    rows.show(
      ["id", ...headings],
      ids.slice(0, MOST_ROWS).map((id, row) => [id, ...valuesOf(row)]),
    );
    const count = `${ids.length > MOST_ROWS ? `The first ${MOST_ROWS} of ` : ""}${ids.length} rows. Choose an id for its charts. A vector shows its first elements.`;
    setText(note, state.report ? count : "Waiting for a report. A network that is paused or in lockstep sends none.");
    controls.show(
      ["Control", "Meaning"],
      Object.entries(declared).map(([name, { description }]) => [name, description]),
    );
    side.hidden = Boolean(state.selected);
    details.update();
  }

  async function fetchMore() {
    if (state.selected) return details.fetchMore();
    latest.show(
      (await Promise.all(Object.keys(network()?.controls ?? {}).map((control) => audit({ control, limit: 2 })))).flat(),
    );
  }
  return {
    root: h("div", { class: "split" }, h("section", { class: "card" }, heading, note, rows), side, details.root),
    update,
    fetchMore,
    isAvailable: () => Boolean(network()),
  };
}
