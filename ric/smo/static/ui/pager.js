// A search box and a pair of buttons that show a long list a page at a time.
import { h, row, setText, signButton } from "./dom.js";

const FEW = 5; // So few need no search.

/** `page(items, textOf)` gives the items to show. `onchange` is called when the user has changed which those are. */
export function pager(label, pageSize, onchange) {
  let number = 0;
  function turnTo(next) {
    number = next;
    onchange();
  }
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": `Search ${label}` });
  search.oninput = () => turnTo(0);
  const count = h("span", { class: "faint grow end" });
  const previous = signButton("‹", "Previous", () => turnTo(number - 1));
  const next = signButton("›", "Next", () => turnTo(number + 1));
  const turners = h("span", { class: "group" }, previous, next);
  const root = row(search, count, turners);
  root.hidden = true;

  function page(items, textOf) {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const hasAll = (text) => words.every((word) => text.includes(word));
    const found = words.length ? items.filter((item) => hasAll(textOf(item).toLowerCase())) : items;
    const last = Math.max(Math.ceil(found.length / pageSize) - 1, 0);
    number = Math.min(number, last);
    const first = number * pageSize;
    const shown = found.slice(first, first + pageSize);
    const range = shown.length ? `${first + 1}–${first + shown.length} of ${found.length}` : "None";
    setText(count, words.length ? `${range} found among ${items.length}` : range);
    turners.hidden = last === 0;
    previous.disabled = number === 0;
    next.disabled = number === last;
    root.hidden = items.length <= Math.min(pageSize, FEW) && !words.length;
    return shown;
  }
  return Object.assign(root, { page, isPastFirst: () => number > 0 });
}
