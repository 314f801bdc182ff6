// The choice of network, its clock, and the Lab's control of time.
import { call } from "../api.js";
import { choose, selecting } from "../route.js";
import { hasTruth, labPath, loops, network, now, state } from "../state.js";
import { LIVE } from "../timeline.js";
import { button, h, menu, setPhrase, setText } from "../ui/dom.js";
import { feedback } from "../ui/feedback.js";
import { seconds } from "../words.js";
import { faultDialog } from "./faults.js";

const SPEEDS = [0.1, 0.5, 1, 2, 5, 10, 30, 100];
const STEP_MS = 200;
const NEARLY = 0.85; // A network that holds this share of its speed counts as holding it.
const FAILURE_MS = 8000;
const TOO_SLOW = "The speed that the network holds. The machine cannot go faster, or the recording has ended.";

export function toolbar() {
  const outcome = feedback();
  const faults = faultDialog();
  const networks = menu("Network", () => choose({ network: networks.value, ...selecting(), ...LIVE }));
  const speeds = menu("Speed", chooseSpeed);
  const pause = button("Pause", () => ask({ speed: isPaused() ? speed : 0 }), "steady");
  const step = button("Step", () => ask({ speed, for_ms: STEP_MS }));
  step.dataset.tip = `Runs the network for ${STEP_MS} ms, and pauses it.`;
  const clock = h("span", { class: "clock", role: "timer" });
  const held = h("span", { "aria-label": "Real speed" });
  const lab = h("div", { class: "row" }, h("span", { class: "group" }, pause, step, speeds));
  lab.append(button("Inject a fault", faults.open));
  let speed = 1; // That of the network, or the one at which it will resume.
  let isStepping = false; // The user's last word was Step, so the network runs only for a moment.
  let requests = Promise.resolve();
  let answeredAt = 0; // The page's time. A truth from before then does not know of the request.
  let failedAt = null;

  const isPaused = () => state.truth.speed === 0;

  /** One request at a time, so that they arrive in the order of the clicks. */
  function ask(body) {
    isStepping = "for_ms" in body;
    answeredAt = Infinity;
    const url = labPath("speed");
    requests = requests.then(async () => {
      await outcome.attempt(() => call("PUT", url, body));
      answeredAt = performance.now();
      failedAt = outcome.textContent ? answeredAt : null;
    });
  }

  function chooseSpeed() {
    speed = Number(speeds.value);
    if (!isPaused() && !isStepping) ask({ speed });
  }

  /** A failure is old news once the Lab has answered again for a while. */
  function forgetOldFailure() {
    if (failedAt === null) return;
    if (loops.lab.failure || loops.smo.failure) failedAt = performance.now() - FAILURE_MS;
    else if (performance.now() - failedAt > FAILURE_MS) outcome.clear();
  }

  function showSpeed() {
    const { speed: asked, held_speed, at } = state.truth;
    const isCurrent = at > answeredAt + 100;
    if (isCurrent && isPaused()) isStepping = false;
    if (isCurrent && !isPaused() && !isStepping) speed = asked;
    const choices = [...new Set([...SPEEDS, speed])].sort((a, b) => a - b);
    speeds.offer(
      choices.map((choice) => [choice, `${choice}×`]),
      speed,
    );
    setText(pause, isPaused() ? "Resume" : "Pause");
    const lags = !isPaused() && !isStepping && held_speed !== null && held_speed < NEARLY * asked;
    if (isPaused()) setPhrase(held, { text: "paused", style: "chip" });
    else if (lags)
      setPhrase(held, { text: `really ${Number(held_speed.toPrecision(2))}×`, style: "chip warn", tip: TOO_SLOW });
    else setPhrase(held, []);
  }

  function update() {
    networks.hidden = !network();
    networks.offer(
      state.networks.map(({ name, connected }) => [name, connected ? name : `${name} (away)`]),
      network()?.name,
    );
    setText(clock, network() ? seconds(now()) : "");
    forgetOldFailure();
    lab.hidden = !hasTruth();
    held.hidden = !hasTruth();
    if (hasTruth()) showSpeed();
  }
  outcome.classList.add("toast");
  networks.hidden = true;
  lab.hidden = true;
  return { root: h("div", { class: "row tools" }, networks, clock, held, lab, outcome, faults.root), update };
}
