// What an operator can do to one xApp: stop it, put it in shadow, remove it, and change its settings.
import { call, get, path } from "../api.js";
import { learnOfChange } from "../state.js";
import { confirmed } from "../ui/confirm.js";
import { button, card, h, note, row, setChildren, setPhrase, setText, withCode } from "../ui/dom.js";
import { feedback, form } from "../ui/feedback.js";
import { schemaFields } from "../ui/form.js";

const SET_AT_DEPLOYMENT = ["shard", "shards"];

export const changeXapp = (method, name, end, body) =>
  call(method, path`/api/xapps/${name}` + `${end}?by=dashboard`, body);

const settingsOf = ({ config, priority }) => ({ ...config, priority });
const isStopped = ({ state }) => ["stopped", "stopping"].includes(state);

/** A question for `attempt`: whether the xApp, or undefined if it is gone, now meets a condition. */
export const xappIs = (name, condition) => async () =>
  condition((await get("/api/xapps")).find((one) => one.name === name));

export function settingsPanel() {
  const title = h("h2");
  const purpose = h("p");
  const code = note();
  const outcome = feedback();
  const power = button("", startOrStop);
  const shadow = button("", toggleShadow);
  const actions = row(power, shadow, h("span", { class: "grow" }), button("Remove", remove, "danger"));
  const holder = h("div");
  const saved = feedback();
  const apply = h("div", { class: "stack sticky" }, saved, row(h("button", { class: "primary" }, "Apply")));
  const editor = form(save, "stack", h("h3", {}, "Settings"), holder, apply);
  const root = card(title, purpose, code, actions, outcome, editor);
  root.classList.add("side");
  root.setAttribute("aria-label", "Settings");
  let xapp = null;
  let fields = null;
  let madeFrom = null;

  function startOrStop() {
    const { name } = xapp;
    const stops = !isStopped(xapp);
    const wasDone = xappIs(name, (now) => isStopped(now) === stops);
    outcome.attempt(() => changeXapp("POST", name, stops ? "/stop" : "/start"), wasDone);
  }

  function toggleShadow() {
    const { name } = xapp;
    const wanted = !xapp.shadow;
    const wasDone = xappIs(name, (now) => now.shadow === wanted);
    outcome.attempt(() => changeXapp("PUT", name, "/shadow", { shadow: wanted }), wasDone);
  }

  async function remove() {
    const { name } = xapp;
    const consequence = "It stops, and its settings, its store and its data folder are deleted for good.";
    if (await confirmed(`Remove ${name}?`, consequence, "Remove"))
      outcome.attempt(() => changeXapp("DELETE", name, ""));
  }

  function save() {
    const { name } = xapp;
    const sentFrom = fields;
    const changes = fields.changes();
    const holds = (now) =>
      Object.keys(changes).every((key) => JSON.stringify(settingsOf(now)[key]) === JSON.stringify(changes[key]));
    async function send() {
      if (!Object.keys(changes).length) return "Nothing was changed.";
      try {
        await changeXapp("PATCH", name, "/config", changes);
      } catch (error) {
        if (error.status < 500) sentFrom.markRefused(changes);
        throw error;
      }
      await learnOfChange();
      sentFrom.markApplied(changes);
      return "Applied.";
    }
    saved.attempt(send, xappIs(name, holds));
  }

  function show(chosen) {
    if (xapp?.name !== chosen.name) for (const line of [outcome, saved]) line.clear();
    xapp = chosen;
    const { name, revision, version, entry, image, config_schema } = xapp;
    setText(title, name);
    setPhrase(purpose, withCode(String(config_schema?.description ?? "").split("\n\n")[0]));
    const source = [entry ?? image ?? "A command", version && `version ${version}`, `revision ${revision}`];
    const waiting = config_schema ? "" : ". It shows its settings once it has run.";
    setText(
      code,
      revision ? source.filter(Boolean).join(" · ") + waiting : "It is attached, so whoever started it controls it.",
    );
    actions.hidden = !revision;
    setText(power, isStopped(xapp) ? "Start" : "Stop");
    setText(shadow, xapp.shadow ? "Leave shadow" : "Put in shadow");
    editor.hidden = !config_schema;
    if (!config_schema) return;
    const key = JSON.stringify([name, config_schema]);
    if (key !== madeFrom) fields = schemaFields(config_schema, { leaveOut: SET_AT_DEPLOYMENT });
    madeFrom = key;
    setChildren(holder, [fields]);
    fields.follow(settingsOf(xapp));
  }
  return { root, show };
}
