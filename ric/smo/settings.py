"""An xApp's settings, which are its fields and its priority: changing them, going back, and keeping them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import JsonValue, ValidationError

from e2proto.errors import InputError, explain, unknown
from e2proto.policies import schema_violation
from ric.smo.descriptor import Descriptor
from ric.smo.records import Deployment, Fallback, Release

SHARDING_FIELDS = frozenset({"shard", "shards"})
_MAX_FALLBACKS = 20


def config_text(config: Mapping[str, JsonValue]) -> str:
    return json.dumps(config, sort_keys=True)


def settings_of(descriptor: Descriptor) -> dict[str, JsonValue]:
    return descriptor.config | {"priority": descriptor.priority}


def live_settings(release: Release) -> dict[str, JsonValue]:
    return {key: value for key, value in settings_of(release.descriptor).items() if key in release.changed_live}


def with_settings(descriptor: Descriptor, settings: Mapping[str, JsonValue]) -> Descriptor:
    given = {key: getattr(descriptor, key) for key in descriptor.model_fields_set}
    try:
        return Descriptor.model_validate(given | {"config": descriptor.config | dict(settings)})
    except ValidationError as error:
        raise InputError(explain(error, Descriptor, "key")) from None


def parsed_schema(text: str) -> dict[str, Any] | None:
    """None if it is no schema: an xApp in any language may have written it."""
    try:
        schema = json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return schema if isinstance(schema, dict) else None


def check_against_schema(name: str, release: Release, changes: Mapping[str, JsonValue]) -> None:
    """What can be checked while the xApp is not there to ask."""
    if (schema := parsed_schema(release.config_schema)) is None:
        return
    for key in changes:
        if not _has_setting(schema, key):
            raise InputError(f"xApp {name}: {unknown('field', key, schema['properties'])}")
    fields = {key: value for key, value in changes.items() if key != "priority"}
    if violation := schema_violation(name, json.dumps(schema | {"required": []}), fields):
        raise InputError(f"xApp {name}: {violation}")


def changed(wanted: Deployment, changes: Mapping[str, JsonValue], *, can_go_back: bool, served: bool) -> Deployment:
    old = wanted.current
    descriptor = with_settings(old.descriptor, changes)
    fallbacks = wanted.fallbacks if can_go_back else ()
    if can_go_back and config_text(descriptor.config) != config_text(old.descriptor.config):
        fallback = Fallback(config=old.descriptor.config, changed_live=old.changed_live, was_served=served)
        fallbacks = (*fallbacks, fallback)[-_MAX_FALLBACKS:]
    release = old.but(descriptor=descriptor, changed_live=(old.changed_live | set(changes)) - SHARDING_FIELDS)
    return wanted.but(current=release, fallbacks=fallbacks, config_error="")


def rolled_back(wanted: Deployment, fault: str) -> Deployment:
    """Undoes the last change of its fields. A priority harms no xApp, and stays."""
    *earlier, fallback = wanted.fallbacks
    old = wanted.current
    undone = [
        f"{key}={json.dumps(value, ensure_ascii=False):.100}"
        for key, value in old.descriptor.config.items()
        if key not in fallback.config or fallback.config[key] != value
    ]
    release = old.but(
        descriptor=old.descriptor.model_copy(update={"config": fallback.config}),
        changed_live=fallback.changed_live | (old.changed_live & {"priority"}),
    )
    error = f"{', '.join(undone)} was rolled back: {fault}"
    return wanted.but(current=release, fallbacks=tuple(earlier), config_error=error)


def inherit(release: Release, predecessors: Iterable[Release], *, reset: bool) -> tuple[Release, dict[str, JsonValue]]:
    """The release with what was changed live and it does not name; and the settings that are dropped instead.

    Where predecessors differ, as shards may, the first counts.
    """
    named = dict(release.descriptor.config)
    if "priority" in release.descriptor.model_fields_set:
        named["priority"] = release.descriptor.priority
    schema = parsed_schema(release.config_schema)
    kept: dict[str, JsonValue] = {}
    dropped: dict[str, JsonValue] = {}
    for predecessor in predecessors:
        for key, value in live_settings(predecessor).items():
            if key in named:
                if named[key] != value:
                    dropped[key] = value
            elif reset or not _has_setting(schema, key) or kept.get(key, value) != value:
                dropped[key] = value
            else:
                kept[key] = value
    defaults = {} if "priority" in named else _default_priority(schema)
    descriptor = with_settings(release.descriptor, defaults | kept)
    return release.but(descriptor=descriptor, changed_live=frozenset(kept)), dropped


def _default_priority(schema: dict[str, Any] | None) -> dict[str, JsonValue]:
    """A class may give its priority a default. That must hold under the SMO as it does in a test."""
    match schema:
        case {"properties": {"priority": {"default": int(priority)}}}:
            return {"priority": priority}
    return {}


def _has_setting(schema: dict[str, Any] | None, key: str) -> bool:
    """True unless the schema rules it out."""
    if key == "priority" or schema is None or schema.get("additionalProperties") is not False:
        return True
    fields = schema.get("properties")
    return not isinstance(fields, dict) or key in fields
