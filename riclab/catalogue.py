"""From `NAME[,key=value...]` to an xApp."""

import pkgutil
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin

from e2proto.dapps import DApp
from e2proto.errors import InputError, RunError, unknown
from e2sim.inputs.xapp_paths import BEFORE_FIELD
from e2sim.inputs.yaml_text import parse_yaml
from ric.sdk import XApp
from ric.sdk.loading import load_class
from ric.sdk.tracebacks import users_traceback
from ric.smo.moved import todays_entry

BUNDLED = {
    "a3": "riclab_xapps.handover.a3:A3",
    "heuristic": "riclab_xapps.handover.heuristic:Heuristic",
    "ddqn": "riclab_xapps.handover.ddqn:Ddqn",
    "lookahead": "riclab_xapps.handover.lookahead:Lookahead",
    "placement": "riclab_xapps.placement.orchestrator:Placement",
    "power": "riclab_xapps.placement.power:Power",
    "cpu-forecast": "riclab_xapps.cpu_forecast.forecaster:CpuForecast",
    "load-balancer": "riclab_xapps.son.load_balancer:LoadBalancer",
    "mobility-robustness": "riclab_xapps.son.mobility_robustness:MobilityRobustness",
    "coverage": "riclab_xapps.son.coverage:Coverage",
    "carrier-saver": "riclab_xapps.son.carrier_saver:CarrierSaver",
}

DAPPS = {"flmr": "riclab_xapps.cpu_forecast.federation:LocalLearner"}


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """The entry, and the text of each field."""
    name, fields = split_fields(spec)
    if ":" in name or name.endswith(".py"):
        return name, fields
    if name.lower() not in BUNDLED:
        raise InputError(
            f"{unknown('xApp', name, BUNDLED)} Your own is path.py, path.py:Class, module:Class, "
            "a descriptor or its folder, image:NAME or command:LINE."
        )
    return BUNDLED[name.lower()], fields


def split_fields(spec: str) -> tuple[str, dict[str, str]]:
    """A comma belongs to a value unless `key=` follows it."""
    name, *pairs = (part.strip() for part in re.split(BEFORE_FIELD, spec.strip().rstrip(",")))
    last = Path(name).name.rpartition(":")[2]
    if "," in last or ("=" in last and not last.endswith(".py")):
        raise InputError(f"cannot read the xApp '{spec}': write it as NAME,key=value,key=value")
    fields: dict[str, str] = {}
    for pair in pairs:
        key, _, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if key in fields:
            raise InputError(f"the xApp '{spec}' sets {key} twice")
        fields[key] = text.strip()
    return name, fields


def build(xapp: str | XApp | type[XApp]) -> XApp:
    if isinstance(xapp, XApp):
        return xapp
    if isinstance(xapp, type) and issubclass(xapp, XApp):
        return xapp()
    if not isinstance(xapp, str):
        raise InputError(f"{xapp!r} is not an xApp: give a name, or an object of a class that extends ric.sdk.XApp")
    entry, texts = split_spec(xapp)
    cls = find_class(entry)
    return construct(cls, entry, field_values(cls, texts))


def find_class(entry: str) -> type[XApp]:
    return load_class(todays_entry(entry, is_users=_is_module_file))


def field_values(cls: type[XApp], texts: Mapping[str, str]) -> dict[str, Any]:
    """Text stays text for a field that takes it, and for one that is unknown. The rest is read as YAML."""
    values = {}
    for key, text in texts.items():
        is_text = key not in cls.settings_model.model_fields or takes(cls, key, str) or takes(cls, key, Path)
        values[key] = text if is_text else parse_yaml(text, key)
    return values


def takes(cls: type[XApp], key: str, kind: type) -> bool:
    """Whether it has such a field, of that type."""
    field = cls.settings_model.model_fields.get(key)
    if field is None:
        return False
    is_union = get_origin(field.annotation) in (Union, UnionType)
    return kind in get_args(field.annotation) if is_union else kind is field.annotation


def construct(cls: type[XApp], entry: str, fields: Mapping[str, Any]) -> XApp:
    try:
        return cls(**fields)
    except InputError:
        raise
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        error.__traceback__ = frames
        hint = "" if frames else "\nAn __init__ of your own must take **config, and pass it to super().__init__."
        raise RunError(f"cannot build {entry}:\n{users_traceback(error)}{hint}") from error


def dapps(names: Collection[str]) -> dict[str, DApp]:
    for name in names:
        if name not in DAPPS:
            raise InputError(unknown("dApp", name, DAPPS))
    return {name: pkgutil.resolve_name(DAPPS[name])() for name in names}


def _is_module_file(module: str) -> bool:
    """In this folder or on the path. Nothing is imported to find out."""
    return any(Path(folder, *module.split(".")).with_suffix(".py").is_file() for folder in (".", *sys.path))
