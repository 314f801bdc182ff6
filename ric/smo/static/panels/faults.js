// Makes something happen to the network or the RIC. The SMO says which kinds of event there are, and what each takes.
import { call, get } from "../api.js";
import { selection } from "../route.js";
import { labPath, state } from "../state.js";
import { button, h, menu, setChildren, setText } from "../ui/dom.js";
import { feedback, form } from "../ui/feedback.js";
import { schemaFields } from "../ui/form.js";
import { titleOf } from "../words.js";

export const happen = (event) => call("POST", `${labPath("events")}&by=dashboard`, event);

export function faultDialog() {
  const kinds = menu("What happens", showFields);
  const meaning = h("p");
  const holder = h("div");
  const outcome = feedback();
  const inject = h("button", { class: "primary" }, "Inject");
  const close = button("Close", () => root.close());
  const buttons = h("div", { class: "row end" }, close, inject);
  const body = form(() => outcome.attempt(send), "stack", kinds, meaning, holder, outcome, buttons);
  const root = h("dialog", { "aria-label": "Inject a fault" }, h("h2", {}, "Inject a fault"), body);
  let schemas = {};
  let fields = null;

  function showFields() {
    const schema = schemas[kinds.value];
    const selected = selection()?.table === "cells" ? [selection().id] : [];
    const cell = [...new Set([...selected, ...state.truth.cells.keys()])];
    fields = schemaFields(schema, { menus: { cell, xapp: state.xapps.map(({ name }) => name) } });
    setText(meaning, schema.description ?? "");
    setChildren(holder, [fields]);
    outcome.clear();
  }

  async function send() {
    await happen({ event: kinds.value, ...fields.values() });
    root.close();
  }

  async function load() {
    inject.disabled = true;
    schemas = await get("/api/lab/event-kinds");
    kinds.offer(Object.keys(schemas).map((kind) => [kind, titleOf(kind)]));
    showFields();
    inject.disabled = false;
  }

  function open() {
    root.showModal();
    outcome.attempt(load);
  }
  return { root, open };
}
