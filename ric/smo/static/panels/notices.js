// Says, above every view, whatever makes the page less than live: a lost service, a new run, or an old one on show.
import { Unanswered } from "../api.js";
import { choose } from "../route.js";
import { hasTruth, liveRun, loops, network, run, state } from "../state.js";
import { LIVE } from "../timeline.js";
import { button, h, keyed, setChildren } from "../ui/dom.js";
import { seconds, wallClock } from "../words.js";

const NEWS_S = 300; // For so long, a new run is news.
const NO_TOKEN =
  "This page needs the SMO's token. Open the link that “riclab demo” prints, or under Compose run “riclab login”.";

const dismissed = new Set();
const runName = () => `${liveRun().network} ${liveRun().run}`;
const ACTIONS = {
  "Back to live": () => choose(LIVE),
  "See the run before": () => choose({ ...LIVE, run: network().runs.at(-2).run }),
  Dismiss: () => dismissed.add(runName()),
};

const noticesFor = keyed((key) => {
  const { tone, text, actions = [] } = JSON.parse(key);
  return h("p", { class: tone }, h("span", {}, text), ...actions.map((name) => button(name, ACTIONS[name], "link")));
});

export function showNotices() {
  const notices = [...(loops.smo.failure ? aboutTheSmo() : aboutTheNetwork())];
  setChildren(document.getElementById("notices"), noticesFor(notices.map((notice) => JSON.stringify(notice))));
  document.body.classList.toggle("stale", Boolean(loops.smo.failure));
}

function* aboutTheSmo() {
  const { failure } = loops.smo;
  const old = state.about ? " What you see is the last that it said." : "";
  if (failure.status === 401) yield { tone: "warn", text: NO_TOKEN };
  else yield { tone: "bad", text: `Disconnected: ${failure.message}.${old} Trying again…` };
}

function* aboutTheNetwork() {
  if (!state.about) return yield { tone: "info", text: "Connecting…" };
  if (!network()) return yield { tone: "warn", text: "No network has joined the RIC, or its broker is down." };
  const { name, connected, lab, runs } = network();
  if (lab && loops.lab.failure) {
    const old = hasTruth() ? ` The map stands as it was at ${seconds(state.truth.time_s)}.` : "";
    yield { tone: "bad", text: `Disconnected: the emulator does not answer.${old} Trying again…` };
  } else if (!connected && hasTruth()) {
    const text = `Disconnected: the network ${name} runs on, but the RIC's broker is down or has lost it. No xApp can act.`;
    yield { tone: "bad", text };
  } else if (!connected) {
    yield {
      tone: "bad",
      text: `Disconnected: the network ${name} has left, or the RIC's broker is down. Its history is kept.`,
    };
  }
  if (liveRun()?.error) yield { tone: "warn", text: `History is not being kept: ${liveRun().error}` };
  const failure = loops.view.failure ?? loops.events.failure;
  if (failure && !(failure instanceof Unanswered)) {
    yield { tone: "warn", text: `A part of this view is not up to date: ${failure.message}` };
  }
  if (run() !== liveRun()) {
    const text = `The network started over. Charts and lists show run ${run().run}, which has ended, and all else is live.`;
    yield { tone: "info", text, actions: ["Back to live"] };
  } else if (runs.length > 1 && Date.now() / 1000 - run().started_at < NEWS_S && !dismissed.has(runName())) {
    const text = `The network started over at ${wallClock(run().started_at)}. This is run ${run().run}.`;
    yield { tone: "info", text, actions: ["See the run before", "Dismiss"] };
  }
}
