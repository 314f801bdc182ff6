// What holds now, kept fresh from the API. The past is in history.js.
import { get, path, repeat } from "./api.js";
import { chosen, chosenNumber } from "./route.js";

export const TRUTH_MS = 200;
const SMO_MS = 500;
const FIRST_KPIS_S = 2;
const MOST_EVENTS = 2000;

/** What is known of the chosen network. It is forgotten whenever the user chooses another, or another run. */
const unknownNetwork = () => ({
  world: null,
  truth: null, // With `ues` and `cells` as Maps of rows by id, and `at`, the page's time of its arrival.
  truthBefore: null,
  events: [], // Of the run that is shown, oldest first.
});

export const state = {
  about: null,
  outageCauses: [],
  networks: [], // As each last declared itself, with `connected`, and the `runs` that history has of it.
  xapps: [],
  spell: 0, // Of unbroken contact with the SMO. One that was killed may give the numbers of its last rows to others.
  ...unknownNetwork(),
};

export function network() {
  const named = state.networks.find(({ name }) => name === chosen("network"));
  const connected = state.networks.filter(({ connected }) => connected);
  const last = state.networks.find(({ name }) => name === shown.name);
  return named ?? last ?? connected.find(({ lab }) => lab) ?? connected[0] ?? state.networks[0];
}

export const liveRun = () => network()?.runs.at(-1);

/** The run that charts and lists show. */
export const run = () => network()?.runs.find(({ run }) => run === chosenNumber("run")) ?? liveRun();

export const hasTruth = () => Boolean(state.truth) && state.truth.network === network()?.name;

/** Whether the run has true KPIs, or may get them when its first second ends. A replay has a Lab, and none. */
export function hasKpis() {
  if (run()?.tables.kpis) return true;
  return hasTruth() && (Object.keys(state.truth.kpis).length > 0 || state.truth.time_s < FIRST_KPIS_S);
}

/** The network's clock. */
export function now() {
  if (hasTruth()) return state.truth.time_s;
  return network()?.connected ? network().time_s : (liveRun()?.to_s ?? 0);
}

/** For the Lab's routes. */
export const labPath = (end) => `/api/lab/${end}` + path`?network=${network().name}`;

export function rowsOf(columns = {}) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

const shown = { name: null, liveRun: null, run: null };

/** Drops what belongs to another network or run than the chosen one. */
export function forgetOthers() {
  const wanted = { name: network()?.name, liveRun: liveRun()?.run, run: run()?.run };
  if (wanted.name !== shown.name) Object.assign(state, unknownNetwork());
  if (wanted.liveRun !== shown.liveRun) worldIsStale = true;
  if (wanted.run !== shown.run) state.events = [];
  Object.assign(shown, wanted);
}

function startSpell() {
  state.spell += 1;
  state.events = [];
}

async function followSmo() {
  if (!state.about || loops.smo.failure) {
    [state.outageCauses, state.about] = await Promise.all([get("/api/outage-causes"), get("/api/about")]);
    startSpell();
  }
  const [connected, runs, xapps] = await Promise.all([get("/api/networks"), get("/api/history"), get("/api/xapps")]);
  const names = new Set([...connected, ...runs.map(({ network }) => ({ name: network }))].map(({ name }) => name));
  state.networks = [...names].sort().map((name) => {
    const declared = connected.find((one) => one.name === name);
    const before = state.networks.find((one) => one.name === name);
    const own = runs.filter(({ network }) => network === name);
    const hadLab = state.about.lab && Boolean(own.at(-1)?.tables.kpis);
    const undeclared = { name, lab: hadLab, cells: [], measurements: {}, controls: {} };
    return { ...(declared ?? before ?? undeclared), connected: Boolean(declared), runs: own };
  });
  state.xapps = xapps;
  forgetOthers();
}

/** After the user has changed an xApp, so that the page need not wait for its next round to show that. */
export async function learnOfChange() {
  state.xapps = await get("/api/xapps").catch(() => state.xapps);
}

let worldIsStale = true;

async function followLab() {
  const asked = network();
  if (!asked || !(asked.lab || hasTruth())) return;
  const query = { network: asked.name };
  const { tables, ...truth } = await get("/api/lab/truth", query);
  const isNew = worldIsStale || !state.world || truth.time_s < state.truth?.time_s;
  const world = isNew ? await get("/api/lab/world", query) : state.world;
  if (network().name !== asked.name) return;
  const byId = (columns) => new Map(rowsOf(columns).map((row) => [row.id, row]));
  worldIsStale = false;
  state.world = world;
  state.truthBefore = isNew ? null : state.truth;
  state.truth = { ...truth, ues: byId(tables.ues), cells: byId(tables.cells), at: performance.now() };
}

async function followEvents() {
  const [asked, before] = [run(), state.events];
  if (!asked) return;
  const after = Math.max(0, ...before.map(({ number }) => number));
  const url = path`/api/networks/${asked.network}/history/events`;
  const news = await get(url, { run: asked.run, after, last: MOST_EVENTS });
  if (!news.length || state.events !== before) return;
  state.events = [...before, ...news].sort((a, b) => a.time_s - b.time_s).slice(-MOST_EVENTS);
}

export const loops = {};

export function follow() {
  document.addEventListener("visibilitychange", startSpell); // A hidden page asks nothing.
  loops.smo = repeat(SMO_MS, followSmo);
  loops.lab = repeat(TRUTH_MS, followLab);
  loops.events = repeat(SMO_MS, followEvents);
}
