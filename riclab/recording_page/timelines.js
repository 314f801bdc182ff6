// One UE's timeline, with a pane that explains a moment and a control. It is given `root`, `data` and `plotConfig`.
// A recording's text reaches the page only as text nodes, and Plotly only through `plotText`.

const LINE_COLOURS = ["#1c2128", "#0072b2"];
const PANEL_PX = 115;
const TOOLTIP_LETTERS = 80;
const GAP = 0.03;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function plotText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function asText(value) {
  return Array.isArray(value) ? value.map(asText).join(", ") : String(value ?? "–");
}

function seconds(timeS) {
  return `${Number(timeS.toFixed(3))} s`;
}

function table(rows) {
  const row = ([name, value]) => element("tr", {}, element("td", {}, name), element("td", {}, asText(value)));
  return element("table", {}, ...rows.map(row));
}

function swatch(cause) {
  return element("span", { className: "swatch", style: `background: ${data.causes[cause].colour}` });
}

const controls = data.controls.map((row) => Object.fromEntries(data.controlKeys.map((key, at) => [key, row[at]])));
const ueMenu = element("select", {}, ...data.ues.map((each) => element("option", {}, each.label)));
const timeInput = element("input", { type: "number", min: 0, step: "any" });
const controlMenu = element("select");
const controlLabel = element("label", {}, "Control ", controlMenu);
const legend = element("p", { className: "legend" });
const chart = element("div", { className: "chart" });
const momentPane = element("div", { className: "moment" });
const controlPane = element("div", { className: "control" });
let ue;
let ueControls;

root.append(
  element(
    "p",
    { className: "choices" },
    element("label", {}, "UE ", ueMenu),
    element("label", {}, "Time, s ", timeInput),
    controlLabel,
  ),
  legend,
  element("div", { className: "beside" }, chart, element("aside", {}, momentPane, controlPane)),
);
if (data.thinned?.length) {
  root.append(element("p", {}, `Of ${data.thinned.join(" and ")}, only some are marked, evenly spread.`));
}

/** The row of the UE's series whose stretch holds that time, or else the next; -1 while the UE is not there. */
function rowAt(timeS) {
  const times = ue.series.time_s;
  return timeS < times[0] - data.binS ? -1 : times.findIndex((end) => end >= timeS);
}

/** Those that name the UE, and those that name the cell that served it then. */
function controlsOfUe() {
  const cells = new Set(ue.series.serving_cell);
  return controls.filter(({ entity, id, sent_ms }) =>
    entity === "ue" ? id === ue.id : cells.has(id) && id === ue.series.serving_cell[rowAt(sent_ms / 1000)],
  );
}

/** Unbroken stretches of outage with one leading cause. */
function outages() {
  const found = [];
  ue.series.outage_cause?.forEach((cause, row) => {
    if (!cause) return;
    const end = ue.series.time_s[row];
    const last = found.at(-1);
    if (last?.cause === cause && end - last.end < 1.5 * data.binS) last.end = end;
    else found.push({ cause, start: end - data.binS, end });
  });
  return found;
}

function controlTitle(control) {
  return control.entity === "ue" ? control.control : `${control.control} (cell)`;
}

function panels() {
  const { series } = ue;
  const line = (column, name, index) => ({
    x: series.time_s,
    y: series[column],
    name: plotText(name),
    mode: series.time_s.length > 1 ? "lines" : "markers",
    line: { color: LINE_COLOURS[index], width: 1.3, shape: "vh" },
    hoverinfo: "none",
  });
  const found = data.panels.map(({ title, lines }) => ({
    title,
    traces: lines.map(([column, name], index) => line(column, name, index)),
  }));
  if (series.serving_cell.some((cell) => cell !== null)) {
    found.unshift({ title: "Serving cell", type: "category", traces: [line("serving_cell", "Serving cell", 0)] });
  }
  if (ueControls.length) {
    const isApplied = (control) => control.outcome === "applied";
    const marks = {
      x: ueControls.map((control) => control.sent_ms / 1000),
      y: ueControls.map((control) => plotText(controlTitle(control))),
      text: ueControls.map((control) => plotText(`${control.xapp}: ${control.reason || control.control}`.slice(0, TOOLTIP_LETTERS))),
      meta: "controls",
      mode: "markers",
      marker: {
        symbol: ueControls.map((control) => (isApplied(control) ? "circle" : "x")),
        color: ueControls.map((control) => (isApplied(control) ? LINE_COLOURS[1] : "#a40e26")),
      },
      hoverinfo: "text",
    };
    const range = [-0.5, new Set(marks.y).size - 0.5];
    found.push({ title: "Controls", type: "category", range, traces: [marks] });
  }
  return found;
}

function drawChart(stretches) {
  const shown = panels();
  const layout = {
    height: 70 + PANEL_PX * shown.length,
    margin: { t: 28, b: 42, l: 60, r: 10 },
    showlegend: false,
    hovermode: "closest",
    hoverdistance: -1,
    xaxis: { title: { text: "Time, s" }, anchor: `y${shown.length}`, zeroline: false, showgrid: false, ticks: "outside" },
    annotations: [],
    shapes: stretches.map(({ cause, start, end }) => ({
      type: "rect",
      layer: "below",
      x0: start,
      x1: end,
      yref: "paper",
      y0: 0,
      y1: 1,
      fillcolor: data.causes[cause].colour,
      opacity: 0.35,
      line: { width: 0 },
    })),
  };
  const traces = shown.flatMap((panel, index) => {
    const top = 1 - index / shown.length;
    const domain = [top - 1 / shown.length + GAP / 3, top - GAP];
    const { type, range } = panel;
    layout[`yaxis${index ? index + 1 : ""}`] = { domain, type, range, automargin: true, zeroline: false };
    const names = panel.traces.map((trace) => `<span style="color:${trace.line?.color}">━ ${trace.name}</span>`);
    const text = [`<b>${plotText(panel.title)}</b>`, ...(names.length > 1 ? names : [])].join("   ");
    const place = { xref: "paper", yref: "paper", x: 0, y: domain[1], xanchor: "left", yanchor: "bottom" };
    layout.annotations.push({ text, showarrow: false, borderpad: 0, ...place });
    return panel.traces.map((trace) => ({ ...trace, yaxis: `y${index + 1}` }));
  });
  Plotly.newPlot(chart, traces, layout, plotConfig);
  chart.on("plotly_hover", ({ points: [point] }) => {
    if (point.data.meta === "controls") showControl(point.pointIndex);
    else showMoment(point.x);
  });
}

function verdict(row) {
  const { outage_cause: causes, outage_pct: shares } = ue.series;
  if (!causes) return [];
  if (!causes[row]) return [element("p", {}, "No outage.")];
  const { title, sentence } = data.causes[causes[row]];
  const share = shares[row] < 100 ? ` for ${Number(shares[row].toPrecision(2))}% of this time` : "";
  return [element("p", {}, swatch(causes[row]), element("b", {}, `Outage${share}: ${title}.`), ` ${sentence}`)];
}

function showMoment(timeS) {
  if (document.activeElement !== timeInput) timeInput.value = timeS;
  const row = rowAt(timeS);
  if (row < 0) {
    momentPane.replaceChildren(element("h3", {}, `At ${seconds(timeS)}`), "The UE was not in the network.");
    return;
  }
  const end = ue.series.time_s[row];
  const cells = [
    ["serving_cell", "Serving cell"],
    ["best_neighbour_cell", "Best neighbour"],
  ];
  const unit = (title) => title.match(/, .*/)?.[0] ?? "";
  const amounts = data.panels.flatMap(({ title, lines }) => lines.map(([column, name]) => [column, name + unit(title)]));
  const known = [...cells, ...amounts].filter(([column]) => ue.series[column]);
  momentPane.replaceChildren(
    element("h3", {}, `From ${seconds(Math.max(end - data.binS, 0))} to ${seconds(end)}`),
    ...verdict(row),
    table(known.map(([column, name]) => [name, ue.series[column][row]])),
  );
}

function answeredReport({ report, entity, id }) {
  if (!report) {
    return [element("p", {}, `No report of this ${entity === "ue" ? "UE" : "cell"} came with it.`)];
  }
  const [timeMs, layout, values] = report;
  const subject = entity === "ue" ? "this UE" : `cell ${id}`;
  const text = data.hasTicks
    ? `It answered the report of ${seconds(timeMs / 1000)}, which said of ${subject}:`
    : `This recording lacks what the xApp was given. At ${seconds(timeMs / 1000)}, ${subject} had:`;
  return [element("p", {}, text), table(data.reportColumns[layout].map((name, at) => [name, values[at]]))];
}

function showControl(index) {
  const control = ueControls[index];
  controlMenu.selectedIndex = index + 1;
  if (!control) {
    controlPane.replaceChildren();
    return;
  }
  showMoment(control.sent_ms / 1000);
  const outcome = [control.outcome, control.detail].filter(Boolean).join(": ");
  controlPane.replaceChildren(
    element("h3", {}, `${control.control} from ${control.xapp}, at ${seconds(control.sent_ms / 1000)}`),
    table([...Object.entries(control.values), ["reason", control.reason || null], ["outcome", outcome]]),
    ...answeredReport(control),
  );
}

function showUe() {
  ue = data.ues[ueMenu.selectedIndex];
  ueControls = controlsOfUe();
  const entry = (control) => `${seconds(control.sent_ms / 1000)}: ${controlTitle(control)}`;
  controlMenu.replaceChildren(...["none", ...ueControls.map(entry)].map((text) => element("option", {}, text)));
  controlLabel.hidden = !ueControls.length;
  const stretches = outages();
  const causes = Object.keys(data.causes).filter((cause) => stretches.some((each) => each.cause === cause));
  const entries = causes.map((cause) => element("span", {}, swatch(cause), data.causes[cause].title));
  legend.replaceChildren(...(entries.length ? ["Outage is shaded:", ...entries] : []));
  drawChart(stretches);
  showControl(-1);
  const [longest] = stretches.toSorted((one, other) => other.end - other.start - (one.end - one.start));
  showMoment(ue.series.time_s[longest ? rowAt((longest.start + longest.end) / 2) : 0]);
}

ueMenu.addEventListener("change", showUe);
controlMenu.addEventListener("change", () => showControl(controlMenu.selectedIndex - 1));
timeInput.addEventListener("input", () => timeInput.value && showMoment(timeInput.valueAsNumber));
showUe();
