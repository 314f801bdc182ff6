"""Where the bundled xApps are that riclab 0.1 installed as `xapps`, a name that is now the user's."""

from collections.abc import Callable

_MOVED = {
    "xapps.handover.a3": "riclab_xapps.handover.a3",
    "xapps.handover.heuristic": "riclab_xapps.handover.heuristic",
    "xapps.handover.ddqn": "riclab_xapps.handover.ddqn",
    "xapps.handover.lookahead": "riclab_xapps.handover.lookahead",
    "xapps.placement.orchestrator": "riclab_xapps.placement.orchestrator",
    "xapps.placement.power": "riclab_xapps.placement.power",
    "xapps.cpu_forecast.forecaster": "riclab_xapps.cpu_forecast.forecaster",
}


def todays_entry(entry: str, is_users: Callable[[str], bool]) -> str:
    """`module:Class` with a bundled xApp's module as it is named today, unless `is_users(module)`."""
    module, colon, class_name = entry.partition(":")
    if module not in _MOVED or is_users(module):
        return entry
    return f"{_MOVED[module]}{colon}{class_name}"
