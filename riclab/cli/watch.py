"""The demo's live view in the terminal."""

import math
import time

from rich.console import Group
from rich.live import Live

from e2proto.errors import RunError
from ric.smo.views import LabView, XAppView
from riclab.cli.output import cell, console, show, table, xapp_table
from riclab.client import Client
from riclab.deploy.login import Login
from riclab.deploy.services import Services

_REFRESH_S = 0.5
_LOOPS = {
    "service": ["goodput_mean_mbps", "outage_pct"],
    "handover": ["handover_attempts", "radio_link_failures"],
    "placement": ["transport_latency_ms", "controllers"],
    "power": ["tx_power_mean_w", "pdr_pct"],
    "cpu": ["cpu_over_pct", "cpu_violation_pct"],
}


def watch(login: Login, services: Services, seconds: float | None) -> None:
    """Redraws a terminal in place. A pipe gets a line for each simulated second, and the xApps' table at the end."""
    ric = Client(login, "cli")
    screen = console()
    shown_s = 0
    xapps: list[XAppView] = []
    time_s = -math.inf
    try:
        with Live(console=screen, auto_refresh=False, transient=True) as live:
            while seconds is None or time_s < seconds:
                time.sleep(_REFRESH_S)
                services.revive()
                try:
                    lab = ric.lab()
                    xapps = list(ric.xapps().values())
                except RunError:
                    continue  # A busy service answers next time, and a dead one is started again.
                time_s = lab.time_s
                if screen.is_terminal:
                    live.update(_screen(lab, xapps), refresh=True)
                elif int(time_s) != shown_s:
                    shown_s = int(time_s)
                    print(f"{shown_s} s  {_line(lab, xapps)}", flush=True)
    finally:
        show(xapp_table(xapps))


def _screen(lab: LabView, xapps: list[XAppView]) -> Group:
    heading = f"{lab.network}: {lab.cells} cells and {lab.ues} UEs, at {lab.time_s:.0f} s\n"
    rows = [[loop, *(part for name in names for part in (name, lab.kpis.get(name)))] for loop, names in _LOOPS.items()]
    return Group(heading, table(["the last second", "", "", "", ""], rows), "", xapp_table(xapps))


def _line(lab: LabView, xapps: list[XAppView]) -> str:
    kpis = " ".join(f"{name}={cell(lab.kpis.get(name))}" for names in _LOOPS.values() for name in names)
    applied = " ".join(f"{xapp.name}={xapp.controls.applied}" for xapp in xapps)
    return f"{kpis}  applied: {applied}"
