// Draws the transport graph: its links, its domains, and where each node's controller is.
import { BAD, FAINT, FONT, INK, SERIES } from "../colours.js";
import { rowsOf, state } from "../state.js";
import { format } from "../words.js";
import { blank, cross, disc, fit, label, line, paint } from "./pen.js";

const ROOM_FOR_A_NODE_PX = 110; // The side of the square that one needs with all its labels.

export const domainName = (domain) => (domain < 26 ? String.fromCharCode(65 + domain) : `D${domain}`);

/** A node has the id and the place of its first cell. A replay knows no nodes, so there each cell is one. */
export function nodesOf(cells) {
  const byNode = Map.groupBy(cells.values(), ({ id, node }) => node ?? id);
  return [...byNode].map(([id, own]) => {
    const failed = own.filter((cell) => cell.failed).map((cell) => cell.id);
    return { ...cells.get(id), failedCells: failed, isDown: failed.length === own.length };
  });
}

/** Returns each node's place in pixels, by its id. */
export function drawGraph(canvas, nodes) {
  const { pen, width, height } = blank(canvas);
  const onCircle = (index) => ({
    x_m: Math.cos((2 * Math.PI * index) / nodes.length),
    y_m: Math.sin((2 * Math.PI * index) / nodes.length),
  });
  const points = nodes.map((node, index) => (node.x_m === null ? onCircle(index) : node));
  const xs = points.map(({ x_m }) => x_m);
  const ys = points.map(({ y_m }) => y_m);
  const place = fit([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)], width, height, 40);
  const spots = new Map(nodes.map(({ id }, index) => [id, place(points[index])]));
  const links = rowsOf(state.world.tables.links);
  const isCrowded = nodes.length > (width * height) / ROOM_FOR_A_NODE_PX ** 2;
  const sites = new Set(nodes.map(({ site }) => site));

  for (const { from, to } of links) {
    const style = { strokeStyle: "#dde2ea", lineWidth: isCrowded ? 2 : 4 };
    paint(pen, style, () => line(pen, spots.get(from), spots.get(to)));
  }
  for (const node of nodes) {
    const style = { strokeStyle: colourOf(node), lineWidth: 2, dash: [6, 4] };
    paint(pen, style, () => line(pen, spots.get(node.id), spots.get(node.site)));
  }
  pen.font = `11px ${FONT}`;
  for (const { from, to, latency_ms } of isCrowded ? [] : links) {
    const middle = spots.get(from).map((start, axis) => (start + spots.get(to)[axis]) / 2);
    label(pen, format(latency_ms), ...middle, FAINT);
  }
  pen.font = `600 ${isCrowded ? 10 : 12}px ${FONT}`;
  for (const node of nodes) drawNode(pen, node, spots.get(node.id), { isSite: sites.has(node.id), isCrowded });
  return spots;
}

const colourOf = ({ domain }) => SERIES[domain % SERIES.length];

function drawNode(pen, node, [x, y], { isSite, isCrowded }) {
  const size = isCrowded ? 8 : 13;
  const hasFailure = node.failedCells.length > 0;
  const fillStyle = node.isDown ? "#fff" : colourOf(node);
  const outline = hasFailure ? BAD : isSite ? INK : undefined;
  paint(pen, { fillStyle, strokeStyle: outline, lineWidth: 2 }, () => {
    if (isSite) pen.rect(x - size, y - size, 2 * size, 2 * size);
    else disc(pen, [x, y], size * 0.85);
  });
  if (node.isDown) {
    paint(pen, { strokeStyle: BAD, lineWidth: 3 }, () => cross(pen, x, y, size / 2));
  } else {
    Object.assign(pen, { fillStyle: "#fff", textAlign: "center", textBaseline: "middle" });
    pen.fillText(domainName(node.domain), x, y + 1);
  }
  const star = node.orchestrator === node.id ? "★ " : "";
  const failure = node.isDown ? " · down" : ` · ${node.failedCells.length} down`;
  if (hasFailure) label(pen, `${star}${node.id}${failure}`, x, y + size + 11, BAD);
  else if (!isCrowded || star || isSite) label(pen, `${star}${node.id}`, x, y + size + 11);
}
