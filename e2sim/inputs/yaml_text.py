"""Reads YAML, for scenarios and for all else that users write in it."""

from collections.abc import Container, Hashable
from typing import Any

import yaml

from e2proto.errors import InputError

MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """YAML without its silent surprises: a repeated key is an error, and 00101 is not the octal for 65."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{name}' is set twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        text = node.value
        digits = text.lstrip("+-")
        has_leading_zero = digits.startswith("0") and digits != "0"
        if has_leading_zero or ":" in text:  # YAML 1.1 would also read 1:30 as 90.
            return text
        return super().construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)


def parse_yaml(text: str, source: object, as_text: Container[str] = ()) -> Any:
    """The value of `text`, or an InputError that names `source` and the line.

    Top-level keys in `as_text` keep their values as written, so that the version 1.10 is not 1.1.
    """
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise InputError(f"{source} nests more than {MAX_DEPTH} levels deep")
            if isinstance(event, yaml.AliasEvent):
                raise InputError(f"{source} uses the alias *{event.anchor}: write the value out, or use 'base:'")
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        entries = root.value if isinstance(root, yaml.MappingNode) else []
        for key, value in entries:
            if str(key.value).lower() in as_text and value.tag.endswith((":int", ":float", ":timestamp", ":bool")):
                value.tag = loader.DEFAULT_SCALAR_TAG
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not valid YAML: {str(error).splitlines()[0]}") from None
