"""Reads a YAML or JSON file into plain values, as kubectl would see them."""

import json
import math
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import ConstructorError

from ray_operator.cli.errors import Failure

MAX_BYTES = 8 * 2**20
MAX_VALUES = 1_000_000  # once aliases are expanded
# What editors and web pages leave in YAML, and the parser's own words don't point at.
_PASTED = {
    "\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "replace the no-break spaces with plain ones",
    "```": "remove the ``` lines around it",
}


class _Loader(yaml.CSafeLoader, Composer):
    # libyaml's own composer crashes on deep nesting, where Python's raises RecursionError.
    check_node, get_node = Composer.check_node, Composer.get_node

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        Composer.__init__(self)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise ConstructorError(None, None, _twice(key.value), key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # Merges of merges would otherwise double at each step.
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())

    def construct_number_or_text(self, node: yaml.ScalarNode) -> Any:
        """To Kubernetes, 12:30, a date and = are text."""
        is_number = node.tag.endswith(("int", "float")) and ":" not in node.value
        return yaml.SafeLoader.yaml_constructors[node.tag](self, node) if is_number else node.value


for _tag in "int", "float", "timestamp", "value":
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number_or_text)


def _twice(key: str) -> str:
    return f"the key {key} appears twice: keep one, or put --- between two documents"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(_twice(key))
    return dict(pairs)


def read(path: str) -> list[Any]:
    """The documents that are not empty. The path - is standard input."""
    content = _bytes(path)
    try:
        if path.lower().endswith(".json"):
            documents = [json.loads(content, object_pairs_hook=_without_repeats)]
        else:
            documents = list(yaml.load_all(content, _Loader))
        _check_values(documents)
        unshared: list[Any] = json.loads(json.dumps(documents))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        nearby = b"".join(content.splitlines()[max(0, line - 2) : line])
        fix = next((f": {fix}" for sign, fix in _PASTED.items() if sign.encode() in nearby), "")
        raise Failure(f"{path}, line {line}, is not valid YAML: {error.problem}{fix}") from None
    except json.JSONDecodeError as error:
        raise Failure(f"{path}, line {error.lineno}, is not valid JSON: {error.msg}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise Failure(f"{path} is not text ({str(error).splitlines()[0]}): save it as UTF-8") from None
    except RecursionError:
        raise Failure(f"{path} has deeper nesting than any manifest: check the file") from None
    except ValueError as error:
        raise Failure(f"{path}: {error}") from None
    return [document for document in unshared if document is not None]


def _bytes(path: str) -> bytes:
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Failure(f"can't read {path} ({error.strerror}): give the path of a manifest") from None
    if len(content) > MAX_BYTES:
        raise Failure(f"{path} is over {MAX_BYTES // 2**20} MiB, the limit for a manifest: split it")
    return content


def _check_values(documents: list[Any]) -> None:
    waiting, values, characters = list(documents), 0, 0
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            values += len(value)
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
        elif isinstance(value, str):
            characters += len(value)
        elif not (value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))):
            raise ValueError(f"the value {value!r:.40} has no form in JSON: put quotes around it")
        if values > MAX_VALUES or characters > 4 * MAX_BYTES:
            raise ValueError(f"it expands to over {MAX_VALUES:,} values or {4 * MAX_BYTES // 2**20} MiB: split it")
