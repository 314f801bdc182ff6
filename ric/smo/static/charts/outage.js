// Outage by its cause. The SMO names and explains the causes, and each has one colour everywhere.
import { BAD } from "../colours.js";
import { periodOf } from "../history.js";
import { state } from "../state.js";

const COLOURS = ["#7d63d1", "#eaa73c", "#d9534c", "#5aa3d6", "#2f9e7c", "#7a5a3c"];
const UNNAMED = { title: "Outage", sentence: "The network does not say why.", colour: BAD };

export const causes = () => state.outageCauses.map((cause, index) => ({ ...cause, colour: COLOURS[index] ?? BAD }));

export const causeNamed = (name) => causes().find((cause) => cause.name === name) ?? UNNAMED;

/** A series of bars for each cause, with a bar only where `shareOf(row, cause)` is above zero. */
export function outageBars(rows, shareOf) {
  return causes().map((cause) => {
    const hit = rows.filter((row) => shareOf(row, cause) > 0);
    return {
      name: cause.title,
      tip: cause.sentence,
      colour: cause.colour,
      x: hit.map(({ time_s }) => time_s),
      y: hit.map((row) => shareOf(row, cause)),
      widths: hit.map(periodOf),
    };
  });
}
