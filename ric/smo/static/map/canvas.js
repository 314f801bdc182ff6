// The map's canvas: the ground, which is drawn once, and on each frame the cells and the moving UEs.
import { BAD, FAINT, INK } from "../colours.js";
import { choose, selecting, selection } from "../route.js";
import { state } from "../state.js";
import { h } from "../ui/dom.js";
import { drawGround } from "./ground.js";
import { drawCells, isInWedge, isWedge, layOut, outlineWedge } from "./masts.js";
import { blank, cross, disc, fit, line, paint } from "./pen.js";

const FLASH_MS = 1500;
const LONGEST_GLIDE_MS = 1000;
const REACH_PX = 16;
const CROWD = 300; // UEs.
const NARROW_PX = 500;

export function mapCanvas() {
  const canvas = h("canvas", { role: "img", "aria-label": "Map of the cells and UEs", onclick: pick });
  const flashes = new Map(); // By UE.
  let ground = {};
  let seen = null;
  let drawn = { view: null, at: 0 };
  let place = null;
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
    if (hit) return choose(selecting("cells", hit[0]));
    let nearest = null;
    let least = REACH_PX;
    for (const table of ["cells", "ues"]) {
      for (const row of shown(table)) {
        if (table === "cells" && isWedge(ground.shapes.get(row.id))) continue;
        const [x, y] = place(row);
        const distance = Math.hypot(x - offsetX, y - offsetY) - (table === "cells" ? 8 : 0);
        if (distance < least) [nearest, least] = [{ table, id: row.id }, distance];
      }
    }
    choose(selecting(nearest?.table, nearest?.id));
  }

  function draw(now) {
    const { world, truth } = state;
    const selected = selection();
    const view = JSON.stringify([
      truth.time_s,
      band,
      selected,
      canvas.clientWidth,
      canvas.clientHeight,
      devicePixelRatio,
    ]);
    if (view !== drawn.view || world !== ground.world) drawn = { view, at: now };
    if (now - drawn.at > FLASH_MS && !flashes.size) return; // Nothing moves any more.
    const { pen, width, height } = blank(canvas);
    if (!width) return;
    place = fit([0, 0, world.width_m, world.height_m], width, height, 14);
    const isResized = ground.image?.width !== canvas.width || ground.image?.height !== canvas.height;
    if (ground.world !== world || ground.band !== band || isResized) {
      const all = layOut([...truth.cells.values()], place, world.width_m * world.height_m * place.scale ** 2);
      const shapes = new Map(shown("cells").map(({ id }) => [id, all.get(id)]));
      ground = { world, band, shapes, image: drawGround(canvas, world, place, band) };
    }
    pen.drawImage(ground.image, 0, 0, width, height);
    if (seen !== truth) noteChanges();
    const ues = shown("ues");
    const progress = (now - truth.at) / Math.min(truth.at - (state.truthBefore?.at ?? 0), LONGEST_GLIDE_MS);
    const spots = new Map(ues.map((ue) => [ue.id, place(between(ue, progress))]));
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
    if (selected?.table === "ues" && spots.has(selected.id)) frame(pen, { spot: spots.get(selected.id), radius: 10 });
    if (selected?.table === "cells" && ground.shapes.has(selected.id)) frame(pen, ground.shapes.get(selected.id));
  }
  return Object.assign(canvas, { draw, showBand: (frequency) => (band = frequency) });
}

function frame(pen, shape) {
  if (isWedge(shape)) paint(pen, { strokeStyle: INK, lineWidth: 3 }, () => outlineWedge(pen, shape));
  else paint(pen, { strokeStyle: INK, lineWidth: 2, dash: [4, 3] }, () => disc(pen, shape.spot, shape.radius + 4));
}

/** On the way from where the last poll saw the UE to where this one did. */
function between(ue, progress) {
  const before = state.truthBefore?.ues.get(ue.id) ?? ue;
  const share = Math.min(Math.max(progress, 0), 1);
  return { x_m: before.x_m + (ue.x_m - before.x_m) * share, y_m: before.y_m + (ue.y_m - before.y_m) * share };
}

function drawUes(pen, ues, spots, shapes) {
  const served = Map.groupBy(ues, ({ cell }) => cell);
  const radius = state.truth.ues.size > CROWD || pen.canvas.clientWidth < NARROW_PX ? 2.5 : 4;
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
