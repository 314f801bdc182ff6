// The transport graph, its domains, and where each node's controller is.
import { blank, COLOURS, FAINT, format, h, INK, table } from "../dom.js";
import { entryList } from "../entries.js";
import { disc, fit, label, line, paint } from "../scene.js";
import { audit, hasTruth, rowsOf, state } from "../state.js";
import { kpiCharts } from "./kpis.js";

const LEGEND =
  "■ controller site  ·  ● node, with a dashed line to its site  ·  ★ orchestrator  ·  letters are domains  ·  grey links, with their latency in ms";
const domainName = (domain) => (domain < 26 ? String.fromCharCode(65 + domain) : `D${domain}`);

export function placementView() {
  const canvas = h("canvas", { role: "img", "aria-label": "The transport graph" });
  const [charts, sites, moves] = [kpiCharts("grid small"), table("Controller sites"), entryList("Latest moves")];
  const stage = h(
    "section",
    { class: "card" },
    h("h2", {}, "Transport and controllers"),
    h("div", { class: "stage" }, canvas),
    h("p", { class: "faint" }, LEGEND),
  );
  const side = h("aside", { class: "card" }, charts, sites, h("h2", {}, "Latest moves"), moves);

  function update() {
    // A node has the id and the place of its first cell. A replay knows no nodes, so there each cell is one.
    const nodes = [...state.truth.cells.values()].filter(({ id, node }) => (node ?? id) === id);
    const bySite = Map.groupBy(nodes, ({ site }) => site);
    drawGraph(canvas, nodes, bySite);
    charts.show(["transport_latency_ms", "controllers", "tx_power_mean_w", "pdr_pct"]);
    const rows = [...bySite].map(([site, served]) => [
      site,
      domainName(state.truth.cells.get(site).domain),
      served.length,
      Math.max(...served.map((node) => node.site_latency_ms)),
    ]);
    sites.show(["Site", "Domain", "Nodes", "Farthest, ms"], rows);
  }

  const fetchMore = async () => moves.show(await audit({ control: "ControllerSite", limit: 8 }));
  return { root: h("div", { class: "split" }, stage, side), update, fetchMore, isAvailable: hasTruth };
}

function drawGraph(canvas, nodes, bySite) {
  const { pen, width, height } = blank(canvas);
  const onCircle = (index) => ({
    x_m: Math.cos((2 * Math.PI * index) / nodes.length),
    y_m: Math.sin((2 * Math.PI * index) / nodes.length),
  });
  const points = nodes.map((node, index) => (node.x_m === null ? onCircle(index) : node));
  const [xs, ys] = [points.map(({ x_m }) => x_m), points.map(({ y_m }) => y_m)];
  const place = fit([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)], width, height, 50);
  const spots = new Map(nodes.map(({ id }, index) => [id, place(points[index])]));
  const [links, crowded] = [rowsOf(state.world.tables.links), nodes.length > 25];
  const [size, colour] = [crowded ? 8 : 15, ({ domain }) => COLOURS[domain % COLOURS.length]];

  for (const { from, to } of links)
    paint(pen, { strokeStyle: "#ccd2dc", lineWidth: crowded ? 2 : 5 }, () => line(pen, spots.get(from), spots.get(to)));
  for (const node of nodes)
    paint(pen, { strokeStyle: colour(node), lineWidth: 2, dash: [6, 4] }, () =>
      line(pen, spots.get(node.id), spots.get(node.site)),
    );
  pen.font = "12px system-ui, sans-serif";
  for (const { from, to, latency_ms } of crowded ? [] : links) {
    label(pen, format(latency_ms), ...spots.get(from).map((start, axis) => (start + spots.get(to)[axis]) / 2), FAINT);
  }
  pen.font = `600 ${crowded ? 10 : 13}px system-ui, sans-serif`;
  for (const node of nodes) {
    const [x, y] = spots.get(node.id);
    if (bySite.has(node.id))
      paint(pen, { fillStyle: colour(node), strokeStyle: INK, lineWidth: 2 }, () =>
        pen.rect(x - size, y - size, 2 * size, 2 * size),
      );
    else paint(pen, { fillStyle: colour(node) }, () => disc(pen, [x, y], size * 0.85));
    Object.assign(pen, { fillStyle: "#fff", textAlign: "center", textBaseline: "middle" }).fillText(
      domainName(node.domain),
      x,
      y + 1,
    );
    const star = node.orchestrator === node.id ? "★ " : "";
    if (!crowded || star || bySite.has(node.id)) label(pen, `${star}${node.id}`, x, y + size + 11);
  }
}
