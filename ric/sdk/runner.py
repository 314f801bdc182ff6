"""Runs an xApp: a Tick in, a Done out. It does no I/O and reads no clock."""

import copy
import itertools
import json
from collections.abc import Callable
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from e2proto import PROTOCOL_VERSION
from e2proto.errors import InputError, RunError
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.dispatcher import Dispatcher, log
from ric.sdk.plan import Plan
from ric.sdk.store import ShardStore, Store
from ric.sdk.tracebacks import users_traceback
from ric.sdk.xapp import XApp, configuration


class XAppRunner:
    """Keeps one object of the xApp for each network or, with `per`, for each group of each network."""

    def __init__(self, xapp: XApp, name: str, token: str, data_dir: Path) -> None:
        """A name may end in a dot and the instance that the SMO gave it."""
        self.name = xapp_of(name)
        self.sequences = itertools.count(1)
        self.warned: set[tuple[str, str]] = set()
        self.data_dir = data_dir
        self.policies: dict[tuple[str, str], str] = {}
        self.welcome, self._left_session = bus.Welcome(), b""
        self._identity = bus.Hello(protocol_version=PROTOCOL_VERSION, name=name, token=token)
        if name != self.name:
            self._identity.config_schema = config_schema(type(xapp))
        self._networks: dict[str, Dispatcher] = {}
        self._adopt(xapp, Plan(xapp, self.name))
        self.store = ShardStore() if self.plan.shards > 1 else Store()
        self.tell_starting: Callable[[bool], None] = lambda _: None  # True before each object starts, and False after.

    @property
    def hello(self) -> bus.PeerMessage:
        message = bus.PeerMessage(hello=self.plan.hello)
        message.hello.MergeFrom(self._identity)
        return message

    def receive(self, message: bus.BrokerMessage) -> bus.PeerMessage | None:
        """Takes a message from the broker, and returns the answer if it has one."""
        match message.WhichOneof("kind"):
            case "tick" if self.welcome.session:
                return self._tick(message.tick)
            case "welcome" if message.welcome.session not in (self.welcome.session, self._left_session):
                self.lose_session()
                self.welcome = message.welcome
            case "grant":
                self._take_grant(message.grant)
                return self.hello
            case "error" if message.error.cause == e2.CAUSE_STALE_EPOCH:
                return self.hello
            case "error":
                raise RunError(f"the RIC refused xApp '{self.name}': {message.error.detail}")
        return None

    def lose_session(self) -> None:
        """No outcome will come for what was sent in it. If the broker still has it, the next Hello ends it."""
        self._left_session = self.welcome.session or self._left_session
        self.welcome, self._identity.left_session = bus.Welcome(), self._left_session
        self.store.send_again()
        for network in self._networks.values():
            network.abandon("the session with the broker ended")

    def stop(self) -> None:
        while self._networks:
            self._networks.popitem()[1].stop()

    def new_object(self) -> XApp:
        """First the very object that was given, and then new ones with its configuration."""
        if self._unused:
            return self._unused.pop()
        try:
            return self._class(**{key: copy.copy(value) for key, value in self._config.items()})
        except Exception as error:
            raise RunError(f"xApp '{self.name}' could not be built again:\n{users_traceback(error)}") from error

    def _adopt(self, xapp: XApp, plan: Plan) -> None:
        self.plan, self._class, self._unused = plan, type(xapp), [xapp]
        self._config = {key: copy.copy(value) for key, value in configuration(xapp).items()}

    def _take_grant(self, grant: bus.Grant) -> None:
        if grant.config and grant.config != self._identity.grant.config:
            self._identity.config_error = self._reconfigure(grant.config)
        self._identity.grant.CopyFrom(grant)

    def _reconfigure(self, config: str) -> str:
        """Returns why not, if the xApp's own fields refuse it. Then nothing has changed."""
        try:
            xapp = self._class(**json.loads(config))
            plan = Plan(xapp, self.name)
        except InputError as error:
            return str(error)
        except Exception as error:
            return users_traceback(error)
        if repr(configuration(xapp)) == repr(self._config):
            return ""
        # Objects keep their state, unless they were built from their fields or are now grouped differently.
        grouping, new_grouping = ((p.per, p.shard, p.shards) for p in (self.plan, plan))
        in_place = self._class.__init__ is XApp.__init__ and grouping == new_grouping
        for network in self._networks.values():
            network.reconfigure(vars(xapp) if in_place else None)
        old, new = self.plan.hello, plan.hello
        if (new.subscriptions, new.timers_us) != (old.subscriptions, old.timers_us):
            self.lose_session()
        self._adopt(xapp, plan)
        log.info("xApp %s is now %r", self.name, xapp)
        return ""

    def _tick(self, tick: bus.Tick) -> bus.PeerMessage:
        if tick.HasField("store"):
            self.store.receive(tick.store)
        if tick.HasField("policies"):
            self.policies = {(policy.type, policy.id): policy.json for policy in tick.policies.policies}
        network = self._networks.get(tick.network)
        if tick.HasField("joined") and (network is None or network.declaration.epoch != tick.joined.epoch):
            if network:
                network.stop()
            self._networks[tick.network] = network = _ServedWithStartsTold(self, tick.joined)
        if network is None:
            raise RunError(f"the RIC sent a tick of the network '{tick.network}' without declaring it")
        done = network.tick(tick)
        if tick.left:
            self._networks.pop(tick.network).stop()
        done.epoch = self.welcome.epoch
        if (stored := self.news_of_store()) is not None:
            done.store.CopyFrom(stored)
        return bus.PeerMessage(done=done)

    def news_of_store(self) -> bus.Store | None:
        """What a new version writes while it is on trial stays with it, until it takes over."""
        return self.store.news() if self._identity.grant.keeps_store or not self._identity.HasField("grant") else None


class _ServedWithStartsTold(Dispatcher):
    def _start(self, group: int | None) -> None:
        self.runtime.tell_starting(True)
        super()._start(group)
        self.runtime.tell_starting(False)


def config_schema(cls: type[XApp]) -> str:
    return json.dumps(cls.settings_model.model_json_schema(schema_generator=_Lenient))


class _Lenient(GenerateJsonSchema):
    """A field that JSON cannot describe is still a field."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: object, error_info: str) -> JsonSchemaValue:
        return {}
