"""Runs an xApp: a Tick in, a Done out. It does no I/O and reads no clock."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from e2proto import PROTOCOL_VERSION
from e2proto.errors import InputError, RunError
from e2proto.names import xapp_of
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.dispatcher import Dispatcher
from ric.sdk.instance import XAppInstance
from ric.sdk.plan import Plan
from ric.sdk.tracebacks import users_traceback
from ric.sdk.xapp import XApp, configuration

log = logging.getLogger("ric.sdk")


class XAppRunner:
    """An xApp's side of its session with the broker. It hands each tick to the dispatcher of that tick's network."""

    def __init__(self, xapp: XApp, name: str, token: str, data_dir: Path) -> None:
        """A name may end in a dot and the instance that the SMO gave it."""
        self.name = xapp_of(name)
        self.instance = XAppInstance(xapp, self.name, data_dir)
        self.dispatchers: dict[str, Dispatcher] = {}  # By the network's name.
        self.welcome = bus.Welcome()
        self._identity = bus.Hello(protocol_version=PROTOCOL_VERSION, name=name, token=token)
        if name != self.name:
            self._identity.config_schema = config_schema(type(xapp))
        self.tell_starting: Callable[[bool], None] = lambda _: None  # True before each object starts, and False after.

    @property
    def hello(self) -> bus.PeerMessage:
        message = bus.PeerMessage(hello=self.instance.plan.hello)
        message.hello.MergeFrom(self._identity)
        return message

    def receive(self, message: bus.BrokerMessage) -> bus.PeerMessage | None:
        """Takes a message from the broker, and returns the answer if it has one."""
        match message.WhichOneof("kind"):
            case "tick" if self.welcome.session:
                return self._tick(message.tick)
            case "welcome" if message.welcome.session not in (self.welcome.session, self._identity.left_session):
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
        if self.welcome.session:
            self._identity.left_session = self.welcome.session
        self.welcome = bus.Welcome()
        self.instance.store.send_again()
        for dispatcher in self.dispatchers.values():
            dispatcher.abandon("the session with the broker ended")

    def stop(self) -> None:
        while self.dispatchers:
            _, dispatcher = self.dispatchers.popitem()
            dispatcher.stop()

    def news_of_store(self) -> bus.Store | None:
        """What a new version writes while it is on trial stays with it, until it takes over."""
        if self._identity.HasField("grant") and not self._identity.grant.keeps_store:
            return None
        return self.instance.store.news()

    def reconfigure(self, xapp: XApp, plan: Plan) -> bool:
        """Gives its objects the fields of this new one. Returns False if new objects must take their place instead."""
        if repr(configuration(xapp)) == repr(self.instance.config):
            return True
        old_plan = self.instance.plan
        is_built_from_fields = type(xapp).__init__ is not XApp.__init__
        is_regrouped = (plan.per, plan.shard, plan.shards) != (old_plan.per, old_plan.shard, old_plan.shards)
        keeps_objects = not is_built_from_fields and not is_regrouped
        for dispatcher in self.dispatchers.values():
            if keeps_objects:
                dispatcher.set_fields(vars(xapp))
            else:
                dispatcher.stop_objects()
        if plan.hello.subscriptions != old_plan.hello.subscriptions or plan.hello.timers_us != old_plan.hello.timers_us:
            self.lose_session()
        if keeps_objects:
            self.instance.adopt_fields(xapp, plan)
        else:
            self.instance.adopt(xapp, plan)
        log.info("xApp %s is now %r", self.name, xapp)
        return keeps_objects

    def _take_grant(self, grant: bus.Grant) -> None:
        if grant.config and grant.config != self._identity.grant.config:
            self._identity.config_error = self._take_config(grant.config)
        self._identity.grant.CopyFrom(grant)

    def _take_config(self, config: str) -> str:
        """Returns why not, if the xApp's own fields refuse it. Then nothing has changed."""
        try:
            xapp = self.instance.xapp_class(**json.loads(config))
            plan = Plan(xapp, self.name)
        except InputError as error:
            return str(error)
        except Exception as error:
            return users_traceback(error)
        self.reconfigure(xapp, plan)
        return ""

    def _tick(self, tick: bus.Tick) -> bus.PeerMessage:
        if tick.HasField("store"):
            self.instance.store.receive(tick.store)
        if tick.HasField("policies"):
            self.instance.policies = {(policy.type, policy.id): policy.json for policy in tick.policies.policies}
        if tick.HasField("joined"):
            self._join(tick.network, tick.joined)
        dispatcher = self.dispatchers.get(tick.network)
        if dispatcher is None:
            raise RunError(f"the RIC sent a tick of the network '{tick.network}' without declaring it")
        done = dispatcher.tick(tick)
        if tick.left:
            self.dispatchers.pop(tick.network).stop()
        done.epoch = self.welcome.epoch
        stored = self.news_of_store()
        if stored is not None:
            done.store.CopyFrom(stored)
        return bus.PeerMessage(done=done)

    def _join(self, name: str, network: e2.Network) -> None:
        """A network that has only reconnected keeps its objects. One that has restarted gets new ones."""
        known = self.dispatchers.get(name)
        if known is not None:
            if known.network.epoch == network.epoch:
                return
            known.stop()
        # The shell may replace `tell_starting` at any time, so it is looked up at each call.
        self.dispatchers[name] = Dispatcher(self.instance, network, lambda starting: self.tell_starting(starting))


def config_schema(cls: type[XApp]) -> str:
    return json.dumps(cls.settings_model.model_json_schema(schema_generator=_LenientSchema))


class _LenientSchema(GenerateJsonSchema):
    """A field that JSON cannot describe is still a field."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: object, error_info: str) -> JsonSchemaValue:
        return {}
