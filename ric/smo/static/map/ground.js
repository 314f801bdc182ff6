// What does not move on the map: coverage, buildings and the scale.
import { FONT, INK } from "../colours.js";
import { rowsOf } from "../state.js";
import { label, line, paint } from "./pen.js";

export function drawGround({ width, height }, world, place, band) {
  const image = new OffscreenCanvas(width, height);
  const pen = image.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [left, top] = place({ x_m: 0, y_m: world.height_m });
  pen.imageSmoothingQuality = "high";
  pen.drawImage(
    coverage(world.tables.best_rsrp, band),
    left,
    top,
    world.width_m * place.scale,
    world.height_m * place.scale,
  );
  for (const corners of Map.groupBy(rowsOf(world.tables.corners), ({ building }) => building).values()) {
    paint(pen, { fillStyle: "#e3e0d8", strokeStyle: "#b9b4a8", lineWidth: 1 }, () => {
      for (const corner of corners) pen.lineTo(...place(corner));
      pen.closePath();
    });
  }
  const metres = 10 ** Math.floor(Math.log10(world.width_m / 3));
  const [x, y] = [left, top + world.height_m * place.scale + 8]; // In the margin, where no cell is.
  paint(pen, { strokeStyle: INK, lineWidth: 2 }, () => line(pen, [x, y], [x + metres * place.scale, y]));
  pen.font = `11px ${FONT}`;
  label(pen, `${metres} m`, x + metres * place.scale + 24, y);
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
    shades.flatMap((shade) => [250 - 52 * shade, 251 - 43 * shade, 254 - 29 * shade, 255]),
  );
  const image = new OffscreenCanvas(lines[0].rsrp_dbm.length, lines.length / bands.length);
  image.getContext("2d").putImageData(new ImageData(pixels, image.width), 0, 0);
  return image;
}
