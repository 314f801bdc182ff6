// A table that pages, searches and sorts. On a phone each row becomes a block, so that nothing scrolls sideways.
import { h, keyed, note, setChildren, setPhrase, setText, textOf } from "./dom.js";
import { pager } from "./pager.js";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * `show` takes columns of {title, phrase(item), tip, unit, number(item)}, the items, and each one's key.
 * A column with `number` is sorted by that, and set to the right.
 */
export function table(label, { pageSize = 20, empty = "None." } = {}) {
  const head = h("tr");
  const body = h("tbody");
  const grid = h("table", { "aria-label": label }, h("thead", {}, head), body);
  const nothing = note("Loading…");
  const pages = pager(label, pageSize, draw);
  const root = h("div", { class: "stack" }, pages, h("div", { class: "scroller" }, grid), nothing);
  const headingsFor = keyed(() => h("th", { scope: "col" }, h("button", { type: "button" })));
  const linesFor = keyed(() => h("tr"));
  let content = { columns: [], items: [], keyOf: String };
  let order = null;

  function sortBy(title) {
    order = { title, sign: order?.title === title ? -order.sign : 1 };
    draw();
  }

  function sorted() {
    const column = content.columns.find((column) => nameOf(column) === order?.title);
    if (!column) return content.items;
    const byNumber = (a, b) => (column.number(a) ?? -Infinity) - (column.number(b) ?? -Infinity) || 0;
    const byText = (a, b) => collator.compare(textOf(column.phrase(a)), textOf(column.phrase(b)));
    const compare = column.number ? byNumber : byText;
    return content.items.toSorted((a, b) => order.sign * compare(a, b));
  }

  function drawHeading(heading, column) {
    const name = nameOf(column);
    const direction = order?.sign > 0 ? "ascending" : "descending";
    heading.setAttribute("aria-sort", order?.title === name ? direction : "none");
    heading.classList.toggle("number", Boolean(column.number));
    heading.firstChild.onclick = () => sortBy(name);
    if (column.tip) heading.firstChild.dataset.tip = column.tip;
    setText(heading.firstChild, name);
  }

  function draw() {
    const { columns, items, keyOf, current } = content;
    const headings = headingsFor(columns.map((column, index) => `${index} ${nameOf(column)}`));
    headings.forEach((heading, index) => drawHeading(heading, columns[index]));
    setChildren(head, headings);
    const shown = pages.page(sorted(), (item) => columns.map(({ phrase }) => textOf(phrase(item))).join(" "));
    const byKey = new Map(shown.map((item) => [keyOf(item), item]));
    const lines = linesFor([...byKey.keys()]);
    [...byKey].forEach(([key, item], index) => {
      lines[index].classList.toggle("current", key === current);
      drawLine(lines[index], columns, item);
    });
    setChildren(body, lines);
    grid.hidden = !shown.length;
    setText(nothing, items.length ? "" : empty);
  }

  /** `current` is the key of a row to set off. */
  function show(columns, items, keyOf, current) {
    content = { columns, items, keyOf, current };
    draw();
  }
  return Object.assign(root, { show });
}

const nameOf = ({ title, unit }) => (unit && !title.split(" ").includes(unit) ? `${title}, ${unit}` : title);

function drawLine(line, columns, item) {
  while (line.cells.length > columns.length) line.deleteCell(-1);
  columns.forEach((column, index) => {
    const cell = line.cells[index] ?? line.insertCell();
    if (cell.dataset.title !== nameOf(column)) cell.dataset.title = nameOf(column);
    cell.classList.toggle("number", Boolean(column.number));
    setPhrase(cell, column.phrase(item));
  });
}
