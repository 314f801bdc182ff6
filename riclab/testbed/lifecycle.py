"""Deploys, removes and configures a Testbed's xApps between two steps, as the SMO would."""

from collections.abc import Mapping
from typing import Any

from e2proto.credentials import OPERATOR
from e2proto.errors import InputError, unknown
from e2proto.names import checked_name
from ric.sdk import XApp
from ric.sdk.xapp import configuration, copied_configuration, default_name
from riclab.catalogue import XAppLike, build, shards
from riclab.testbed.wiring import Wiring


class Lifecycle:
    """A name stands for that xApp, or for all its shards."""

    def __init__(self, xapps: dict[str, XApp], wiring: Wiring) -> None:
        self._xapps = xapps
        self._wiring = wiring
        # As each was deployed or last configured. Its handlers may since have changed the object's fields.
        self._configs = {name: copied_configuration(xapp) for name, xapp in xapps.items()}

    def deploy(self, chosen: XAppLike, name: str | None) -> None:
        xapp = build(chosen)
        if any(xapp is running for running in self._xapps.values()):
            raise InputError("this xApp object runs already: make a new one")
        name = default_name(type(xapp)) if name is None else checked_name(name)
        if name == OPERATOR:
            raise InputError(f"'{OPERATOR}' is the name of whoever acts from outside any xApp: choose another")
        new = shards(name, xapp)
        for part, part_xapp in new.items():
            self._wiring.check_xapp(part, part_xapp)
        if xapp.shard is None:
            for part in self._parts(name):
                if part not in new:
                    self._remove(part)
        for part, part_xapp in new.items():
            if part in self._xapps:
                self._stop(part)
            self._xapps[part] = part_xapp
            self._configs[part] = copied_configuration(part_xapp)
            self._wiring.start_xapp(part, part_xapp)

    def remove(self, name: str) -> None:
        for part in self._known_parts(name):
            self._remove(part)

    def configure(self, name: str, fields: Mapping[str, Any]) -> None:
        for part in self._known_parts(name):
            self._reconfigure(part, self._configs[part] | dict(fields))

    def follow_fields(self) -> None:
        """Passes on the fields that have been set on objects that run elsewhere."""
        for name, xapp in self._xapps.items():
            config = configuration(xapp)
            if repr(config) != repr(self._configs[name]):
                self._reconfigure(name, config)

    def _reconfigure(self, name: str, config: dict[str, Any]) -> None:
        wanted = type(self._xapps[name])(**config)
        if any(configuration(wanted).get(key) != self._configs[name].get(key) for key in ("shards", "shard")):
            raise InputError("shards cannot be changed live: deploy the xApp again, as in NAME,shards=2")
        self._wiring.check_xapp(name, wanted)
        self._wiring.configure_xapp(name, wanted)
        self._configs[name] = copied_configuration(wanted)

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
