// The stretch of time that all charts show. It follows the network's clock until the user zooms.
import { choose, chosenNumber } from "./route.js";
import { liveRun, now, run, state } from "./state.js";

export const WHOLE_RUN = 0;
const USUAL_SPAN_S = 120;
const YOUNG_RUN_S = 30; // The axis of a run that has just begun is no shorter.
const LEAST_SPAN_S = 1;
const AROUND_A_MOMENT_S = 10;

export const span = () => Math.max(chosenNumber("span") ?? USUAL_SPAN_S, 0);
export const isZoomed = () => chosenNumber("from") !== null && chosenNumber("to") > chosenNumber("from");
export const isLive = () => !isZoomed() && run() === liveRun();

/** The moment that the user has picked, if any. */
export const moment = () => chosenNumber("at");

export function stretch() {
  if (isZoomed()) return { from_s: chosenNumber("from"), to_s: chosenNumber("to") };
  const start_s = Math.floor(run()?.from_s ?? 0);
  const end_s = run() === liveRun() ? now() : run().to_s;
  const to_s = Math.max(Math.ceil(end_s), start_s + YOUNG_RUN_S);
  return { from_s: span() === WHOLE_RUN ? start_s : Math.max(start_s, to_s - span()), to_s };
}

/** The choices that hold the charts still. They name the run, so that a restart does not take the incident away. */
export function zoomingTo(from_s, to_s) {
  const rounded = (time_s) => Number(time_s.toFixed(2));
  return { from: rounded(from_s), to: rounded(Math.max(to_s, from_s + LEAST_SPAN_S)), run: run()?.run ?? null };
}

export const goingTo = (at) => ({ ...zoomingTo(Math.max(at - AROUND_A_MOMENT_S, 0), at + AROUND_A_MOMENT_S), at });

export const LIVE = { from: null, to: null, at: null, run: null };

/** Scales the stretch about its middle, and then moves it by a share of its length. */
export function adjust(scale, shift) {
  const { from_s, to_s } = stretch();
  const length_s = (to_s - from_s) * scale;
  const start_s = Math.max((from_s + to_s - length_s) / 2 + shift * length_s, Math.floor(run()?.from_s ?? 0));
  choose(zoomingTo(start_s, start_s + length_s));
}

/** Where a table of history lacks rows. */
export const gapsOf = (table) =>
  state.events
    .filter(({ event, values }) => event === "gap" && values.tables.includes(table))
    .map(({ values }) => values);
