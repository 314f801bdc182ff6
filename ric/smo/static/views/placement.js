// The transport graph, its domains, and where each node's controller is.
import { kpiCharts } from "../charts/kpis.js";
import { timeBar } from "../charts/timebar.js";
import { controlFeed, stretchFeed, untilZoomEnds } from "../history.js";
import { domainName, drawGraph, nodesOf } from "../map/transport.js";
import { controlList } from "../panels/controls.js";
import { cellLink, DOWN, failedCells } from "../phrases.js";
import { choose, selecting, selection } from "../route.js";
import { hasTruth, state } from "../state.js";
import { card, h, note, row, setPhrase } from "../ui/dom.js";
import { table } from "../ui/table.js";
import { format } from "../words.js";

const REACH_PX = 24;
const MOST_MOVES = 200;
const KPIS = ["transport_latency_ms", "controllers", "tx_power_mean_w", "pdr_pct"];
const KEYS = [
  { text: "● node", tip: "A base station, with a dashed line to the site of its controller." },
  { text: "■ site", tip: "A node that hosts a controller. Every control to a node takes the round trip to its site." },
  { text: "A, B domains", tip: "The parts of the network, each of which places its own controllers." },
  { text: "★ orchestrator", tip: "The node from which a domain's placement is decided." },
  { text: "━ link", tip: "A transport link, with its usual one-way latency in ms." },
  { text: "✕ down", tip: "A node whose cells have all failed." },
];
const farthest = ({ served }) => Math.max(...served.map((node) => node.site_latency_ms));
const SITE_COLUMNS = [
  { title: "Site", phrase: ({ site }) => [cellLink(site.id, `Node ${site.id}`), site.isDown ? [" ", DOWN] : []] },
  { title: "Domain", phrase: ({ site }) => domainName(site.domain) },
  { title: "Nodes", phrase: ({ served }) => format(served.length), number: ({ served }) => served.length },
  { title: "Farthest", unit: "ms", phrase: (site) => format(farthest(site)), number: farthest },
];

export function placementView() {
  const canvas = h("canvas", { role: "img", "aria-label": "The transport graph", onclick: pick });
  const failures = h("p", { class: "down-now bad" });
  const main = card(
    row(h("h2", { class: "grow" }, "Transport and controllers"), failures),
    note("Each node is run by a controller. More controllers are nearer to their nodes, and cost more."),
    h("div", { class: "stage" }, canvas),
    setPhrase(h("p", { class: "row faint keys" }), KEYS),
  );
  main.classList.add("filling");
  const bar = timeBar();
  const charts = kpiCharts({ isCompact: true });
  const sites = table("Controller sites", { pageSize: 5 });
  const moves = controlList("Latest moves", { pageSize: 5, empty: "No xApp has moved a controller in this run." });
  const side = h(
    "div",
    { class: "side stack" },
    bar.root,
    card(charts.root),
    card(h("h2", {}, "Controller sites"), sites),
    card(h("h2", {}, "Latest moves"), moves),
  );
  const kpis = stretchFeed("kpis");
  const sent = controlFeed(MOST_MOVES);
  let spots = new Map();

  function pick({ offsetX, offsetY }) {
    const near = [...spots].find(([, [x, y]]) => Math.hypot(x - offsetX, y - offsetY) < REACH_PX);
    choose(near ? selecting("cells", near[0]) : selecting());
  }

  function update() {
    const nodes = nodesOf(state.truth.cells);
    spots = drawGraph(canvas, nodes);
    setPhrase(failures, failedCells());
    const bySite = [...Map.groupBy(nodes, ({ site }) => site)];
    const hosts = bySite.map(([id, served]) => ({ site: nodes.find((node) => node.id === id), served }));
    sites.show(SITE_COLUMNS, hosts, ({ site }) => site.id);
    bar.update();
  }

  async function refresh() {
    if (selection()) return;
    const [rows, entries] = await Promise.all([
      kpis.refresh(),
      sent.refresh({ control: "ControllerSite", ...untilZoomEnds() }),
    ]);
    charts.draw(rows, KPIS);
    moves.show(entries);
  }
  return { main, side, update, refresh, isAvailable: hasTruth };
}
