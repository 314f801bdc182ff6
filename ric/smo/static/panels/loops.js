// A card for each control loop: what it does, which xApps run it, what it last did, and how well it works.
import { kpiCharts } from "../charts/kpis.js";
import { controlFeed, untilZoomEnds } from "../history.js";
import { stateOf, TAKEN, xappLink } from "../phrases.js";
import { selecting } from "../route.js";
import { hasKpis, network, state } from "../state.js";
import { card, h, joined, keyed, note, reachedFor, row, setChildren, setPhrase } from "../ui/dom.js";
import { seconds } from "../words.js";
import { headOf, reportLink } from "./controls.js";

const RECENT = 30; // The senders of so many controls count as running a loop.

/** Each list of `controls` gets one line, with the latest of them. */
const LOOPS = [
  {
    title: "Handover",
    does: "Keeps each moving UE on a cell that serves it well.",
    idle: "No xApp has steered a UE in this run. Any handovers are the network's own.",
    controls: [["Handover", "CellOffset", "HandoverParameters"]],
    kpis: ["handover_attempts", "radio_link_failures"],
  },
  {
    title: "Placement and power",
    does: "Puts controllers near their UEs, and gives each UE only the power that it needs.",
    idle: "No xApp has moved a controller or set a UE's power in this run.",
    controls: [["ControllerSite"], ["TxPower"]],
    kpis: ["transport_latency_ms", "tx_power_mean_w"],
  },
  {
    title: "CPU",
    does: "Forecasts each base station's need of CPU, and gives it just enough.",
    idle: "No xApp has set a CPU quota in this run.",
    controls: [["CpuQuota"]],
    kpis: ["cpu_over_pct", "cpu_violation_pct"],
  },
];
const OTHERS = { title: "Other controls", does: "What else xApps have asked of this network.", kpis: [] };
const ALL = {
  title: "Controls",
  does: "What xApps have asked of this network.",
  idle: "No xApp has sent a control in this run.",
  kpis: [],
};
const DEPLOY = { text: "Deploy one", go: { view: "xApps", ...selecting() } };

/** The loops whose controls the network takes, and last one for all its other controls. */
function loopsOf(declared) {
  const named = LOOPS.flatMap(({ controls }) => controls.flat());
  const loops = [...LOOPS, { ...OTHERS, controls: [declared.filter((control) => !named.includes(control))] }];
  const taken = (kinds) => kinds.filter((control) => declared.includes(control));
  const found = loops
    .map((loop) => ({ ...loop, controls: loop.controls.map(taken).filter((kinds) => kinds.length) }))
    .filter(({ controls }) => controls.length);
  const isOnlyOthers = found.every(({ title }) => title === OTHERS.title);
  return isOnlyOthers ? [{ ...ALL, controls: found[0]?.controls ?? [] }] : found;
}

export function loopCards() {
  const root = h("div", { class: "loops" });
  const cardsFor = keyed(
    (key) => loopCard(JSON.parse(key)),
    (one) => one.remove(),
  );

  /** `kpis` has the rows of that table. */
  async function refresh(kpis) {
    const declared = Object.keys(network().controls);
    // One that is away has declared nothing, and history may still have its controls.
    const loops = network().connected || declared.length ? loopsOf(declared) : LOOPS;
    const cards = cardsFor(loops.map((loop) => JSON.stringify(loop)));
    const roots = cards.map((one) => one.root);
    setChildren(root, roots);
    await Promise.all(cards.map((one) => one.refresh(kpis)));
  }
  return { root, refresh };
}

function loopCard({ title, does, idle, controls, kpis: keys }) {
  const xapps = h("span", { class: "runners" });
  const latest = h("div", { class: "latest", "aria-label": "What it last did" }, note("Loading…"));
  const charts = kpiCharts({ isCompact: true });
  const root = card(row(h("h2", { class: "grow" }, title), xapps), note(does), latest, charts.root);
  root.setAttribute("aria-label", title);
  root.hidden = !idle;
  const feeds = controls.map(() => controlFeed(RECENT));
  const linesFor = keyed(() => h("p"));
  const isReachedFor = reachedFor(latest);

  async function refresh(kpis) {
    charts.draw(kpis, hasKpis() ? keys : []);
    const filters = controls.map((control) => ({ control, ...untilZoomEnds() }));
    const sent = await Promise.all(feeds.map((feed, index) => feed.refresh(filters[index])));
    const senders = state.xapps.filter(({ name }) => sent.flat().some(({ xapp }) => xapp === name));
    const runners = senders.map((xapp) => [xappLink(xapp.name), " ", stateOf(xapp)]);
    setPhrase(xapps, joined(runners, " "));
    const entries = sent.filter((rows) => rows.length).map(lastDeed);
    root.hidden = !idle && !entries.length;
    if (!isReachedFor()) showLatest(entries);
  }

  function showLatest(entries) {
    const phrases = entries.length ? entries.map(deedOf) : [[`${idle} `, DEPLOY]];
    const lines = linesFor(phrases.map((_, index) => index));
    lines.forEach((line, index) => setPhrase(line, phrases[index]));
    setChildren(latest, lines);
  }
  return { root, refresh, remove: () => charts.draw([], []) };
}

function deedOf(entry) {
  const when = { text: seconds(entry.time_s), style: "when" };
  return [when, headOf(entry), " ", { ...reportLink(entry), text: "Why" }];
}

/** A control that failed or was in shadow did nothing, so it counts only if there is no other. */
const lastDeed = (rows) => rows.findLast(({ outcome }) => TAKEN.includes(outcome)) ?? rows.at(-1);
