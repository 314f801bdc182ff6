"""Deploys, removes and configures a Testbed's xApps between two steps, as the SMO would."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from e2proto.credentials import OPERATOR
from e2proto.errors import InputError, unknown
from e2proto.names import checked_name
from e2proto.v1 import bus_pb2 as bus
from ric.sdk import XApp
from ric.sdk.handlers import triggers
from ric.sdk.xapp import configuration, copied_configuration
from riclab.deploy.choices import AnyXApp, Choice, XAppLike, choose
from riclab.deploy.programs import Program
from riclab.testbed.modes import choose_mode
from riclab.testbed.wiring import Wiring


class Lifecycle:
    """A name stands for that xApp, or for all its shards."""

    def __init__(self, xapps: dict[str, AnyXApp], wiring: Wiring, mode: str) -> None:
        self._xapps = xapps
        self._wiring = wiring
        self._mode = mode
        # As each was deployed or last configured. Its handlers may since have changed the object's fields.
        self._configs = {name: _config_of(xapp) for name, xapp in xapps.items()}
        self._trigger_values: dict[str, list[object]] = {}
        self.note_fields()

    def deploy(self, chosen: XAppLike, name: str | None) -> None:
        choice = choose(chosen)
        if isinstance(choice.xapp, XApp) and any(choice.xapp is running for running in self._xapps.values()):
            raise InputError("this xApp object runs already: make a new one")
        name = choice.name if name is None else checked_name(name)
        if name == OPERATOR:
            raise InputError(f"'{OPERATOR}' is the name of whoever acts from outside any xApp: choose another")
        choose_mode(self._mode, {name: choice.xapp})
        new = replace(choice, name=name).parts()
        for part in new.values():
            self._wiring.check_xapp(part.name, part.xapp)
        if choice.xapp.shard is None:
            for old in self._parts(name):
                if old not in new:
                    self._remove(old)
        for part in new.values():
            self._start(part)

    def permit(self, choice: Choice) -> None:
        """Tells the broker what its descriptor allows. An object states its priority itself, in its Hello."""
        priority = choice.xapp.priority if isinstance(choice.xapp, Program) else None
        self._wiring.operate(permit=bus.Permit(name=choice.name, priority=priority, controls=choice.controls))

    def remove(self, name: str) -> None:
        for part in self._known_parts(name):
            self._remove(part)

    def configure(self, name: str, fields: Mapping[str, Any]) -> None:
        for part in self._known_parts(name):
            xapp = self._xapps[part]
            if isinstance(xapp, Program):  # It need not know how to take new fields, so it starts again with them.
                wanted = xapp.with_settings(fields)
                _check_same_shards(xapp.config, wanted.config)
                self._start(Choice(part, wanted))
            else:
                self._reconfigure(part, type(xapp), self._configs[part] | dict(fields))

    def follow_fields(self) -> None:
        """Passes on the fields that have been set on an object since the last run.

        One that runs in this process sees them by itself, but the network must hear of its periods and events.
        """
        for name, xapp in self._xapps.items():
            if not isinstance(xapp, XApp):
                continue
            if self._mode == "inproc":
                has_changed = _trigger_values(xapp) != self._trigger_values[name]
            else:
                has_changed = repr(configuration(xapp)) != repr(self._configs[name])
            if has_changed:
                self._reconfigure(name, type(xapp), configuration(xapp))

    def note_fields(self) -> None:
        """Call it after each run, since what handlers set is not passed on in any mode."""
        if self._mode == "inproc":
            self._trigger_values = {name: _trigger_values(xapp) for name, xapp in self._xapps.items()}

    def _start(self, choice: Choice) -> None:
        if choice.name in self._xapps:
            self._stop(choice.name)
        self._xapps[choice.name] = choice.xapp
        self._configs[choice.name] = _config_of(choice.xapp)
        self._trigger_values[choice.name] = _trigger_values(choice.xapp)
        self.permit(choice)
        self._wiring.start_xapp(choice.name, choice.xapp)

    def _reconfigure(self, name: str, cls: type[XApp], config: dict[str, Any]) -> None:
        wanted = cls(**config)
        _check_same_shards(self._configs[name], configuration(wanted))
        self._wiring.check_xapp(name, wanted)
        self._wiring.configure_xapp(name, wanted)
        self._configs[name] = copied_configuration(wanted)
        self._trigger_values[name] = _trigger_values(wanted)

    def _remove(self, name: str) -> None:
        try:
            self._stop(name)
        finally:
            self._wiring.remove_data(name)
            self._wiring.operate(forget=name)

    def _stop(self, name: str) -> None:
        del self._xapps[name]
        del self._configs[name]
        self._wiring.stop_xapp(name)

    def _parts(self, name: str) -> list[str]:
        return [part for part, xapp in self._xapps.items() if name == part or part == f"{name}-{xapp.shard}"]

    def _known_parts(self, name: str) -> list[str]:
        parts = self._parts(name)
        if not parts:
            raise InputError(unknown("xApp", name, self._xapps))
        return parts


def _trigger_values(xapp: AnyXApp) -> list[object]:
    cls: type = type(xapp)
    return [getattr(xapp, name) for name in _trigger_fields(cls)]


@lru_cache
def _trigger_fields(cls: type) -> list[str]:
    """Those that stand for its periods, and for the numbers of its events."""
    return [name for _, trigger in triggers(cls) for name in trigger.fields]


def _config_of(xapp: AnyXApp) -> dict[str, Any]:
    return xapp.config if isinstance(xapp, Program) else copied_configuration(xapp)


def _check_same_shards(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    if any(old.get(key) != new.get(key) for key in ("shards", "shard")):
        raise InputError("shards cannot be changed live: deploy the xApp again, as in NAME,shards=2")
