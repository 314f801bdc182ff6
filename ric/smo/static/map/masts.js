// How the map draws cells. A lone omnidirectional one is a disc. Others are wedges around their mast, in a ring for each band.
import { BAD, FAINT, FONT, INK, SERIES } from "../colours.js";
import { cross, disc, label, paint } from "./pen.js";

const TURN = 2 * Math.PI;
const DEGREE = Math.PI / 180;
const CROWD = 25; // Masts.
const ROOM_FOR_A_DISC_PX = 70; // The side of the square that one needs with its label.
const SAME_MAST_PX = 8;
const HUB_PX = 7;
const RING_PX = 21;
const THINNEST_RING_PX = 5;
const WIDEST_WEDGE = 100 * DEGREE;
const WEDGE_GAP = 10 * DEGREE;
const SAME_WAY = 20 * DEGREE;
const SIZE_OF_CLASS = [1, 0.75, 0.55]; // Macro, micro and pico.
const BAND_LINES = [
  { name: "solid", dash: [] },
  { name: "dashed", dash: [6, 3] },
  { name: "dotted", dash: [2, 2] },
  { name: "dash-dotted", dash: [8, 2, 2, 2] },
];

/** The frequencies, lowest first. */
export const bandsOf = (cells) => [...new Set(cells.map((cell) => cell.frequency_ghz))].sort((a, b) => a - b);

export const bandStyle = (band) => ({
  colour: SERIES[band % SERIES.length],
  ...BAND_LINES[band % BAND_LINES.length],
});

export const isSector = (cell) => Number.isFinite(cell.azimuth_deg);

/** On the canvas, whose angles go clockwise from east. */
const heading = (cell) => ((cell.azimuth_deg ?? 0) - 90) * DEGREE;
const between = (a, b) => Math.abs(Math.atan2(Math.sin(a - b), Math.cos(a - b)));
const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);
const towards = ([x, y], angle, length) => [x + length * Math.cos(angle), y + length * Math.sin(angle)];

/** Each cell's shape, by its id. `spot` is the shape's middle, in pixels. */
export function layOut(cells, place, areaPx) {
  const bands = bandsOf(cells);
  const masts = groupByMast(cells, place, bands.length > 1 || cells.some(isSector) ? SAME_MAST_PX : 0);
  const crowded = masts.length > Math.min(CROWD, areaPx / (1.5 * ROOM_FOR_A_DISC_PX ** 2));
  const shapes = new Map();
  const isLone = (mast) => mast.cells.length === 1 && !isSector(mast.cells[0]);
  const shared = masts.filter((mast) => !isLone(mast));
  for (const mast of masts.filter(isLone)) {
    const [cell] = mast.cells;
    shapes.set(cell.id, { spot: mast.centre, radius: (crowded ? 7 : 14) * SIZE_OF_CLASS[cell.energy_class], crowded });
  }
  for (const mast of shared) {
    const others = shared.filter((other) => other !== mast);
    const room = 0.45 * Math.min(...others.map(({ centre }) => distance(centre, mast.centre)));
    for (const [id, wedge] of wedges(mast, room)) shapes.set(id, wedge);
  }
  cells.forEach((cell, index) => {
    const own = { colour: SERIES[index % SERIES.length], dash: [] };
    Object.assign(shapes.get(cell.id), bands.length > 1 ? bandStyle(bands.indexOf(cell.frequency_ghz)) : own);
  });
  return shapes;
}

function groupByMast(cells, place, reach) {
  const masts = [];
  for (const cell of cells) {
    const centre = place(cell);
    const mast = masts.find((other) => distance(other.centre, centre) <= reach);
    if (mast) mast.cells.push(cell);
    else masts.push({ centre, cells: [cell] });
  }
  return masts;
}

/** From the lowest band outwards. Cells of one band that would cover each other get a ring each. */
function ringsOf(cells) {
  const fitsBeside = (a, b) =>
    a.frequency_ghz === b.frequency_ghz && isSector(a) && isSector(b) && between(heading(a), heading(b)) > SAME_WAY;
  const rings = [];
  for (const cell of cells.toSorted((a, b) => a.frequency_ghz - b.frequency_ghz)) {
    const ring = rings.find((others) => others.every((other) => fitsBeside(cell, other)));
    if (ring) ring.push(cell);
    else rings.push([cell]);
  }
  return rings;
}

function* wedges({ centre, cells }, room) {
  const rings = ringsOf(cells);
  const size = Math.max(...cells.map((cell) => SIZE_OF_CLASS[cell.energy_class]));
  const widest = size * RING_PX * (rings.length === 1 ? 1.4 : 1);
  const thickness = Math.max(Math.min(widest, (room - HUB_PX) / rings.length), THINNEST_RING_PX);
  for (const [number, ring] of rings.entries()) {
    const inner = HUB_PX + number * thickness;
    const outer = inner + thickness - 2;
    for (const cell of ring) {
      const angle = heading(cell);
      const gaps = ring.filter((other) => other !== cell).map((other) => between(angle, heading(other)) - WEDGE_GAP);
      const width = isSector(cell) ? Math.min(WIDEST_WEDGE, ...gaps) : TURN;
      const spot = towards(centre, angle, inner + 0.55 * (outer - inner));
      yield [cell.id, { centre, spot, inner, outer, angle, width, hasTip: isSector(cell) && ring === rings.at(-1) }];
    }
  }
}

export const isWedge = (shape) => "outer" in shape;

export function isInWedge({ centre, inner, outer, angle, width }, [x, y]) {
  const away = distance(centre, [x, y]);
  return away >= inner && away <= outer + 2 && between(Math.atan2(y - centre[1], x - centre[0]), angle) <= width / 2;
}

/** The first `share` of it, clockwise. */
export function outlineWedge(pen, { centre, inner, outer, angle, width }, share = 1) {
  const start = angle - width / 2;
  pen.arc(...centre, outer, start, start + share * width);
  pen.arc(...centre, inner, start + share * width, start, true);
  pen.closePath();
}

/** `shapes` has one for each of the cells. Labels come last, so that no shape covers one. */
export function drawCells(pen, cells, shapes) {
  const inWedges = cells.filter(({ id }) => isWedge(shapes.get(id)));
  for (const cell of inWedges) drawWedge(pen, cell, shapes.get(cell.id));
  for (const cell of cells) if (!isWedge(shapes.get(cell.id))) drawDisc(pen, cell, shapes.get(cell.id));
  for (const cell of inWedges) labelWedge(pen, cell, shapes.get(cell.id));
}

function drawWedge(pen, cell, shape) {
  const { centre, outer, angle, dash } = shape;
  const colour = cell.on_air ? shape.colour : FAINT;
  paint(pen, { fillStyle: cell.on_air ? "#ffffffc0" : "#d5d9e0" }, () => outlineWedge(pen, shape));
  paint(pen, { fillStyle: colour }, () => outlineWedge(pen, shape, Math.min(cell.load_pct / 100, 1)));
  paint(pen, { strokeStyle: colour, lineWidth: 1.5, dash }, () => outlineWedge(pen, shape));
  if (shape.hasTip) {
    paint(pen, { fillStyle: colour }, () => {
      pen.lineTo(...towards(centre, angle - 5 / outer, outer));
      pen.lineTo(...towards(centre, angle, outer + 7));
      pen.lineTo(...towards(centre, angle + 5 / outer, outer));
    });
  }
}

/** Only with what fits inside it, so that labels never meet. */
function labelWedge(pen, cell, { spot, inner, outer }) {
  const thickness = outer - inner;
  if (cell.failed) return paint(pen, { strokeStyle: BAD, lineWidth: 3 }, () => cross(pen, ...spot, thickness * 0.3));
  const text = cell.on_air ? cell.id : "zz";
  pen.font = `600 9px ${FONT}`;
  if (pen.measureText(text).width <= thickness + 2) label(pen, text, ...spot, cell.on_air ? INK : FAINT);
}

function drawDisc(pen, cell, { spot, radius, crowded, dash, colour: own }) {
  const [x, y] = spot;
  const colour = cell.on_air ? own : FAINT;
  paint(pen, { fillStyle: "#fff", strokeStyle: colour, lineWidth: 2.5, dash }, () => disc(pen, spot, radius));
  paint(pen, { fillStyle: colour }, () => {
    pen.moveTo(x, y);
    pen.arc(x, y, radius, -Math.PI / 2, (cell.load_pct / 50 - 0.5) * Math.PI);
  });
  if (cell.failed) paint(pen, { strokeStyle: BAD, lineWidth: 3 }, () => cross(pen, x, y, radius * 0.55));
  const condition = cell.on_air ? `${Math.round(cell.load_pct)}%` : cell.failed ? "down" : "asleep";
  pen.font = `600 ${crowded || cell.energy_class ? 10 : 12}px ${FONT}`;
  label(pen, crowded && cell.on_air ? cell.id : `${cell.id} · ${condition}`, x, y + radius + 10);
}
