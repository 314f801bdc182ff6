// The xApps: their states and figures, and for the chosen one its errors, its log, its controls and its settings.
import { get, path } from "../api.js";
import { controlFeed } from "../history.js";
import { controlList } from "../panels/controls.js";
import { changeXapp, settingsPanel, xappIs } from "../panels/settings.js";
import { stateOf, xappLink } from "../phrases.js";
import { choose, chosen } from "../route.js";
import { learnOfChange, state } from "../state.js";
import { card, h, keyed, menu, note, row, setChildren, setText } from "../ui/dom.js";
import { feedback, form } from "../ui/feedback.js";
import { table } from "../ui/table.js";
import { format, wordsOf } from "../words.js";

const MOST_CONTROLS = 100;
const figure = (title, tip, number, unit) => ({ title, tip, unit, number, phrase: (xapp) => format(number(xapp)) });
const COLUMNS = [
  { title: "Name", phrase: ({ name }) => xappLink(name) },
  { title: "State", phrase: stateOf },
  figure("Restarts", "How often the SMO has had to start it again.", ({ restarts }) => restarts),
  figure("Handler", "The mean time that it takes to answer.", ({ handler_mean_ms }) => handler_mean_ms, "ms"),
  figure("Reports", "Those that it has got since the broker started.", ({ reports }) => reports),
  figure("Dropped", "Reports and messages that it lost by being slow.", ({ dropped }) => dropped),
  figure("Applied", "The changes that it has made since the broker started.", ({ controls }) => controls.applied),
  { title: "Other outcomes", tip: "How the rest of its controls ended.", phrase: otherOutcomes },
];

function otherOutcomes({ controls }) {
  const counts = Object.entries(controls.failed).map(([cause, count]) => `${count} ${wordsOf(cause)}`);
  return counts.join(", ") || "–";
}

/** Each with a heading that says whose trouble it is, and whether it is over. */
function* troublesOf(xapp) {
  const isUp = ["running", "attached", "upgrading"].includes(xapp.state);
  if (xapp.state === "crash-loop") {
    yield ["bad", `${xapp.name} keeps crashing, and has been started again ${xapp.restarts} times.`, xapp.last_error];
  } else if (xapp.last_error) {
    const heading = isUp ? `An earlier error of ${xapp.name}, which runs now:` : `The last error of ${xapp.name}:`;
    yield [isUp ? "" : "bad", heading, xapp.last_error];
  }
  if (xapp.pending_reason) yield ["warn", "It cannot start yet:", xapp.pending_reason];
  if (xapp.refusal) yield ["warn", "A network refused one of its subscriptions:", xapp.refusal];
  if (xapp.config_error) yield ["warn", "A change of its settings was undone:", xapp.config_error];
  if (xapp.upgrade_error) {
    const heading = `An upgrade failed, so revision ${xapp.revision} stays. This error is the new version's, not its own:`;
    yield ["warn", heading, xapp.upgrade_error];
  }
}

function troubleBox(key) {
  const [tone, heading, text] = JSON.parse(key);
  return h("div", { class: `box ${tone}` }, h("b", {}, heading), text ? h("pre", { tabindex: 0 }, text) : "");
}

export function xappsView() {
  const list = table("xApps", { pageSize: 10, empty: "No xApp is deployed." });
  const bundled = menu("Bundled xApp");
  const outcome = feedback();
  const deployer = form(deploy, "group", bundled, h("button", { class: "primary" }, "Deploy"));
  const troubles = h("div", { class: "stack", "aria-label": "Its troubles" });
  const troublesFor = keyed(troubleBox);
  const logTitle = h("h2");
  const log = h("pre", { class: "log", tabindex: 0, "aria-label": "Log" });
  const entries = controlList("Its controls", { pageSize: 5 });
  const detail = card(troubles, logTitle, log, h("h2", {}, "Its latest controls"), entries);
  const about = note("The control programs that the RIC runs. Choose one for its log and its settings.");
  const main = h(
    "div",
    { class: "stack" },
    card(row(h("h2", { class: "grow" }, "xApps"), deployer), about, outcome, list),
    detail,
  );
  const settings = settingsPanel();
  const sent = controlFeed(MOST_CONTROLS);
  let shownName = null;

  const current = () => state.xapps.find(({ name }) => name === chosen("xapp")) ?? state.xapps[0];

  function deploy() {
    const name = bundled.value;
    async function send() {
      await changeXapp("PUT", name, "", { entry: state.about.bundled[name] });
      await learnOfChange();
      choose({ xapp: name });
    }
    outcome.attempt(send, xappIs(name, Boolean));
  }

  function update() {
    // One that is there already has Start, which keeps its settings.
    bundled.offer(Object.keys(state.about.bundled).filter((name) => !state.xapps.some((xapp) => xapp.name === name)));
    deployer.hidden = !bundled.length;
    const xapp = current();
    list.show(COLUMNS, state.xapps, ({ name }) => name, xapp?.name);
    detail.hidden = !xapp;
    settings.root.hidden = !xapp;
    if (!xapp) return;
    if (xapp.name !== shownName) {
      setText(log, "");
      entries.clear();
    }
    shownName = xapp.name;
    setText(logTitle, `The log of ${xapp.name}`);
    setChildren(troubles, troublesFor([...troublesOf(xapp)].map((trouble) => JSON.stringify(trouble))));
    settings.show(xapp);
  }

  async function refresh() {
    const xapp = current();
    if (!xapp) return;
    const isRemoved = (error) => (error.status === 404 ? "" : Promise.reject(error));
    const [rows, text] = await Promise.all([
      sent.refresh({ xapp: xapp.name }),
      xapp.revision ? get(path`/api/xapps/${xapp.name}/logs`).catch(isRemoved) : "Its output is in its own terminal.",
    ]);
    if (xapp.name !== shownName) return;
    entries.show(rows);
    const followsTheEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    setText(log, text || "It has written nothing.");
    if (followsTheEnd) log.scrollTop = log.scrollHeight;
  }
  return { main, side: settings.root, update, refresh };
}
