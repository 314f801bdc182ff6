// The live map, with its key and a way to find a UE or a cell.
import { mapCanvas } from "../map/canvas.js";
import { bandsOf, bandStyle, isSector } from "../map/masts.js";
import { state } from "../state.js";
import { h, keyed, menu, setChildren, setPhrase } from "../ui/dom.js";
import { format } from "../words.js";

const ALL_BANDS = "All bands";
const key = (text, tip) => ({ text, tip });
const KEYS = [
  key("◔ cell", "A cell is one antenna on one carrier. It is filled by its load."),
  key("● UE", "A user's device, with a line to the cell that serves it."),
  key("▲ outage", "A UE that gets less than it needs, or has no link."),
  key("◎ handover", "A UE that has just moved to another cell."),
  key("✕ failure", "A cell that is down, or a UE that has just lost its link."),
  key("▒ weak coverage", "Where the best cell is 20 to 60 dB weaker than at the strongest place."),
];
const SECTORS = key("◗ sector", "A wedge points where its cell does, and fills with its load. zz is asleep.");
const INDOORS = key("■ UE indoors", "It stays in its building.");

function bandKey(text) {
  const [frequency, index] = JSON.parse(text);
  const { colour, name } = bandStyle(index);
  const swatch = h("span", {}, "■ ");
  swatch.style.color = colour;
  return h("span", {}, swatch, `${frequency}: ${name}, ${index ? "further out" : "nearest the mast"}`);
}

export function mapPanel() {
  const canvas = mapCanvas();
  const band = menu("Band");
  const keys = h("p", { class: "row faint keys" });
  const bandKeys = h("p", { class: "row faint keys", "aria-label": "Bands" });
  const bandKeysFor = keyed(bandKey);
  const stage = h("div", { class: "stage" }, canvas);

  function update() {
    const cells = [...state.truth.cells.values()];
    const bands = bandsOf(cells);
    const names = bands.map((frequency) => `${format(frequency)} GHz`);
    band.hidden = bands.length < 2;
    bandKeys.hidden = band.hidden;
    band.offer([ALL_BANDS, ...names]);
    canvas.showBand(bands[names.indexOf(band.value)] ?? null);
    setChildren(bandKeys, bandKeysFor(names.map((name, index) => JSON.stringify([name, index]))));
    const hasIndoors = [...state.truth.ues.values()].some(({ indoors }) => indoors);
    setPhrase(keys, [KEYS, cells.some(isSector) ? SECTORS : [], hasIndoors ? INDOORS : []]);
    stage.style.setProperty("--shape", state.world.width_m / state.world.height_m);
  }
  return { parts: [stage, bandKeys, keys], band, update, animate: canvas.draw };
}
