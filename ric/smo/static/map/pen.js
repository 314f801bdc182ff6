// What the map and the transport graph both draw with.
import { FONT, INK } from "../colours.js";

/** The canvas's context, cleared, in CSS pixels. */
export function blank(canvas) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${FONT}`;
  return { pen, width, height };
}

export function cross(pen, x, y, size) {
  for (const sign of [-1, 1]) {
    pen.moveTo(x - size, y - sign * size);
    pen.lineTo(x + size, y + sign * size);
  }
}

/** From metres to pixels, so that the box fills the canvas with north up. */
export function fit([left, bottom, right, top], width, height, margin) {
  const scale = Math.min((width - 2 * margin) / (right - left || 1), (height - 2 * margin) / (top - bottom || 1));
  const place = ({ x_m, y_m }) => [
    width / 2 + (x_m - (left + right) / 2) * scale,
    height / 2 - (y_m - (bottom + top) / 2) * scale,
  ];
  return Object.assign(place, { scale });
}

/** Text with a halo, which reads on any ground. */
export function label(pen, text, x, y, colour = INK) {
  pen.save();
  pen.setLineDash([]);
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 4,
    strokeStyle: "#fff",
    fillStyle: colour,
  });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
  pen.restore();
}

export function disc(pen, [x, y], radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** Strokes, and with `fillStyle` first fills, the path that `outline` makes. */
export function paint(pen, { dash = [], ...style }, outline) {
  pen.beginPath();
  outline();
  Object.assign(pen, style).setLineDash(dash);
  if (style.fillStyle) pen.fill();
  if (style.strokeStyle) pen.stroke();
}

export function line(pen, from, to) {
  pen.moveTo(...from);
  pen.lineTo(...to);
}
