// Whatever the network declares and reports, which needs no Lab.
import { reportTable } from "../panels/report-table.js";
import { choose, chosen } from "../route.js";
import { network } from "../state.js";
import { card, h, menu, note, row, withCode } from "../ui/dom.js";
import { table } from "../ui/table.js";
import { titleOf } from "../words.js";

const ORDER = ["cells", "ues", "slices"];
const CONTROL_COLUMNS = [
  { title: "Control", phrase: ([name]) => ({ text: titleOf(name), tip: `In an xApp it is ${name}.` }) },
  { title: "Meaning", phrase: ([, { description }]) => withCode(description) },
];

export function tablesView() {
  const choice = menu("Table", () => choose({ table: choice.value }));
  const report = reportTable();
  const controls = table("Controls", { empty: "This network takes no controls." });
  const main = card(row(h("h2", { class: "grow" }, "The latest report"), choice), report.root);
  const side = card(
    h("h2", {}, "What it accepts"),
    note("The controls that xApps may send to this network."),
    controls,
  );
  side.classList.add("side", "narrow");

  function update() {
    const declared = Object.keys(network().measurements);
    const names = [...new Set([...ORDER.filter((name) => declared.includes(name)), ...declared])];
    const current = names.find((name) => name === chosen("table")) ?? names[0];
    choice.offer(
      names.map((name) => [name, titleOf(name)]),
      current,
    );
    choice.hidden = !names.length;
    controls.show(CONTROL_COLUMNS, Object.entries(network().controls), ([name]) => name);
  }
  return { main, side, update, refresh: () => report.refresh(choice.value), isAvailable: () => Boolean(network()) };
}
