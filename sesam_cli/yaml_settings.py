"""Settings from YAML files and `--set`, with errors that name the key and the way out."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from sesam_cli.errors import InputError, suggest

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000  # With aliases written out: a few nested ones can stand for billions.


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, as YAML 1.2 does."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def read_yaml(path: Path) -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1024} KB, too large for a config.")
    values = parse_yaml(content, str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of 'key: value', such as 'dataset: sonar'.")
    return values


def parse_yaml(content: str | bytes, origin: str) -> Any:
    try:
        loader = _Loader(content)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: not valid YAML: {error.problem}") from error
    except RecursionError as error:
        raise InputError(f"{origin}: nested too deeply.") from error
    except Exception as error:  # PyYAML's constructors let many kinds through, as for 2027-13-45.
        raise InputError(f"{origin}: {str(error).splitlines()[0]}") from error


def _check_nodes(root: yaml.Node) -> None:
    waiting, count = [root], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            children = [part for pair in node.value for part in pair]
            seen = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} gives '{key.value}' again.")
                seen.add(key.value)
        else:
            continue
        count += len(children)
        if count > MAX_VALUES:
            raise ValueError(f"it expands to over {MAX_VALUES:,} values.")
        waiting += children


def with_assignments(values: dict[Any, Any], assignments: Iterable[str]) -> dict[Any, Any]:
    """`values` with each `a.b=YAML` applied."""
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or key.count(".") > 8:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, as in ensemble.epochs=20.")
        values = _assigned(values, key.strip().split("."), parse_yaml(text, f"--set {key}"))
    return values


def _assigned(values: Any, keys: Sequence[str], value: Any) -> Any:
    if not keys:
        return value
    group = values if isinstance(values, dict) else {}
    return {**group, keys[0]: _assigned(group.get(keys[0]), keys[1:], value)}


def dotted(values: Mapping[str, Any]) -> dict[str, Any]:
    """{graph: {k: 5}} as {graph.k: 5}. What lies deeper is a value."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_group = isinstance(value, dict) and "." not in str(key)
        flat |= {f"{key}.{name}": v for name, v in value.items()} if is_group else {key: value}
    return flat


def grouped(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `dotted`."""
    values: dict[str, Any] = {}
    for key, value in flat.items():
        values = _assigned(values, key.split(".", 1), value)
    return values


def validated[Model: BaseModel](model: type[Model], values: Any, origin: str = "") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        problems = [p for p in problems if p["type"] != "too_short" or len(problems) == 1]
        lines = [f"{origin}: " * bool(origin) + _describe(model, p) for p in problems[:5]]
        raise InputError("\n".join(lines)) from error


def _describe(model: type[BaseModel], problem: Any) -> str:
    location, kind = problem["loc"], problem["type"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    if kind == "extra_forbidden":
        return f"{key}: unknown key. {suggest(location[-1], _keys_at(model, location[:-1]))}"
    if kind == "missing":
        return f"{key}: this key is required."
    given = reprlib.repr(problem["input"])
    if kind == "literal_error":
        options = problem["ctx"]["expected"].split("'")[1::2]
        return f"{key}: {given} is not an option. {suggest(given.strip(chr(39)), options)}"
    if kind == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    message = {
        "model_type": "Expected keys with values",
        "dict_type": "Expected keys with values",
        "tuple_type": "Expected a list, as in [1, 2]",
        "too_short": "The list is too short",
    }.get(kind, problem["msg"])
    return f"{key}: {message}, but got {given}."


def _keys_at(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    for part in location:
        if part in model.model_fields:
            annotation = model.model_fields[str(part)].annotation
            options = (annotation, *get_args(annotation))
            model = next(o for o in options if isinstance(o, type) and issubclass(o, BaseModel))
    return list(model.model_fields)
