// Draws series with plotly.js, which is loaded when the first chart needs it.
import { FAINT, FONT, GRID, INK } from "../colours.js";
import { h } from "../ui/dom.js";

/** Around the plot, in pixels. styles/charts.css has the same. */
export const MARGIN = { l: 36, r: 10, t: 12, b: 20 };

// With no mode bar, there is no button that sends anything anywhere.
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, doubleClick: false };

let loading = null;

export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = h("script", { src: "/static/plotly.js", onload: resolve });
    script.onerror = () => {
      script.remove();
      loading = null;
      reject(new Error("plotly.js did not load"));
    };
    document.head.append(script);
  });
  return loading;
}

/** Plotly reads its texts as a kind of HTML. */
const escaped = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** A line needs two points, so one that stands alone gets a dot. */
const isAlone = (values, index) => values[index] !== null && (values[index - 1] ?? values[index + 1] ?? null) === null;

function traceOf({ name, x, y, colour, dash = "solid", widths, labels, isStepped }, unit) {
  const common = {
    name: escaped(name),
    x,
    y,
    text: labels?.map(escaped),
    textposition: "none",
    hovertemplate: `%{y:.3~r} ${escaped(unit)}${labels ? " %{text}" : ""}`,
  };
  if (widths) {
    const offset = widths.map((width) => -width);
    return { ...common, type: "bar", width: widths, offset, marker: { color: colour, line: { width: 0 } } };
  }
  const hasDots = y.some((_, index) => isAlone(y, index));
  return {
    ...common,
    textposition: undefined,
    type: "scatter",
    mode: hasDots ? "lines+markers" : "lines",
    line: { color: colour, width: isStepped ? 1 : 1.5, dash, shape: isStepped ? "vh" : "linear" },
    marker: { size: hasDots ? y.map((_, index) => (isAlone(y, index) ? 4 : 0)) : 0, line: { width: 0 }, opacity: 1 },
  };
}

export function plot(element, { series, unit, isStacked }, { from_s, to_s }) {
  const values = series.flatMap(({ y }) => y).filter((value) => value !== null);
  const isAllZero = values.every((value) => value === 0);
  const startsAtZero = values.every((value) => value >= 0) && !unit.startsWith("dB");
  const axis = { gridcolor: GRID, zeroline: false, exponentformat: "none", automargin: false };
  const layout = {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: MARGIN,
    font: { family: FONT, size: 11, color: FAINT },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    barmode: isStacked ? "stack" : "overlay",
    hovermode: "x unified",
    hoverlabel: { bgcolor: "#fff", bordercolor: GRID, font: { family: FONT, size: 12, color: INK }, namelength: -1 },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
    xaxis: {
      ...axis,
      type: "linear",
      range: [from_s, to_s],
      nticks: Math.ceil(element.clientWidth / 56),
      ticksuffix: " s",
      hoverformat: ".1f",
      showgrid: false,
      showspikes: false,
      showline: true,
      linecolor: GRID,
    },
    yaxis: {
      ...axis,
      type: "linear",
      fixedrange: true,
      ticklabelstandoff: 3,
      nticks: Math.ceil(element.clientHeight / 32),
      tickformat: values.some((value) => Math.abs(value) >= 10_000) ? "~s" : "~r",
      ...(isAllZero ? { range: [-0.03, 1] } : { rangemode: startsAtZero ? "tozero" : "normal" }),
    },
  };
  const traces = series.map((one) => traceOf(one, unit));
  return Plotly.react(element, traces, layout, CONFIG);
}

export const erase = (element) => globalThis.Plotly?.purge(element);
