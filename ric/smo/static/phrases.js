// Phrases that several views use, in which each UE, cell and xApp leads to itself. See `setPhrase`.
import { selecting } from "./route.js";
import { hasTruth, state } from "./state.js";
import { goingTo } from "./timeline.js";
import { joined } from "./ui/dom.js";
import { format, formatValue, seconds, titleOf, unitOf, withUnit, wordsOf } from "./words.js";

export const ueLink = (id, text = `UE ${id}`) => ({ text, go: selecting("ues", id) });
export const cellLink = (id, text = `cell ${id}`) => ({ text, go: selecting("cells", id) });
export const xappLink = (name) => ({ text: name, go: { view: "xApps", xapp: name, ...selecting() } });
export const momentLink = (time_s, more = {}) => ({ text: seconds(time_s), go: { ...more, ...goingTo(time_s) } });

/** The first few of a list, and how many more there are. */
export function someOf(items, most, phraseOf) {
  const more = items.length > most ? ` and ${items.length - most} more` : "";
  return [joined(items.slice(0, most).map(phraseOf), ", "), more];
}

export const DOWN = { text: "down", style: "chip bad" };
const MOST_CELLS_NAMED = 8;

/** A phrase that names the cells which have failed, or is empty. */
export function failedCells() {
  const failed = hasTruth() ? [...state.truth.cells.values()].filter((cell) => cell.failed) : [];
  return failed.length ? ["Down now: ", someOf(failed, MOST_CELLS_NAMED, ({ id }) => cellLink(id)), "."] : [];
}

const STATES = {
  running: ["good", "It is connected to the RIC, and has started."],
  attached: ["good", "It is connected, and someone other than the SMO started it."],
  pending: ["warn", "It waits for something, such as its image, before it can start."],
  starting: ["warn", "It has been started, and is not yet ready, or it has lost the broker and waits for it."],
  upgrading: ["warn", "A new version is on trial in shadow, and the old one still acts."],
  "backing-off": ["bad", "It has ended, and the SMO waits a moment before it starts it again."],
  "crash-loop": ["bad", "It keeps ending soon after it starts. The SMO goes on trying, ever more slowly."],
  refused: ["bad", "No network offers the measurements that it asks for."],
  stopping: ["", "It has been asked to stop."],
  stopped: ["", "It keeps its settings and its data, and can be started again."],
};
const SHADOW = "In shadow, an xApp gets its reports, and its controls are recorded but not applied.";

export function stateOf({ state, shadow }) {
  const [tone, tip] = STATES[state] ?? [""];
  const chip = { text: state.replace("-", " "), style: `chip ${tone}`, tip };
  return shadow ? [chip, " ", { text: "in shadow", style: "chip", tip: SHADOW }] : [chip];
}

/** The outcomes of a control that the network took. */
export const TAKEN = ["applied", "acknowledged"];

const OUTCOMES = {
  applied: ["good", "The network made the change."],
  acknowledged: ["", "The network accepted the request, and does not say whether the change was made."],
  shadow: ["", SHADOW],
  conflict: ["warn", "Another xApp, of no lower priority, holds the same target."],
  unknown: ["warn", "The network or the broker was lost first, so the change may or may not have been made."],
};

export function outcomeOf({ outcome }) {
  const [tone, tip] = OUTCOMES[outcome] ?? ["bad"];
  const text = outcome === "shadow" ? "in shadow, not applied" : wordsOf(outcome);
  return { text, style: `chip ${tone}`, tip };
}

const REQUESTS = new Map(
  Object.entries({
    Handover: ({ ue, cell, from_cell }) => {
      const source = (from_cell ?? -1) < 0 ? [] : [" from ", cellLink(from_cell)];
      return ["Hand ", ueLink(ue), source, " to ", cellLink(cell)];
    },
    TxPower: ({ ue, values }) => ["Set the power of ", ueLink(ue), ` to ${withUnit(values.power_w, "W")}`],
    ControllerSite: ({ values: { cell, site } }) => [
      ["Move the controller of ", cellLink(cell, `node ${cell}`)],
      [" to ", site === cell ? "that node itself" : cellLink(site, `node ${site}`)],
    ],
    CpuQuota: ({ cell, values }) => ["Set the CPU quota of ", cellLink(cell), ` to ${format(values.quota_pct)}%`],
  }),
);

/** What a row of the table `controls` asked for. */
export function requestOf(entry) {
  const namesItsTarget = (entry.ue ?? entry.cell ?? null) !== null;
  if (namesItsTarget && REQUESTS.has(entry.control)) return REQUESTS.get(entry.control)(entry);
  const cells = [entry.cell, entry.other_cell];
  const values = Object.entries(entry.values).map(([key, value]) => {
    if (key === "ue" && value !== null) return ueLink(value);
    if (value === null || value !== cells[0]) {
      return `${wordsOf(key)} ${formatValue(entry.control, key, value, unitOf(key))}`;
    }
    cells.shift();
    return cellLink(value, `${wordsOf(key)} ${value}`);
  });
  return [`${titleOf(entry.control)}: `, joined(values, ", ")];
}

/** An event's sentence, and links to what it names. */
export function eventOf({ text, values }) {
  const links = [];
  if (Number.isInteger(values.cell)) links.push(cellLink(values.cell, "See the cell"));
  if (state.xapps.some(({ name }) => name === values.xapp))
    links.push({ ...xappLink(values.xapp), text: "See the xApp" });
  const stop = /[.!?]$/.test(text) ? "" : "."; // It may end in an xApp's own error.
  return [text, stop, links.map((link) => [" ", link])];
}
