// Reads the RIC's history. A feed asks only for what is new, and holds a bounded number of rows.
import { get, path } from "./api.js";
import { run, state } from "./state.js";
import { gapsOf, isZoomed, span, stretch } from "./timeline.js";
import { counted } from "./words.js";

const MOST_POINTS = 1200; // For each id: twenty minutes of KPIs, or four of reports.
const SLACK = 1.5; // Rows further apart than this many periods have one missing between them.
const PATIENCE_MS = 30_000;

// Two queries at a time. A browser has six connections to a server, and the live state must always find one free.
const lanes = [Promise.resolve(), Promise.resolve()];
let wanted = new AbortController();

/** Of the run that is shown. */
export function history(table, query = {}) {
  if (!run()) return Promise.resolve([]);
  const url = path`/api/networks/${run().network}/history/` + table;
  const whole = { run: run().run, ...query };
  const { signal } = wanted;
  const ask = () => get(url, whole, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
  const answer = lanes.shift().then(ask);
  lanes.push(answer.catch(() => {}));
  return answer;
}

/** Ends the queries that are under way, when the user has turned to something else. */
export function abandonQueries() {
  wanted.abort();
  wanted = new AbortController();
  newest.key = null;
}

const runKey = () => [run()?.network, run()?.run, state.spell];
const highestNumber = (rows, least) => rows.reduce((most, { number }) => Math.max(most, number), least);

/** The rows of a table in the stretch that the charts show. */
export function stretchFeed(table) {
  let held = { key: null, rows: [], cursor: 0 };
  const keyOf = (query) => JSON.stringify([runKey(), query, isZoomed() ? stretch() : span()]);

  /** `columns` is a list, and `id` one or a list. */
  async function refresh({ columns, id } = {}) {
    const key = keyOf([columns, id]);
    const isFull = held.rows.length > SLACK * MOST_POINTS * [id].flat().length;
    const before = key === held.key && !isFull ? held : { rows: [], cursor: 0 };
    const { from_s, to_s } = stretch();
    const names = columns && [...columns, table === "kpis" ? "from_s" : "period_s"].join(",");
    const query = { from_s, to_s: isZoomed() ? to_s : null, id, columns: names, points: MOST_POINTS };
    const news = await history(table, { ...query, after: before.cursor });
    const rows = [...before.rows.filter(({ time_s }) => time_s >= from_s), ...news].sort((a, b) => a.time_s - b.time_s);
    held = { key, rows, cursor: highestNumber(news, before.cursor) };
    return rows;
  }
  return { refresh };
}

export const periodOf = (row) => row.period_s ?? row.time_s - row.from_s;

/** Whether the stretch holds more rows than a chart gets, so that each point stands for the extreme of several. */
export function isThinned(rows) {
  if (!rows.length) return false;
  return (rows.at(-1).time_s - rows[0].time_s) / Math.min(...rows.map(periodOf)) > MOST_POINTS;
}

/** Thinning may have joined spells that were close together. */
export const spellCount = (rows, spells, noun) =>
  spells.length ? `${isThinned(rows) ? "at least " : ""}${counted(spells.length, noun)}` : `no ${noun}`;

/** The furthest that two rows can be apart with none missing between them. */
function reachOf(rows) {
  const { from_s, to_s } = stretch();
  const thinned_s = isThinned(rows) ? (2 * (to_s - from_s)) / MOST_POINTS : 0;
  return (row) => SLACK * Math.max(periodOf(row), thinned_s);
}

/** One id's rows as the points of a line. A null breaks it wherever rows are missing. */
export function pointsOf(table, rows, read) {
  const gaps = gapsOf(table).filter(({ to_s }) => to_s >= rows[0]?.time_s);
  const reach = reachOf(rows);
  const points = { x: [], y: [] };
  rows.forEach((row, index) => {
    const before_s = rows[index - 1]?.time_s ?? row.time_s;
    const spansGap = gaps.some(
      ({ from_s, to_s }) => before_s < (from_s + to_s) / 2 && (from_s + to_s) / 2 < row.time_s,
    );
    if (spansGap || row.time_s - before_s > reach(row)) {
      points.x.push((before_s + row.time_s) / 2);
      points.y.push(null);
    }
    const value = read(row) ?? null;
    points.x.push(row.time_s);
    points.y.push(value === null ? null : Number(value));
  });
  return points;
}

/** The unbroken stretches in which `labelOf` gives one label. A row covers the period that ends at its time. */
export function spellsOf(rows, labelOf) {
  const reach = reachOf(rows);
  const spells = [];
  rows.forEach((row, index) => {
    const label = labelOf(row);
    if (!label) return;
    const last = spells.at(-1);
    const goesOn =
      last?.label === label && last.rows.at(-1) === rows[index - 1] && row.time_s - last.to_s <= reach(row);
    if (!goesOn) spells.push({ label, from_s: row.time_s - periodOf(row), rows: [] });
    spells.at(-1).to_s = row.time_s;
    spells.at(-1).rows.push(row);
  });
  return spells;
}

const NEWEST_MS = 1900; // A search of controls is dear, and a list that changed more often could not be read.
let newest = { key: null, at: 0, number: 0 };

/** The number of the run's newest control. Feeds that refresh together share one request. */
function newestControl() {
  const key = JSON.stringify(runKey());
  if (key !== newest.key || performance.now() - newest.at > NEWEST_MS) {
    const number = history("controls", { last: 1, columns: "xapp" }).then((rows) => highestNumber(rows, 0));
    newest = { key, at: performance.now(), number };
  }
  return newest.number;
}

/** The newest `count` controls that match a filter, oldest first. */
export function controlFeed(count) {
  let held = { key: null, rows: [], cursor: 0 };

  async function refresh(filter = {}) {
    const key = JSON.stringify([runKey(), filter]);
    const before = key === held.key ? held : { rows: [], cursor: 0 };
    // The cursor also passes controls that do not match, so that the search for a rare one never starts over.
    const searched = await newestControl();
    if (key === held.key && searched <= before.cursor) return before.rows;
    const news = await history("controls", { ...filter, after: before.cursor, last: count });
    const cursor = highestNumber(news, Math.max(searched, before.cursor));
    const rows = [...before.rows, ...news].sort((a, b) => a.number - b.number).slice(-count);
    held = { key, rows, cursor };
    return rows;
  }
  return { refresh };
}

/** A filter for the controls up to the end of a zoomed stretch. */
export const untilZoomEnds = () => (isZoomed() ? { to_s: stretch().to_s } : {});
