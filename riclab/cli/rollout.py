"""Follows an xApp through a deployment, a start or a change of settings, and says in which state that leaves it."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from e2proto.errors import RunError
from ric.smo.notes import listed

if TYPE_CHECKING:
    from ric.smo.views import RolloutView, XAppView
    from riclab.client import Client

_WAIT_S = 120  # Not counting the time for which the xApp is at work: the SMO limits that.
_POLL_S = 0.1
# For which an xApp that has answered its reports is watched. One that is killed in a tick shows as busy after 1 s,
# and Kubernetes may take longer still to say that it has ended.
_WATCH_S = 1.5
_SAY_WHY_S = 10  # After which it is said what a start waits for.
_FIRST_REPORTS_S = 3  # For which its reports are waited for. The network may be paused, or their period long.


def wait_while(ric: "Client", names: list[str], *states: str) -> dict[str, "XAppView"]:
    began_s = time.monotonic()
    deadline_s = began_s + _WAIT_S
    said = ""
    while True:
        now = ric.xapps()
        waiting = [now[name] for name in names if name in now and now[name].state in states]
        if not waiting:
            return now
        if any(xapp.busy for xapp in waiting):
            deadline_s = time.monotonic() + _WAIT_S
        reason = waiting[0].pending_reason
        if reason not in ("", said) and time.monotonic() - began_s > _SAY_WHY_S:
            print(f"{waiting[0].name} is pending: {reason}", file=sys.stderr)
            said = reason
        if time.monotonic() > deadline_s:
            name = waiting[0].name
            state = waiting[0].state
            why = waiting[0].last_error or f"see `riclab xapp logs {name}`"
            if state == "upgrading":
                why = "a trial needs a network that runs. The old version goes on until the new one has passed"
            raise RunError(f"{name} is still {state} after {_WAIT_S} s: {reason or why}")
        time.sleep(_POLL_S)


def watch(ric: "Client", name: str) -> "XAppView | None":
    """Returns once the xApp has shown whether it works. None means that it was removed."""
    idle_since_s = time.monotonic()
    unproven_at_s = idle_since_s
    while True:
        xapp = wait_while(ric, [name], "pending", "starting").get(name)
        now_s = time.monotonic()
        if xapp is None or xapp.state != "running":
            return xapp
        if xapp.busy:
            idle_since_s = now_s
        if xapp.busy or not xapp.proven:
            unproven_at_s = now_s
        if now_s - unproven_at_s > _WATCH_S or (not xapp.proven and now_s - idle_since_s > _FIRST_REPORTS_S):
            return xapp
        time.sleep(_POLL_S)


def watch_settings(ric: "Client", name: str) -> "XAppView":
    """Returns once the xApp has shown whether it works with its new settings, and the SMO has acted on that."""
    xapp = watch(ric, name)
    if xapp and xapp.state not in ("running", "stopped") and not xapp.config_error:
        time.sleep(_WATCH_S)  # The SMO's next pass rolls them back, or starts a failing xApp with them.
        xapp = watch(ric, name)
    if not xapp:
        raise RunError(f"{name} was removed meanwhile")
    return xapp


def state_line(xapp: "XAppView") -> str:
    states = {
        "refused": "is running without its reports",
        "backing-off": "has failed, and waits for its next start",
        "crash-loop": "is in a crash loop",
    }
    line = f"{xapp.name} {states.get(xapp.state, 'is ' + xapp.state)}"
    if xapp.shadow:
        return f"{line}, in shadow: its controls are not applied until `riclab xapp shadow {xapp.name} --off`"
    return f"{line}, and its controls are applied" if xapp.state == "running" else line


def report_start(ric: "Client", names: list[str], hints: Callable[[], list[str]] = list) -> None:
    """Prints the state of each that works, and raises for the others."""
    failures = []
    for name in names:
        if not (xapp := watch(ric, name)):
            failures.append(f"{name} was removed meanwhile")
        elif xapp.state == "refused":
            failures.append(f"{state_line(xapp)}, because a subscription was refused:\n{xapp.refusal}")
        elif xapp.state in ("backing-off", "crash-loop"):
            log = ric.logs(name, 30).strip()
            reasons = [log] if xapp.last_error.startswith("exited") and log else [log, xapp.last_error]
            retries = f"The SMO keeps trying, until you deploy it again or run `riclab xapp remove {name}`."
            failures += [f"{name} did not start:", *filter(None, reasons), *hints(), retries]
        else:
            print(state_line(xapp))
            if xapp.refusal:
                print(f"{name} does not get all its reports from {xapp.refusal}")
    if failures:
        raise RunError("\n".join(failures))


def report_rollout(ric: "Client", rollout: "RolloutView", *, in_rics_image: bool) -> None:
    def hints() -> list[str]:
        found = _python_hint(ric) if in_rics_image else []
        if kept := {key: value for settings in rollout.kept.values() for key, value in settings.items()}:
            found.append(f"It had the settings that were changed live: {listed(kept)}. --reset drops them.")
        return found

    names = rollout.names
    predecessors = rollout.predecessors
    now = wait_while(ric, names, "upgrading")
    if any(name not in now or now[name].revision != rollout.revision for name in names):
        old = [now[name] for name in predecessors if name in now]
        error = next((xapp.upgrade_error for xapp in old if xapp.upgrade_error), None)
        if error is None:
            lines = ["this deployment was overtaken by another, or by a stop"]
        else:
            keeps = "keeps its version" if len(old) == 1 else "keep their version"
            lines = [f"{', '.join(predecessors)} {keeps}, because the new one failed:", error, *hints()]
        raise RunError("\n".join([*lines, *map(state_line, old)]))
    for name in names:
        if kept := rollout.kept[name]:
            print(f"{name} keeps the settings that were changed live: {listed(kept)}. --reset drops them.")
        if dropped := rollout.dropped[name]:
            print(f"{name} no longer has these settings that were changed live: {listed(dropped)}.")
            if instead := {key: value for key, value in now[name].settings.items() if key in dropped}:
                print(f"By its command, its descriptor or its defaults, it now has {listed(instead)}.")
    for name in predecessors:
        if name not in names:
            print(f"{name} is replaced and stopped. `riclab xapp remove {name}` deletes it with its data.")
    report_start(ric, names, hints)


def _python_hint(ric: "Client") -> list[str]:
    theirs = ric.about().python
    if sys.version_info[:2] <= tuple(map(int, theirs.split("."))):
        return []
    ours = f"{sys.version_info[0]}.{sys.version_info[1]}"
    return [
        f"The RIC runs xApps on Python {theirs}, and this one loaded here on {ours}. If it needs {ours}, start the RIC "
        f"with `RICLAB_PYTHON={ours} docker compose up --build`, or deploy it with an --image of its own."
    ]
