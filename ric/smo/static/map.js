// The map's canvas: the ground, which is drawn once, and on each frame the cells and the moving UEs.
import { cross } from "./chart.js";
import { BAD, blank, FAINT, h, INK } from "./dom.js";
import { drawCells, isInWedge, isWedge, layOut, outlineWedge } from "./masts.js";
import { disc, fit, label, line, paint } from "./scene.js";
import { POLL_MS, rowsOf, state } from "./state.js";

const [FLASH_MS, REACH_PX, CROWD] = [1500, 16, 300];

export function mapCanvas() {
  const canvas = h("canvas", { role: "img", "aria-label": "Map of the cells and UEs", onclick: pick });
  const flashes = new Map(); // By UE.
  let [ground, seen, place] = [{}, null, null];
  let band = null; // The frequency of the only one that is shown.

  const isShown = (cell) => band === null || cell?.frequency_ghz === band;
  const shown = (table) =>
    [...state.truth[table].values()].filter((row) => isShown(table === "ues" ? state.truth.cells.get(row.cell) : row));

  function flash(id, failed) {
    flashes.set(id, { failed, at: performance.now() });
  }

  function noteChanges() {
    seen = state.truth;
    for (const [id, { cell }] of seen.ues) {
      const before = state.truthBefore?.ues.get(id)?.cell ?? cell;
      if (before !== cell && before !== -1) flash(id, cell === -1);
    }
  }

  function pick({ offsetX, offsetY }) {
    if (!ground.shapes) return;
    const wedges = [...ground.shapes].filter(([, shape]) => isWedge(shape));
    const hit = wedges.find(([, shape]) => isInWedge(shape, [offsetX, offsetY]));
    if (hit) {
      state.selected = { table: "cells", id: hit[0] };
      return;
    }
    let [nearest, least] = [null, REACH_PX];
    for (const table of ["cells", "ues"]) {
      for (const row of shown(table)) {
        if (table === "cells" && isWedge(ground.shapes.get(row.id))) continue;
        const [x, y] = place(row);
        const distance = Math.hypot(x - offsetX, y - offsetY) - (table === "cells" ? 8 : 0);
        if (distance < least) [nearest, least] = [{ table, id: row.id }, distance];
      }
    }
    state.selected = nearest;
  }

  function draw(now) {
    const { world, truth, selected } = state;
    const { pen, width, height } = blank(canvas);
    if (!truth || !width) return;
    if (!world.width_m)
      return label(pen, "A recorded trace has no positions. Its measurements are under Tables.", width / 2, height / 2);
    place = fit([0, 0, world.width_m, world.height_m], width, height, 14);
    const isResized = ground.image?.width !== canvas.width || ground.image?.height !== canvas.height;
    if (ground.world !== world || ground.band !== band || isResized) {
      const all = layOut([...truth.cells.values()], place);
      const shapes = new Map(shown("cells").map(({ id }) => [id, all.get(id)]));
      ground = { world, band, shapes, image: drawGround(canvas, world, place, band) };
    }
    pen.drawImage(ground.image, 0, 0, width, height);
    if (seen !== truth) noteChanges();
    const ues = shown("ues");
    const spots = new Map(ues.map((ue) => [ue.id, place(between(ue, (now - truth.at) / POLL_MS))]));
    drawUes(pen, ues, spots, ground.shapes);
    for (const [id, { failed, at }] of flashes) {
      const age = Math.max(now - at, 0) / FLASH_MS;
      if (age > 1 || !spots.has(id)) flashes.delete(id);
      else if (failed) paint(pen, { strokeStyle: BAD, lineWidth: 3 }, () => cross(pen, ...spots.get(id), 9));
      else
        paint(pen, { strokeStyle: INK, lineWidth: 2.5 * (1 - age) + 0.1 }, () =>
          disc(pen, spots.get(id), 6 + 14 * age),
        );
    }
    drawCells(pen, shown("cells"), ground.shapes);
    if (selected?.table === "ues" && spots.has(selected.id)) frame(pen, { spot: spots.get(selected.id) });
    if (selected?.table === "cells" && ground.shapes.has(selected.id)) frame(pen, ground.shapes.get(selected.id));
  }
  return Object.assign(canvas, { draw, flash, showBand: (frequency) => (band = frequency) });
}

function frame(pen, shape) {
  const [x, y] = shape.spot;
  if (isWedge(shape)) paint(pen, { strokeStyle: INK, lineWidth: 3 }, () => outlineWedge(pen, shape));
  else paint(pen, { strokeStyle: INK, lineWidth: 2, dash: [4, 3] }, () => pen.rect(x - 20, y - 20, 40, 40));
}

/** On the way from where the last poll saw the UE to where this one did. */
function between(ue, progress) {
  const before = state.truthBefore?.ues.get(ue.id) ?? ue;
  const share = Math.min(Math.max(progress, 0), 1);
  return { x_m: before.x_m + (ue.x_m - before.x_m) * share, y_m: before.y_m + (ue.y_m - before.y_m) * share };
}

function drawUes(pen, ues, spots, shapes) {
  const served = Map.groupBy(ues, ({ cell }) => cell);
  const radius = state.truth.ues.size > CROWD ? 2.5 : 4.5;
  const square = ([x, y]) => pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
  for (const cell of state.truth.cells.keys()) {
    if (!served.has(cell) || !shapes.has(cell)) continue;
    const { colour, spot } = shapes.get(cell);
    // One path for each line: a path of many crossing lines is far slower to draw.
    for (const { id } of served.get(cell))
      paint(pen, { strokeStyle: `${colour}66`, lineWidth: 1 }, () => line(pen, spot, spots.get(id)));
    for (const { id, outage, indoors } of served.get(cell)) {
      if (outage) continue;
      paint(pen, { fillStyle: colour }, () => (indoors ? square(spots.get(id)) : disc(pen, spots.get(id), radius)));
    }
  }
  for (const { id, outage, cell } of ues) {
    if (!outage && cell !== -1) continue;
    const [x, y] = spots.get(id);
    paint(pen, { fillStyle: outage ? BAD : FAINT }, () =>
      [
        [0, -1.6],
        [1.4, 1],
        [-1.4, 1],
      ].forEach(([dx, dy]) => pen.lineTo(x + dx * radius, y + dy * radius)),
    );
  }
}

function drawGround({ width, height }, world, place, band) {
  const image = new OffscreenCanvas(width, height);
  const pen = image.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [left, top] = place({ x_m: 0, y_m: world.height_m });
  pen.drawImage(
    coverage(world.tables.best_rsrp, band),
    left,
    top,
    world.width_m * place.scale,
    world.height_m * place.scale,
  );
  for (const corners of Map.groupBy(rowsOf(world.tables.corners), ({ building }) => building).values()) {
    paint(pen, { fillStyle: "#dcd6ca", strokeStyle: "#a59e90", lineWidth: 1 }, () => {
      for (const corner of corners) pen.lineTo(...place(corner));
      pen.closePath();
    });
  }
  const metres = 10 ** Math.floor(Math.log10(world.width_m / 3));
  const [x, y] = [left + 12, top + world.height_m * place.scale - 10];
  paint(pen, { strokeStyle: INK, lineWidth: 2 }, () => line(pen, [x, y], [x + metres * place.scale, y]));
  pen.font = "11px system-ui, sans-serif";
  label(pen, `${metres} m`, x + (metres * place.scale) / 2, y - 9);
  return image;
}

/** From 0 where a band's best cell is strong, to 1 from 20 to 60 dB under its strongest place. */
function shadesOf(lines) {
  const powers = lines.toReversed().flatMap(({ rsrp_dbm }) => rsrp_dbm);
  const strongest = powers.reduce((most, power) => Math.max(most, power));
  return powers.map((power) => Math.min(Math.max((strongest - power - 20) / 40, 0), 1));
}

/** Of one band, or else the mean shade of all, since the lowest would be the strongest everywhere. */
function coverage(table, band) {
  const lines = rowsOf(table).filter(({ frequency_ghz }) => band === null || frequency_ghz === band);
  const bands = [...Map.groupBy(lines, ({ frequency_ghz }) => frequency_ghz).values()].map(shadesOf);
  const shades = bands[0].map((_, pixel) => bands.reduce((sum, shades) => sum + shades[pixel], 0) / bands.length);
  const pixels = Uint8ClampedArray.from(
    shades.flatMap((shade) => [252 - 72 * shade, 253 - 60 * shade, 255 - 40 * shade, 255]),
  );
  const image = new OffscreenCanvas(lines[0].rsrp_dbm.length, lines.length / bands.length);
  image.getContext("2d").putImageData(new ImageData(pixels, image.width), 0, 0);
  return image;
}
