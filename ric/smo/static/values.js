// The values of measurements and controls as text.
import { format } from "./dom.js";

const MOST_ELEMENTS = 3;
const SCHEDULERS = ["equal_prbs", "equal_rates", "best_channel"];
export const CLASSES = ["macro", "micro", "pico"];

/** What the numbers of a column stand for, by its table or control and its name. */
const NAMES = new Map([
  ["Scheduler.policy", SCHEDULERS],
  ["slices.scheduler", SCHEDULERS],
  ["cells.energy_class", CLASSES],
]);

/** `owner` is the column's table or control. */
export function formatValue(owner, column, value) {
  if (!Array.isArray(value)) return NAMES.get(`${owner}.${column}`)?.[value] ?? format(value);
  const first = value.slice(0, MOST_ELEMENTS).map(format).join(", ");
  return value.length > MOST_ELEMENTS ? `${first}, …` : first;
}
