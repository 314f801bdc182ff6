// A list of controls: what each asked for, who sent it and why, and how it ended.
import { outcomeOf, requestOf, xappLink } from "../phrases.js";
import { run, state } from "../state.js";
import { h, keyed, note, reachedFor, setChildren, setPhrase, setText, textOf } from "../ui/dom.js";
import { pager } from "../ui/pager.js";
import { seconds } from "../words.js";

export const headOf = (entry) => [requestOf(entry), " ", outcomeOf(entry)];

export function originOf({ time_s, xapp }) {
  const sender = state.xapps.some(({ name }) => name === xapp) ? xappLink(xapp) : xapp;
  return [`${seconds(time_s)}, by `, sender];
}

export const whyOf = ({ reason, detail }) => [reason, detail].filter(Boolean).map((text) => ` · ${text}`);

export const reportLink = ({ number }) => ({ text: "Its report", go: { report: `${run().run}.${number}` } });

const footOf = (entry) => [originOf(entry), " · ", reportLink(entry), whyOf(entry)];

/** `show` takes rows of the table `controls`, and lists the newest first. It stands still while it is being read. */
export function controlList(label, { pageSize, empty = "None in this run." }) {
  const list = h("ul", { class: "entries", "aria-label": label });
  const nothing = note("Loading…");
  const pages = pager(label, pageSize, draw);
  const root = h("div", { class: "stack" }, pages, list, nothing);
  const isReachedFor = reachedFor(root);
  const itemsFor = keyed(() => h("li", {}, h("p"), h("p", { class: "faint" })));
  let entries = [];
  let shownFor = null;

  function draw() {
    const shown = pages.page(entries, (entry) => textOf([headOf(entry), " ", footOf(entry)]));
    const items = itemsFor(shown.map(({ number }) => number));
    items.forEach((item, index) => {
      setPhrase(item.firstChild, headOf(shown[index]));
      setPhrase(item.lastChild, footOf(shown[index]));
    });
    setChildren(list, items);
    setText(nothing, entries.length ? "" : empty);
  }

  function show(rows) {
    const subject = JSON.stringify([run()?.network, run()?.run, location.hash]);
    const isBeingRead = entries.length > 0 && subject === shownFor && (isReachedFor() || pages.isPastFirst());
    if (isBeingRead) return;
    shownFor = subject;
    entries = rows.toSorted((a, b) => b.number - a.number);
    draw();
  }

  /** Until the controls of something else have come. */
  function clear() {
    entries = [];
    draw();
    setText(nothing, "Loading…");
  }
  return Object.assign(root, { show, clear });
}
