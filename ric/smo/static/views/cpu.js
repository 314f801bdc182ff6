// Each base station's CPU: what it used and lacked, its quota, and the reason for that quota.
import { get, path } from "../api.js";
import { chart } from "../charts/chart.js";
import { kpiCharts } from "../charts/kpis.js";
import { timeBar } from "../charts/timebar.js";
import { BAD, FAINT, SERIES } from "../colours.js";
import { controlFeed, periodOf, pointsOf, spellCount, spellsOf, stretchFeed, untilZoomEnds } from "../history.js";
import { originOf, reportLink, whyOf } from "../panels/controls.js";
import { offAirBands } from "../panels/inspector.js";
import { cellLink, DOWN, failedCells, TAKEN } from "../phrases.js";
import { hasKpis, hasTruth, loops, network, state } from "../state.js";
import { card, h, keyed, note, reachedFor, row, setChildren, setPhrase, setText } from "../ui/dom.js";
import { pager } from "../ui/pager.js";
import { withUnit } from "../words.js";

const MEASUREMENTS = ["VR.VCpuUsageMean", "cpu_throttled_pct", "cpu_quota_pct"];
const COLUMNS = ["cpu_usage_pct", "cpu_throttled_pct", "cpu_quota_pct"];
const KPIS = ["cpu_need_pct", "cpu_over_pct", "cpu_violation_pct"];
const PAGE_SIZE = 6;
const MOST_QUOTAS = 600;
const MOST_ROUNDS = 4;
const ABOUT =
  "Each cell runs in a virtual base station, which may use a quota of a shared pool of CPU. " +
  "Quotas are cut if together they ask for more than the pool. " +
  "In a shortage, shaded red, it needed more than that. All figures are shares of a full quota.";

/** Only a control that the network took is a reason for a quota. */
const appliedQuotas = (cell) => ({ control: "CpuQuota", cell, outcome: TAKEN, ...untilZoomEnds() });

export function cpuView() {
  const bar = timeBar();
  const failures = h("p", { class: "down-now bad" });
  const totals = kpiCharts({ isCompact: true });
  const pages = pager("cells", PAGE_SIZE, () => loops.view.hurry());
  const grid = h("div", { class: "grid cards" });
  const rounds = h("pre");
  const federation = card(
    h("h2", {}, "Federation rounds"),
    note("The base stations learn the forecast together."),
    rounds,
  );
  federation.hidden = true;
  const stationsFor = keyed(station, (one) => one.remove());
  const kpis = stretchFeed("kpis");
  const cells = stretchFeed("cells");
  const quotas = controlFeed(PAGE_SIZE * MOST_QUOTAS);

  function update() {
    bar.update();
    setPhrase(failures, failedCells());
  }

  async function refresh() {
    const ids = pages.page(network().cells, String);
    const stations = stationsFor(ids);
    const roots = stations.map((one) => one.root);
    setChildren(grid, roots);
    const columns = "on_air" in network().measurements.cells ? [...COLUMNS, "on_air"] : COLUMNS;
    const [kpiRows, rows, sent] = await Promise.all([
      hasKpis() ? kpis.refresh() : [],
      ids.length ? cells.refresh({ id: ids, columns }) : [],
      ids.length ? quotas.refresh(appliedQuotas(ids)) : [],
    ]);
    totals.draw(kpiRows, hasKpis() ? KPIS : []);
    const byCell = Map.groupBy(rows, ({ id }) => id);
    const sentTo = Map.groupBy(sent, ({ cell }) => cell);
    const senders = await Promise.all(
      stations.map((one, index) => one.refresh(byCell.get(ids[index]), sentTo.get(ids[index]))),
    );
    await showRounds(
      state.xapps.find(({ name, config, revision }) => senders.includes(name) && revision && config.learn),
    );
  }

  async function showRounds(learner) {
    federation.hidden = !learner;
    if (!learner) return;
    const lines = (await get(path`/api/xapps/${learner.name}/logs`)).match(/federation round.*/g);
    setText(rounds, lines?.slice(-MOST_ROUNDS).join("\n") ?? "The first round has not ended yet.");
  }

  const top = card(row(h("h2", { class: "grow" }, "CPU of the base stations"), failures), note(ABOUT), totals.root);
  return {
    main: h("div", { class: "stack" }, bar.root, top, federation, pages, grid),
    update,
    refresh,
    isAvailable: () => MEASUREMENTS.every((name) => network()?.measurements.cells?.[name]),
  };
}

function station(id) {
  const name = setPhrase(h("h3", { class: "grow" }), cellLink(id, `Cell ${id}`));
  const quota = h("span", { class: "strong" });
  const figure = chart({ title: "Use of CPU", unit: "%", isCompact: true });
  const reason = h("p", { class: "faint reason" });
  const root = card(row(name, quota), figure.root, reason);
  root.setAttribute("aria-label", `CPU of cell ${id}`);
  const older = controlFeed(1); // For a quota that was set before all the recent ones of other cells.
  const isReachedFor = reachedFor(reason);

  /** Returns the xApp that set the quota. */
  async function refresh(rows = [], recent = null) {
    const sent = recent ?? (await older.refresh(appliedQuotas(id)));
    const isDown = hasTruth() && state.truth.cells.get(id)?.failed;
    setPhrase(name, [cellLink(id, `Cell ${id}`), isDown ? [" ", DOWN] : []]);
    setText(quota, `Quota ${withUnit(rows.at(-1)?.cpu_quota_pct, "%")}`);
    const shortages = spellsOf(rows, ({ cpu_throttled_pct }) => cpu_throttled_pct > 0);
    const bands = shortages.map(({ from_s, to_s }) => ({ from_s, to_s, colour: BAD }));
    figure.draw({
      table: "cells",
      series: seriesOf(rows, sent),
      bands: [...offAirBands(rows), ...bands],
      headline: spellCount(rows, shortages, "shortage"),
    });
    if (!isReachedFor())
      setPhrase(reason, sent.length ? reasonOf(sent.at(-1)) : "No xApp has set its quota in this run.");
    return sent.at(-1)?.xapp;
  }
  return { root, refresh, remove: figure.remove };
}

function reasonOf(entry) {
  return [
    `Asked to be ${withUnit(entry.values.quota_pct, "%")} at `,
    originOf(entry),
    " · ",
    reportLink(entry),
    whyOf(entry),
  ];
}

function seriesOf(rows, sent) {
  const points = (read) => pointsOf("cells", rows, read);
  const short = rows.filter(({ cpu_throttled_pct }) => cpu_throttled_pct > 0);
  const forecasts = points(forecastFinder(sent));
  return [
    { name: "Used", colour: SERIES[0], ...points((row) => row.cpu_usage_pct) },
    { name: "Quota", colour: FAINT, isStepped: true, ...points((row) => row.cpu_quota_pct) },
    ...(forecasts.y.some((value) => value !== null)
      ? [{ name: "Forecast", colour: SERIES[1], dash: "dot", ...forecasts }]
      : []),
    {
      name: "Missing",
      colour: BAD,
      x: short.map(({ time_s }) => time_s),
      y: short.map((row) => row.cpu_throttled_pct),
      widths: short.map(periodOf),
    },
  ];
}

/** For rows in their order, the forecast in the reason of the quota that was sent as the row's period began. */
function forecastFinder(sent) {
  let next = 0;
  return (row) => {
    while (sent[next]?.time_s < row.time_s - 1e-6) next += 1;
    const entry = sent[next - 1];
    const isForThisRow = entry && row.time_s - entry.time_s <= 2 * periodOf(row);
    const forecast = isForThisRow && /^forecast (-?[\d.]+)%/.exec(entry.reason);
    return forecast ? Number(forecast[1]) : null;
  };
}
