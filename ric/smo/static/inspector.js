// The selected UE, cell or other row: its measurements over time, and the controls that touched it.
import { call } from "./api.js";
import { chart } from "./chart.js";
import { format, h, keyed, outcomeLine, setChildren, setText } from "./dom.js";
import { entryList } from "./entries.js";
import { audit, hasTruth, history, mark, network, state } from "./state.js";
import { CLASSES } from "./values.js";

const ENTITIES = new Map([
  ["ues", "ue"],
  ["cells", "cell"],
]);
const NOUNS = new Map([
  ["ues", "UE"],
  ["cells", "Cell"],
]);
const ENTRIES_PER_CONTROL = 3;
// These never change, so they get no chart beside the configuration.
const FIXED = ["node", "frequency_ghz", "x_m", "y_m", "height_m", "azimuth_deg", "energy_class"];

export function inspector() {
  const [title, facts, outcome] = [h("h2"), h("p"), outcomeLine()];
  const [charts, entries] = [h("div", { class: "grid small" }), entryList("Controls that touched it")];
  const setup = h("p", { class: "faint", "aria-label": "Configuration" });
  const toggle = h("button", { onclick: outcome.run(toggleCell) });
  const close = h("button", { onclick: () => (state.selected = null) }, "Close");
  const controls = h("details", { open: "" }, h("summary", {}, "The latest controls of each kind"), entries);
  const root = h(
    "aside",
    { class: "card" },
    h("div", { class: "row" }, title, toggle, close),
    outcome,
    facts,
    setup,
    controls,
    charts,
  );
  const chartsFor = keyed((key) => {
    const [, table, name] = JSON.parse(key);
    const { unit, description } = network().measurements[table][name];
    const isVector = Array.isArray(state.report.tables[table][name][0]);
    return chart(isVector ? `${name}[0]` : name, unit, description);
  });
  let fetchedFor = null;

  const trueCell = () =>
    hasTruth() && state.selected.table === "cells" ? state.truth.cells.get(state.selected.id) : null;

  async function toggleCell() {
    const { id, failed } = trueCell();
    await call("POST", "/api/lab/events", { event: failed ? "cell_returns" : "cell_fails", cell: id });
    mark(`cell ${id} ${failed ? "back" : "down"}`);
  }

  function update() {
    root.hidden = !state.selected;
    if (!state.selected) return;
    const [{ table, id }, cell] = [state.selected, trueCell()];
    if (fetchedFor !== state.selected) entries.show([]);
    setText(title, `${NOUNS.get(table) ?? table} ${id}`);
    toggle.hidden = !cell;
    setText(toggle, cell?.failed ? "Bring it back" : "Take it down");
    setText(facts, hasTruth() ? describe(table, id) : "");
    setup.hidden = cell?.node === undefined; // A replay does not know the configuration.
    if (!setup.hidden) setText(setup, configuration(cell));
    const declared = network()?.measurements[table] ?? {};
    const reported = Object.keys(declared).filter((name) => name in (state.report?.tables[table] ?? {}));
    const names = setup.hidden ? reported : reported.filter((name) => !FIXED.includes(name));
    const [past, figures] = [
      history(table, id),
      chartsFor(names.map((name) => JSON.stringify([network().name, table, name]))),
    ];
    setChildren(charts, figures);
    figures.forEach((figure, index) =>
      figure.draw([{ points: past.map(([time, value]) => [time, value(names[index])]) }]),
    );
  }

  async function fetchMore() {
    const selected = state.selected;
    const entity = ENTITIES.get(selected?.table);
    const kinds = Object.entries(network()?.controls ?? {}).filter(([, { identifies }]) => identifies.includes(entity));
    const found = await Promise.all(
      kinds.map(([control]) => audit({ control, [entity]: selected.id, limit: ENTRIES_PER_CONTROL })),
    );
    controls.hidden = !entity;
    entries.show(found.flat());
    fetchedFor = selected;
  }
  return { root, update, fetchMore };
}

function configuration(cell) {
  const antenna =
    cell.azimuth_deg === null
      ? "omnidirectional"
      : `azimuth ${format(cell.azimuth_deg)}°, tilt ${format(cell.tilt_deg)}°`;
  return [
    `${CLASSES[cell.energy_class]} cell of node ${cell.node}`,
    `${cell.frequency_ghz} GHz, ${cell.prbs} PRBs`,
    `${format(cell.power_dbm)} dBm`,
    antenna,
    ...(cell.height_m === null ? [] : [`${format(cell.height_m)} m high`]),
  ].join(" · ");
}

function condition({ on_air, failed, load_pct }) {
  if (failed) return "It is down.";
  if (!on_air) return "It is asleep.";
  return load_pct === null ? "" : `Its load is ${Math.round(load_pct)}%.`;
}

function describe(table, id) {
  const { ues, cells } = state.truth;
  if (table === "cells")
    return cells.has(id)
      ? `It serves ${[...ues.values()].filter(({ cell }) => cell === id).length} UEs. ${condition(cells.get(id))}`
      : "There is no such cell.";
  if (table !== "ues") return "";
  if (!ues.has(id)) return "No such UE is in the network now.";
  const { x_m, y_m, cell, outage, indoors } = ues.get(id);
  const where =
    x_m === null ? "" : ` At ${x_m.toFixed(0)} m east and ${y_m.toFixed(0)} m north${indoors ? ", indoors" : ""}.`;
  return `${cell === -1 ? "It has no link" : `Cell ${cell} serves it`}${outage ? ", and it is in outage" : ""}.${where}`;
}
