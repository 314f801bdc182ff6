// Keys and values as people read them.

const MOST_ELEMENTS = 3;
export const CLASSES = ["macro", "micro", "pico"];
const SCHEDULERS = ["equal PRBs", "equal rates", "best channel"];

/** What the numbers of a column stand for, by its table or control and its name. */
const NAMED_VALUES = new Map([
  ["Scheduler.policy", SCHEDULERS],
  ["slices.scheduler", SCHEDULERS],
  ["cells.energy_class", CLASSES],
]);

/** By the end of a key. */
const UNITS = new Map(
  Object.entries({
    db: "dB",
    dbm: "dBm",
    deg: "°",
    ghz: "GHz",
    j: "J",
    m: "m",
    mbit: "Mbit",
    mbps: "Mbit/s",
    mps: "m/s",
    ms: "ms",
    pct: "%",
    s: "s",
    w: "W",
  }),
);

const SPELLINGS = new Map([
  ...["CPU", "CQI", "E2", "MCS", "PRB", "PRBs", "QoS", "RIC", "RSRP", "RSRQ", "SINR", "UE", "UEs", "xApp"].map(
    (word) => [word.toLowerCase(), word],
  ),
  ["dl", "downlink"],
  ["ul", "uplink"],
  ["pdr", "packet delivery"],
  ["ttt", "time-to-trigger"],
  ["tx", "transmit"],
]);

/** The keys that spell no words, most of them 3GPP's. */
const TITLES = new Map(
  Object.entries({
    "DRB.PdcpSduVolumeDL": "Downlink volume",
    "DRB.PdcpSduVolumeUL": "Uplink volume",
    "DRB.RlcSduDelayDl": "Downlink delay",
    "DRB.UEThpDl": "Downlink goodput",
    "DRB.UEThpUl": "Uplink throughput",
    "MM.HoExeInterReq": "Handovers admitted",
    "MM.HoExeInterSucc": "Handovers completed",
    "MM.HoPrepInterReq": "Handovers begun",
    "PEE.AvgPower": "Power drawn",
    "RRC.ConnMean": "Connected UEs",
    "RRU.PrbAvailDl": "Downlink PRBs available",
    "RRU.PrbTotDl": "Downlink load",
    "RRU.PrbTotUl": "Uplink load",
    "RRU.PrbUsedDl": "Downlink PRBs used",
    "RRU.PrbUsedUl": "Uplink PRBs used",
    "TB.TotNbrDl": "Transport blocks",
    "VR.VCpuUsageMean": "CPU used",
    demand_prbs: "PRBs wanted",
    prbs: "PRBs given",
    x_m: "East",
    y_m: "North",
  }),
);

const partsOf = (key) =>
  key
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .split("_");

export function unitOf(key) {
  const parts = partsOf(key);
  return parts.length > 1 ? (UNITS.get(parts.at(-1)) ?? "") : "";
}

/** `cpu_quota_pct` and `CpuQuota` are "CPU quota". */
export function wordsOf(key) {
  const parts = partsOf(key).slice(0, unitOf(key) ? -1 : undefined);
  return parts.map((part) => SPELLINGS.get(part) ?? part).join(" ");
}

export function titleOf(key) {
  if (TITLES.has(key)) return TITLES.get(key);
  return key.includes(".") ? key : capitalised(wordsOf(key));
}

const capitalised = (text) => (text.startsWith("xApp") ? text : text.charAt(0).toUpperCase() + text.slice(1));

export function format(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));
}

export function withUnit(value, unit) {
  const text = format(value);
  if (!unit || text === "–") return text;
  if (["%", "°"].includes(unit)) return text + unit;
  return /^\d/.test(unit) ? `${text} × ${unit}` : `${text} ${unit}`;
}

export const seconds = (time_s) => `${time_s.toFixed(1)} s`;
export const wallClock = (unix_s) => new Date(1000 * unix_s).toLocaleTimeString();
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** `owner` is the column's table or control. */
export function formatValue(owner, column, value, unit = "") {
  if (!Array.isArray(value)) return NAMED_VALUES.get(`${owner}.${column}`)?.[value] ?? withUnit(value, unit);
  const first = value.slice(0, MOST_ELEMENTS).map(format).join(", ");
  return value.length > MOST_ELEMENTS ? `${first}, …` : first;
}
