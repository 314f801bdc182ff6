"""The class that every xApp extends."""

import copy
import inspect
import re
import sys
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar, dataclass_transform, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo

from e2proto.docstrings import attribute_docstrings
from e2proto.errors import InputError, explain
from e2proto.names import hyphenate
from ric.sdk.controls import Control
from ric.sdk.store import Store

_RESERVED = ("per", "send", "publish", "now_ms", "rng", "group", "store")
_DESCRIPTIONS = {
    "priority": "Where two xApps control the same thing, the one with the higher priority wins.",
    "shards": "How many processes share the xApp's sites or domains.",
    "shard": "Which of those processes this is, counted from 0.",
}

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Message:
    """What another xApp published."""

    topic: str
    data: Any
    sender: str


@dataclass(frozen=True)
class ServedNetwork:
    """The network that an object serves."""

    name: str
    epoch: int
    """A number that changes when the network restarts."""
    lockstep: bool
    """Whether the network waits for its xApps in each step, as in a Testbed, so that its runs repeat."""


class Context(Protocol):
    """What each running object is given."""

    group: int | None
    rng: np.random.Generator
    store: Store
    data_dir: Path
    served_network: ServedNetwork

    @property
    def now_ms(self) -> float: ...
    def send(self, control: Control) -> None: ...
    def publish(self, topic: str, data: Any) -> None: ...


class _FromContext(Generic[_Value]):
    """The Context's attribute of this name, unless the xApp has a field or an attribute of its own that is so called.

    A property would take the name from such an xApp, and a cached one would outlive the run that it came from.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, xapp: "XApp | None", owner: type["XApp"]) -> _Value:
        later_bases = super(XApp, owner if xapp is None else xapp)
        # Asked of the class, it raises AttributeError, so that it is never taken for the default of a field.
        if xapp is None or hasattr(later_bases, self._name):
            value: _Value = getattr(later_bases, self._name)
        else:
            value = getattr(xapp._running(), self._name)
        return value


def _add_descriptions(schema: dict[str, Any], model: type["_Settings"]) -> None:
    """From the docstrings of the xApp and its fields. Reading them waits until someone asks for the schema."""
    for owner in model.__xapp_classes__:
        if summary := inspect.cleandoc(owner.__doc__ or "").partition("\n\n")[0]:
            schema.setdefault("description", " ".join(summary.split()))
        for name, text in attribute_docstrings(owner).items():
            if name in schema["properties"]:
                schema["properties"][name].setdefault("description", text)
    for name, text in _DESCRIPTIONS.items():
        schema["properties"][name].setdefault("description", text)


class _Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        protected_namespaces=(),
        defer_build=True,
        json_schema_extra=_add_descriptions,
    )
    __xapp_classes__: ClassVar[list[type]] = []  # Whose fields these are: the xApp's class, and then its bases.

    priority: int = Field(0, ge=-(2**31), lt=2**31)
    shards: int = Field(1, ge=1, le=64)
    shard: int | None = Field(None, ge=0)


@dataclass_transform(kw_only_default=True, field_specifiers=(Field,), eq_default=False)
class _Configured:
    """Tells type checkers that annotated fields are the arguments of the constructor."""


class XApp(_Configured):
    """Annotated fields are validated configuration. Any other attribute is state.

    A string under a field describes it, as in the dashboard's forms.

    A class may set `per` to "site" or "domain". The SDK then keeps one object for each value of that cell
    measurement, and gives it only those cells' rows. With `shards=N` it runs as N xApps, and each `shard` serves
    the values that leave that remainder.
    """

    priority: int = 0
    shards: int = 1
    shard: int | None = None
    settings_model: ClassVar[type[_Settings]] = _Settings

    data_dir = _FromContext[Path]()
    """A folder for the xApp's files, which lasts until it is removed. All the xApp's objects share it."""
    served_network = _FromContext[ServedNetwork]()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        fields: dict[str, Any] = {}
        for name, annotation in inspect.get_annotations(cls).items():
            if name.startswith("_") or name == "per" or _is_class_var(annotation):
                continue
            if name in _RESERVED:
                raise TypeError(f"{cls.__name__} cannot have a field called '{name}': XApp uses that name")
            fields[name] = (annotation, getattr(cls, name, ...))
        # Giving an inherited field a new default needs no second annotation, and keeps the field's limits.
        for name, field in cls.settings_model.model_fields.items():
            if name in vars(cls) and name not in fields:
                fields[name] = (field.rebuild_annotation(), vars(cls)[name])
        module = cls.__module__ if cls.__module__ in sys.modules else __name__
        validators = {name: value for name, value in vars(cls).items() if _is_validator(value)}
        cls.settings_model = create_model(
            cls.__name__, __base__=cls.settings_model, __module__=module, __validators__=validators, **fields
        )
        cls.settings_model.__xapp_classes__ = [
            base for base in cls.__mro__ if issubclass(base, XApp) and base is not XApp
        ]
        for name, (_, default) in fields.items():
            if isinstance(default, FieldInfo) and not default.is_required():
                setattr(cls, name, default.get_default(call_default_factory=True, validated_data={}))

    def __init__(self, **config: Any) -> None:
        try:
            vars(self).update(self.settings_model(**config))
        except ValidationError as error:
            reasons = explain(error, self.settings_model, "field")
            for name in config.keys() - self.settings_model.model_fields.keys():
                default = getattr(type(self), name, None)
                if isinstance(default, int | float | str):
                    reasons += f" To make it a field, annotate it: `{name}: {type(default).__name__} = {default!r}`."
            raise InputError(f"xApp {default_name(type(self))}: {reasons}") from None

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in configuration(self).items())
        return f"{type(self).__name__}({fields})"

    def send(self, control: Control) -> None:
        """Sends a control when this tick ends. An empty one sends nothing."""
        self._running().send(control)

    def publish(self, topic: str, data: Any) -> None:
        """Sends anything that JSON can hold, arrays included. It arrives at the next step."""
        self._running().publish(topic, data)

    @property
    def now_ms(self) -> float:
        """Simulated time."""
        return self._running().now_ms

    @property
    def rng(self) -> np.random.Generator:
        """Random numbers, seeded by the run and the xApp's name."""
        return self._running().rng

    @property
    def store(self) -> MutableMapping[str, Any]:
        """Up to 256 KiB of JSON that the SMO keeps through restarts and upgrades. All the xApp's objects share it."""
        return self._running().store

    @property
    def group(self) -> int | None:
        """With `per`, the site or the domain that this object serves."""
        return self._running().group

    def _running(self) -> Context:
        context: Context | None = vars(self).get("_context")
        if context is None:
            raise RuntimeError(f"{type(self).__name__} is not running: do this in a handler, such as @on.start")
        return context


def bind(xapp: XApp, context: Context | None) -> None:
    vars(xapp)["_context"] = context


def default_name(cls: type[XApp]) -> str:
    return hyphenate(cls.__name__)


def configuration(xapp: XApp) -> dict[str, Any]:
    """The fields that differ from their defaults: what it takes to build this xApp again."""
    config = {}
    for name, field in xapp.settings_model.model_fields.items():
        value = getattr(xapp, name)
        default = field.get_default(call_default_factory=True, validated_data={})
        if value is not default and (isinstance(value, np.ndarray) or value != default):
            config[name] = value
    return config


def copied_configuration(xapp: XApp) -> dict[str, Any]:
    """The same, safe from a handler that adds to one of its lists."""
    return {key: copy.copy(value) for key, value in configuration(xapp).items()}


def _is_validator(value: object) -> bool:
    """Whether it is what pydantic's `field_validator` or `model_validator` made of a method."""
    return type(value).__name__ == "PydanticDescriptorProxy"


def _is_class_var(annotation: object) -> bool:
    if isinstance(annotation, str):
        return bool(re.match(r"(\w+\.)?ClassVar\b", annotation))
    return annotation is ClassVar or get_origin(annotation) is ClassVar
