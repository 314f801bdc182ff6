// What the page knows, kept fresh from the API. Every history has a bound.
import { get, path, repeat } from "./api.js";

export const POLL_MS = 200;
const [KPI_SECONDS, MOST_MARKS, MOST_REPORTS, MOST_VALUES] = [600, 100, 300, 3_000_000];

export const state = {
  about: null,
  networks: [],
  wanted: null, // The name of the network that the user chose.
  xapps: null,
  world: null,
  truth: null, // With `ues` and `cells` as Maps of rows by id, and `at`, the page's time of its arrival.
  truthBefore: null,
  report: null,
  reports: [], // Earlier ones, packed.
  kpis: [],
  marks: [],
  selected: null, // A table's name, and an id in it.
};

export const network = () => {
  const named = (name) => state.networks.find((candidate) => candidate.name === name);
  return named(state.wanted) ?? named(state.truth?.network) ?? state.networks[0];
};
export const hasTruth = () => Boolean(state.world) && (!network() || network().name === state.truth.network);
export const audit = (query) => get("/api/audit", { network: network()?.name ?? "", ...query });

export function rowsOf(columns = {}) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

export function mark(label) {
  if (state.truth) keep(state.marks, { time_s: state.truth.time_s, label }, MOST_MARKS);
}

/** For each earlier report that has the row: its time, and a function from a column's name to its value. */
export function history(table, id) {
  return state.reports.flatMap(({ time_s, tables }) => {
    const row = tables[table]?.id?.indexOf(id) ?? -1;
    return row < 0 ? [] : [[time_s, (name) => tables[table][name]?.[row] ?? NaN]];
  });
}

export const kpiPoints = (name) => state.kpis.map(({ time_s, kpis }) => [time_s, kpis[name] ?? NaN]);

function keep(list, item, most) {
  list.push(item);
  list.splice(0, list.length - most);
}

async function followSmo() {
  const [about, networks, xapps] = await Promise.all(["about", "networks", "xapps"].map((name) => get(`/api/${name}`)));
  if (state.xapps) markChanges(state.xapps, xapps);
  Object.assign(state, { about, networks, xapps });
  if (!networks.length) throw new Error("the RIC is down, or no network has joined it");
}

function markChanges(before, now) {
  const active = (xapps) =>
    new Map(xapps.filter((x) => ["running", "upgrading", "attached"].includes(x.state)).map((x) => [x.name, x]));
  const terms = ({ revision, config, priority }) => JSON.stringify([revision, config, priority]);
  const [was, is] = [active(before), active(now)];
  for (const name of was.keys()) if (!is.has(name)) mark(`${name} stopped`);
  for (const [name, xapp] of is) {
    if (!was.has(name)) mark(`${name} started`);
    else if (was.get(name).shadow !== xapp.shadow) mark(`${name} ${xapp.shadow ? "in" : "out of"} shadow`);
    else if (terms(was.get(name)) !== terms(xapp)) mark(`${name} changed`);
  }
}

let labWasLost = true;

async function followLab() {
  if (!state.about?.lab) return;
  const needsWorld = labWasLost;
  labWasLost = true;
  const { tables, ...truth } = await get("/api/lab/truth");
  const restarted = state.truth && (truth.time_s < state.truth.time_s || truth.network !== state.truth.network);
  if (needsWorld || restarted) state.world = await get("/api/lab/world");
  if (restarted) Object.assign(state, { kpis: [], marks: [], truth: null });
  labWasLost = false;
  const byId = (columns) => new Map(rowsOf(columns).map((row) => [row.id, row]));
  state.truthBefore = state.truth;
  state.truth = { ...truth, ues: byId(tables.ues), cells: byId(tables.cells), at: performance.now() };
  const time_s = Math.floor(truth.time_s);
  if (time_s > (state.kpis.at(-1)?.time_s ?? 0)) keep(state.kpis, { time_s, kpis: truth.kpis }, KPI_SECONDS);
}

async function followReports() {
  const name = network()?.name;
  if (name !== state.report?.network) Object.assign(state, { report: null, reports: [] });
  const report = name && (await get(path`/api/networks/${name}/report`));
  if (!report || report.time_s === state.report?.time_s) return;
  if (report.time_s < state.report?.time_s) state.reports = [];
  const { tables } = report;
  state.report = { network: name, time_s: report.time_s, tables };
  const packed = mapValues(tables, (columns) =>
    mapValues(firstElements(columns), (values) => Float64Array.from(values, (value) => value ?? NaN)),
  );
  const size = Object.values(packed)
    .flatMap(Object.values)
    .reduce((sum, values) => sum + values.length, 1);
  keep(state.reports, { time_s: report.time_s, tables: packed }, Math.min(MOST_REPORTS, Math.ceil(MOST_VALUES / size)));
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** Of a vector, such as the neighbours' powers, the history has the first element. */
const firstElements = (columns) =>
  mapValues(columns, (values) => (Array.isArray(values[0]) ? values.map((vector) => vector[0]) : values));

export function follow() {
  repeat(500, followSmo);
  repeat(POLL_MS, followLab);
  repeat(POLL_MS, followReports);
}
