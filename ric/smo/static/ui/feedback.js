// A line that says how the user's last action went, and no more than is known.
import { Problem, sleep, Unanswered } from "../api.js";
import { h } from "./dom.js";

const SUCCESS_MS = 6000;
const CHECK_MS = 1000;
const MOST_CHECKS = 30;
const UNKNOWN = "No answer came, so this may or may not have been done. It is not sent again.";
const DONE_AFTER_ALL = "It was done, although the answer was lost.";

/** A mistake that the page finds by itself, so that nothing is sent. */
export class Mistake extends Error {}

export function feedback() {
  const root = h("p", { class: "feedback", role: "alert" });
  let turn = 0; // Only the latest action may speak.

  function say(text, tone = "") {
    root.textContent = text;
    root.className = `feedback ${tone}`;
  }

  function clear() {
    turn += 1;
    say("");
  }

  /** `action` may return what to say. If its answer is lost, `wasDone` is asked whether it had its effect. */
  async function attempt(action, wasDone = null) {
    clear();
    const mine = turn;
    const tell = (text, tone) => mine === turn && say(text, tone);
    try {
      tell((await action()) ?? "", "good");
    } catch (error) {
      if (!(error instanceof Unanswered)) return tell(explain(error), "bad");
      tell(UNKNOWN, "warn");
      if (!wasDone || !(await comesTrue(wasDone))) return;
      tell(DONE_AFTER_ALL, "good");
    }
    setTimeout(() => tell(""), SUCCESS_MS);
  }
  return Object.assign(root, { attempt, clear });
}

function explain(error) {
  if (error instanceof Mistake) return `Not sent: ${error.message}`;
  const isRefusal = error instanceof Problem && error.status < 500;
  return `${isRefusal ? "Refused" : "Failed"}: ${error.message}`;
}

async function comesTrue(question) {
  for (let check = 0; check < MOST_CHECKS; check++) {
    await sleep(CHECK_MS);
    if (await question().catch(() => false)) return true;
  }
  return false;
}

/** A form that the page sends itself. */
export function form(onsubmit, className, ...children) {
  const root = h("form", { class: className }, ...children);
  root.onsubmit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return root;
}
