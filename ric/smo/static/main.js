// Shows one view at a time, with the inspector beside it while something is selected.
// A view has a `main` element, and may have a `side`. `update` shows the state, and `refresh` fetches what else it needs.
import { repeat } from "./api.js";
import { abandonQueries } from "./history.js";
import { inspector } from "./panels/inspector.js";
import { showNotices } from "./panels/notices.js";
import { reportDialog } from "./panels/report.js";
import { toolbar } from "./panels/toolbar.js";
import { choose, chosen, selecting, selection } from "./route.js";
import { follow, forgetOthers, hasTruth, loops, network, run, state, TRUTH_MS } from "./state.js";
import { button, keyed, setChildren } from "./ui/dom.js";
import { startTips } from "./ui/tips.js";
import { cpuView } from "./views/cpu.js";
import { eventsView } from "./views/events.js";
import { kpisView } from "./views/kpis.js";
import { overviewView } from "./views/overview.js";
import { placementView } from "./views/placement.js";
import { policiesView } from "./views/policies.js";
import { tablesView } from "./views/tables.js";
import { xappsView } from "./views/xapps.js";

const REFRESH_MS = 1000;

const views = new Map(
  Object.entries({
    Overview: overviewView(),
    KPIs: kpisView(),
    Placement: placementView(),
    CPU: cpuView(),
    Tables: tablesView(),
    Events: eventsView(),
    xApps: xappsView(),
    Policies: policiesView(),
  }),
);
const tabsFor = keyed((view) => button(view, () => choose({ view, ...selecting() })));
const tools = toolbar();
const details = inspector();
const report = reportDialog();
let shown = null;
let refreshedFor = null;

const isInspecting = () => Boolean(shown && network() && selection());

function update() {
  forgetOthers();
  showNotices();
  const isWaitingForLab = network()?.lab && !hasTruth() && !loops.lab.failure;
  if (!shown && (!state.about || isWaitingForLab)) return;
  const names = [...views.keys()].filter((name) => views.get(name).isAvailable?.() ?? true);
  const current = names.find((name) => name === chosen("view")) ?? names[0];
  const tabs = tabsFor(names);
  tabs.forEach((tab, index) => tab.setAttribute("aria-current", names[index] === current));
  setChildren(document.querySelector("nav"), tabs);
  shown = views.get(current);
  const side = isInspecting() ? details.root : shown.side;
  setChildren(document.querySelector("main"), side ? [shown.main, side] : [shown.main]);
  tools.update();
  shown.update();
  if (isInspecting()) details.update();
  else details.leave();
  const subject = JSON.stringify([current, network()?.name, run()?.run, location.hash]);
  if (subject === refreshedFor) return;
  refreshedFor = subject;
  abandonQueries();
  loops.view.hurry();
}

async function refresh() {
  if (!shown) return;
  const rounds = await Promise.allSettled([shown.refresh(), isInspecting() && details.refresh(), report.refresh()]);
  const failed = rounds.find(({ status }) => status === "rejected");
  if (failed) throw failed.reason;
}

function animate(now) {
  requestAnimationFrame(animate);
  shown?.animate?.(now);
}

document.querySelector("header").append(tools.root);
document.body.append(report.root);
startTips();
follow();
loops.view = repeat(REFRESH_MS, refresh);
addEventListener("hashchange", update);
setInterval(update, TRUTH_MS);
requestAnimationFrame(animate);
