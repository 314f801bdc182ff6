"""What all the objects of one running xApp share, whichever network they serve."""

import copy
import itertools
from pathlib import Path

from e2proto.errors import RunError
from ric.sdk.plan import Plan
from ric.sdk.store import ShardStore, Store
from ric.sdk.tracebacks import users_traceback
from ric.sdk.xapp import XApp, copied_configuration

PolicyKey = tuple[str, str]
"""A policy's type and id."""


class XAppInstance:
    def __init__(self, xapp: XApp, name: str, data_dir: Path) -> None:
        self.name = name
        self.data_dir = data_dir
        self.xapp_class = type(xapp)
        self.adopt(xapp, Plan(xapp, name))
        self.store = ShardStore() if self.plan.shards > 1 else Store()
        self.policies: dict[PolicyKey, str] = {}  # As JSON. A change replaces the dictionary, and never edits it.
        self.sequences = itertools.count(1)  # The numbers of its controls.
        self.logged_failures: set[tuple[str, str]] = set()  # Each is a control's name and a cause.

    def adopt(self, xapp: XApp, plan: Plan) -> None:
        """From now on, new objects have this one's configuration."""
        self.plan = plan
        self.config = copied_configuration(xapp)
        self._unused = [xapp]

    def adopt_fields(self, xapp: XApp, plan: Plan) -> None:
        """The same, but an object that was given and has not started stays, with these fields."""
        self.plan = plan
        self.config = copied_configuration(xapp)
        for unused in self._unused:
            vars(unused).update(copy.deepcopy(vars(xapp)))

    def new_object(self) -> XApp:
        """First the very object that was given, and then new ones with its configuration."""
        if self._unused:
            return self._unused.pop()
        try:
            return self.xapp_class(**{key: copy.copy(value) for key, value in self.config.items()})
        except Exception as error:
            raise RunError(f"xApp '{self.name}' could not be built again:\n{users_traceback(error)}") from error
