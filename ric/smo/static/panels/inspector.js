// The selected UE, cell or slice: how it is now, its history, and the controls that touched it.
import { timeBar } from "../charts/timebar.js";
import { FAINT } from "../colours.js";
import { controlFeed, spellsOf, stretchFeed, untilZoomEnds } from "../history.js";
import { cellLink, DOWN, someOf, ueLink } from "../phrases.js";
import { choose, selecting, selection } from "../route.js";
import { hasTruth, loops, network, run, state } from "../state.js";
import { button, card, h, menu, note, row, setPhrase, setText } from "../ui/dom.js";
import { feedback } from "../ui/feedback.js";
import { CLASSES, counted, format, titleOf } from "../words.js";
import { controlList } from "./controls.js";
import { happen } from "./faults.js";
import { histories } from "./histories.js";
import { outageBands, whyPanel } from "./why.js";

export const NOUNS = { ues: "UE", cells: "Cell", slices: "Slice row" };
const ENTITIES = { ues: "ue", cells: "cell" };
const MOST_CONTROLS = 100;
const MOST_UES_NAMED = 6;

export const offAirBands = (rows) =>
  spellsOf(rows, ({ on_air }) => on_air === false || on_air === 0).map(({ from_s, to_s }) => ({
    from_s,
    to_s,
    colour: FAINT,
  }));

export function inspector() {
  const title = h("h2", { class: "grow", tabindex: -1 });
  const facts = h("p");
  const setup = h("p", { class: "faint", "aria-label": "Configuration" });
  const outcome = feedback();
  const toggle = button("", () => outcome.attempt(toggleCell));
  const close = button("Close", () => choose(selecting()));
  const bar = timeBar();
  const why = whyPanel();
  const charts = histories();
  const nothing = note("History has no report of it in this stretch of time.");
  const kinds = menu("Kind of control", () => {
    entries.clear();
    loops.view.hurry();
  });
  const entries = controlList("Controls that touched it", { pageSize: 5 });
  const controls = h(
    "div",
    { class: "stack" },
    row(h("h3", { class: "grow" }, "Controls that touched it"), kinds),
    entries,
  );
  const past = h("div", { class: "stack" }, why.root, nothing, charts.featured, why.outageList, controls, charts.more);
  const root = card(row(title, toggle, close), outcome, facts, setup, bar.root, past);
  root.classList.add("side", "inspector");
  root.setAttribute("aria-label", "Inspector");
  const feeds = { ues: stretchFeed("ues"), cells: stretchFeed("cells"), slices: stretchFeed("slices") };
  const touched = controlFeed(MOST_CONTROLS);
  let shownFor = null;

  const subject = () => JSON.stringify([network().name, run()?.run, selection()]);
  const trueCell = () => (hasTruth() && selection().table === "cells" ? state.truth.cells.get(selection().id) : null);

  async function toggleCell() {
    const { id, failed } = trueCell();
    await happen({ event: failed ? "cell_returns" : "cell_fails", cell: id });
  }

  function update() {
    const { table, id } = selection();
    const cell = trueCell();
    const name = `${NOUNS[table]} ${id}`;
    if (title.textContent !== name) {
      outcome.clear();
      setText(title, name);
      setPhrase(facts, []);
      root.scrollTop = 0;
      title.focus();
    }
    past.hidden = shownFor !== subject();
    toggle.hidden = !cell;
    setText(toggle, cell?.failed ? "Bring it back" : "Take it down");
    if (table !== "slices") setPhrase(facts, hasTruth() ? presentOf(table, id) : []);
    setup.hidden = cell?.node === undefined; // A replay does not know the configuration.
    if (!setup.hidden) setText(setup, configurationOf(cell));
    const declared = Object.entries(network().controls).filter(([, { identifies }]) =>
      identifies.includes(ENTITIES[table]),
    );
    kinds.offer([["", "All kinds"], ...declared.map(([control]) => [control, titleOf(control)])]);
    kinds.hidden = declared.length < 2;
    bar.update();
  }

  async function refresh() {
    const asked = subject();
    const { table, id } = selection();
    const entity = ENTITIES[table];
    const filter = { [entity]: id, control: kinds.value || null, ...untilZoomEnds() };
    const [rows, sent] = await Promise.all([feeds[table].refresh({ id }), entity ? touched.refresh(filter) : []]);
    if (asked !== subject()) return;
    why.root.hidden = table !== "ues";
    why.show(table === "ues" ? rows : []);
    if (table === "slices") setPhrase(facts, sliceOf(rows.at(-1)));
    nothing.hidden = rows.length > 0;
    charts.show(table, rows, table === "ues" ? outageBands(rows) : offAirBands(rows));
    controls.hidden = !entity;
    if (shownFor !== asked) entries.clear();
    entries.show(sent);
    shownFor = asked;
    past.hidden = false;
  }
  return { root, update, refresh, leave: () => setText(title, "") };
}

function configurationOf(cell) {
  const isOmnidirectional = cell.azimuth_deg === null;
  return [
    `A ${CLASSES[cell.energy_class]} cell of node ${cell.node}`,
    `${format(cell.frequency_ghz)} GHz, ${cell.prbs} PRBs`,
    `${format(cell.power_dbm)} dBm`,
    isOmnidirectional ? "omnidirectional" : `azimuth ${format(cell.azimuth_deg)}°, tilt ${format(cell.tilt_deg)}°`,
    ...(cell.height_m === null ? [] : [`${format(cell.height_m)} m high`]),
  ].join(" · ");
}

function presentOf(table, id) {
  const { ues, cells } = state.truth;
  if (table === "cells") return cells.has(id) ? cellNow(cells.get(id)) : "There is no such cell.";
  return ues.has(id) ? ueNow(ues.get(id)) : "No such UE is in the network now.";
}

const sliceOf = ({ slice, cell } = {}) => (cell === undefined ? [] : [`Slice ${slice} in `, cellLink(cell), "."]);

function cellNow({ id, on_air, failed, load_pct }) {
  if (failed) return [DOWN, " It has failed, and is off the air."];
  if (!on_air) return [{ text: "asleep", style: "chip" }, " It is off the air, to save energy."];
  const served = [...state.truth.ues.values()].filter(({ cell }) => cell === id);
  const load = load_pct === null ? "" : `, at a load of ${Math.round(load_pct)}%`;
  const named = someOf(served, MOST_UES_NAMED, (ue) => ueLink(ue.id, String(ue.id)));
  return [`It serves ${counted(served.length, "UE")} now${load}`, served.length ? [": ", named] : [], "."];
}

function ueNow({ x_m, y_m, cell, outage, outage_cause, indoors }) {
  const link = cell === -1 ? ["It has no link now"] : [cellLink(cell, `Cell ${cell}`), " serves it now"];
  const where =
    x_m === null ? "" : `, ${x_m.toFixed(0)} m east and ${y_m.toFixed(0)} m north${indoors ? ", indoors" : ""}`;
  const cause = state.outageCauses[outage_cause - 1];
  const chip = { text: cause ? `in outage: ${cause.title}` : "in outage", style: "chip bad", tip: cause?.sentence };
  return [link, `${where}. `, outage ? chip : []];
}
