// The xApps: their figures, logs and controls, and what an operator can do to them.
import { call, get, path } from "../api.js";
import { dropdown, h, outcomeLine, setChildren, setText, table } from "../dom.js";
import { entryList } from "../entries.js";
import { schemaFields } from "../form.js";
import { state } from "../state.js";

const HEADINGS = [
  "Name",
  "State",
  "Restarts",
  "Handler, ms",
  "Reports",
  "Dropped",
  "Applied",
  "Conflicts",
  "Other outcomes",
];

export function xappsView() {
  let chosen = null;
  const current = () => state.xapps.find(({ name }) => name === chosen) ?? state.xapps[0];
  const [list, bundled, outcome] = [table("xApps", (name) => (chosen = name)), dropdown("Bundled xApp"), outcomeLine()];
  const [title, errors, log, entries, panel] = [
    h("h2"),
    h("p", { class: "bad" }),
    h("pre", { tabindex: 0, "aria-label": "Log" }),
    entryList("Its controls"),
    settings(current),
  ];
  const deployer = h(
    "form",
    { class: "row", onsubmit: outcome.run(deploy) },
    h("h2", {}, "xApps"),
    bundled,
    h("button", { class: "primary" }, "Deploy"),
  );
  const main = h("section", { class: "card" }, deployer, outcome, list, title, errors, log, entries);

  async function deploy() {
    await call("PUT", path`/api/xapps/${bundled.value}`, { entry: state.about.bundled[bundled.value] });
    chosen = bundled.value;
  }

  function update() {
    // One that is there already has Start, which keeps its settings.
    bundled.offer(Object.keys(state.about.bundled).filter((name) => !state.xapps.some((xapp) => xapp.name === name)));
    deployer.lastChild.hidden = bundled.hidden = !bundled.length;
    list.show(HEADINGS, state.xapps.map(figures));
    const xapp = current();
    for (const part of [title, errors, log, entries, panel.root]) part.hidden = !xapp;
    if (!xapp) return;
    setText(title, `${xapp.name}: its log and latest controls`);
    const notes = [xapp.pending_reason, xapp.last_error, xapp.upgrade_error, xapp.config_error];
    setText(errors, notes.filter(Boolean).join("\n"));
    panel.update();
  }

  async function fetchMore() {
    const xapp = current();
    if (!xapp) return;
    entries.show(await get("/api/audit", { xapp: xapp.name, limit: 15 }));
    const text = xapp.revision ? await get(path`/api/xapps/${xapp.name}/logs`) : "Its output is in its own terminal.";
    const follows = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    setText(log, text || "It has written nothing.");
    if (follows) log.scrollTop = log.scrollHeight;
  }
  return { root: h("div", { class: "split" }, main, panel.root), update, fetchMore };
}

function figures({ name, state, shadow, restarts, handler_mean_ms, reports, dropped, controls }) {
  const { conflict = 0, ...failed } = controls.failed;
  const others = Object.entries(failed).map(([cause, count]) => `${count} ${cause.replaceAll("_", " ")}`);
  return [
    name,
    shadow ? `${state}, in shadow` : state,
    restarts,
    handler_mean_ms,
    reports,
    dropped,
    controls.applied,
    conflict,
    others.join(", ") || null,
  ];
}

function settings(current) {
  const [title, note, holder, outcome] = [h("h2"), h("p", { class: "faint" }), h("div"), outcomeLine()];
  const url = (end) => path`/api/xapps/${current().name}/${end}`;
  const isStopped = () => ["stopped", "stopping"].includes(current().state);
  const power = h("button", { onclick: outcome.run(() => call("POST", url(isStopped() ? "start" : "stop"))) });
  const shadow = h("button", { onclick: outcome.run(() => call("PUT", url("shadow"), { shadow: !current().shadow })) });
  const form = h(
    "form",
    { class: "stack", onsubmit: outcome.run(apply) },
    holder,
    h("div", {}, h("button", { class: "primary" }, "Apply")),
  );
  let [fields, madeFrom] = [null, null];

  async function apply() {
    const [sent, changes] = [fields, fields.changes()];
    await call("PATCH", url("config"), changes);
    sent.settle(changes);
    return "Applied.";
  }

  function update() {
    const { name, revision, entry, image, config, config_schema, priority } = current();
    if (title.textContent !== name) setText(outcome, "");
    setText(title, name);
    power.hidden = shadow.hidden = !revision;
    setText(power, isStopped() ? "Start" : "Stop");
    setText(shadow, current().shadow ? "Leave shadow" : "Put in shadow");
    form.hidden = !config_schema;
    const code = `${entry ?? image}${config_schema ? "" : ". It shows its settings once it has run."}`;
    setText(note, revision ? code : "It is attached, so whoever started it controls it.");
    const source = JSON.stringify([name, config, priority, config_schema]);
    const isBeingEdited = fields && JSON.parse(madeFrom)[0] === name && Object.keys(fields.changes()).length > 0;
    if (!config_schema || source === madeFrom || isBeingEdited) return;
    [fields, madeFrom] = [schemaFields(config_schema, { ...config, priority }), source];
    setChildren(holder, [fields]);
  }
  return {
    root: h("aside", { class: "card" }, h("div", { class: "row" }, title, power, shadow), note, outcome, form),
    update,
  };
}
