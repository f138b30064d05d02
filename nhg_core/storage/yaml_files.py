"""YAML as users write settings in it: values stay text, keys may be dotted, and size is limited."""

from typing import Any, NamedTuple

import yaml

from nhg_core.errors import InputError
from nhg_core.storage.text_files import iter_lines

# Each limit counts an alias as all that it stands for.
MAX_YAML_CHARACTERS = 200_000
MAX_YAML_VALUES = 10_000  # keys, lists and groups count too
MAX_YAML_DEPTH = 32  # each dot of a key is a level too

NULLS = ("null", "none")

_MERGE_KEY = "<<"


def read_mapping(url: str) -> dict[str, Any]:
    """Read a YAML file of `key: value` lines, with every value left as text."""
    lines, size = [], 0
    for line in iter_lines(url):
        lines.append(line)
        if (size := size + len(line) + 1) > MAX_YAML_CHARACTERS:
            raise InputError(
                f"{url} is longer than the limit of {MAX_YAML_CHARACTERS:,} characters: "
                "name a YAML file of settings"
            )
    return parse_mapping("\n".join(lines), url)


def parse_mapping(text: str, source: str) -> dict[str, Any]:
    """Parse `key: value` lines. `source` names them in an error."""
    values = parse_yaml(text, source) or {}
    if not isinstance(values, dict):
        raise InputError(f"{source} must hold `key: value` lines, as in `seed: 2`")
    return values


def parse_yaml(text: str, source: str) -> Any:
    """Parse YAML into text, None, lists and dictionaries. `source` names it in an error."""
    try:
        return yaml.load(text, _Loader)
    except _OverLimit as error:
        raise InputError(f"{source}, line {error.line}: {error.cause}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{source}{line} is not valid YAML: {cause}") from None
    except (ValueError, OverflowError):  # PyYAML passes any \U escape to chr()
        raise InputError(f"{source} is not valid YAML: an escape names no character") from None


class _OverLimit(Exception):
    def __init__(self, cause: str, mark: Any) -> None:
        self.cause, self.line = cause, mark.line + 1


class _Extent(NamedTuple):
    """The size of a node with its aliases written out."""

    values: int
    characters: int
    depth: int


class _Loader(yaml.BaseLoader):
    """Leaves values as text for their settings' types to read, and refuses a repeated key.

    YAML's own types would make a column named `no` False, and the seed 010 eight.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._extents: dict[yaml.Node, _Extent] = {}
        self._values = self._characters = self._depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Sizes are added up as the text is read, so that no alias is expanded to be measured."""
        event = self.peek_event()
        values, characters, outer = self._values, self._characters, self._depth
        self._depth += _levels(index)
        self._check(self._depth, event.start_mark)
        node: Any = super().compose_node(parent, index)
        if not isinstance(event, yaml.AliasEvent):
            self._values += 1
            self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
            below = (_levels(key) + self._extents[inner].depth for key, inner in _children(node))
            self._extents[node] = _Extent(
                self._values - values, self._characters - characters, max(below, default=0)
            )
        elif extent := self._extents.get(node):
            self._values += extent.values
            self._characters += extent.characters
        else:
            raise _fault(f"*{event.anchor} is recursive: it stands inside its own anchor", event)
        self._check(self._depth + self._extents[node].depth, event.start_mark)
        self._depth = outer
        return node

    def _check(self, depth: int, mark: Any) -> None:
        if depth > MAX_YAML_DEPTH:
            cause = f"nested deeper than the limit of {MAX_YAML_DEPTH} levels"
            raise _OverLimit(f"{cause}: check its brackets and indents", mark)
        if self._values > MAX_YAML_VALUES or self._characters > MAX_YAML_CHARACTERS:
            raise _OverLimit(
                f"over the limit of {MAX_YAML_VALUES:,} keys and values or "
                f"{MAX_YAML_CHARACTERS:,} characters, with any aliases written out: shorten it",
                mark,
            )

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value.lower() in ("", "~", *NULLS)
        return None if is_null else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        own = super().construct_mapping(node, deep)
        _check_unique(node, own)
        merge_key = next((key for key, _ in node.value if key.value == _MERGE_KEY), None)
        if merge_key is None or merge_key.style is not None:
            return own
        given = own.pop(_MERGE_KEY)
        inherited: dict[Any, Any] = {}
        for source in given if isinstance(given, list) else [given]:
            if not isinstance(source, dict):
                raise _fault("<< takes the alias of a group of keys, or a list of such", merge_key)
            inherited = _over(source, inherited)
        return _over(inherited, own)


def _levels(key: Any) -> int:
    """How far below its parent a value lies. `key` is its key's node, or anything in a list."""
    return 1 + (key.value.count(".") if isinstance(key, yaml.ScalarNode) else 0)


def _children(node: Any) -> list[tuple[Any, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        return [*node.value, *((None, key) for key, _ in node.value)]
    return [(None, item) for item in node.value] if isinstance(node, yaml.SequenceNode) else []


def _over(weaker: dict[Any, Any], stronger: dict[Any, Any]) -> dict[Any, Any]:
    """The stronger keys come last, so that they also win over another spelling of themselves."""
    return {key: value for key, value in weaker.items() if key not in stronger} | stronger


def _check_unique(node: yaml.MappingNode, values: dict[Any, Any]) -> None:
    """Refuse a key that is given twice, whether it is spelt dotted or nested."""
    names: set[str] = set()
    for key, _ in node.value:
        if key.value in names:
            raise _fault(f"{key.value} is given twice: merge the two", key)
        names.add(key.value)
    earlier: dict[str, Any] = {}
    for key, _ in node.value:
        if path := _add(earlier, _nested(key.value, values.get(key.value))):
            raise _fault(f"{'.'.join(path)} is given twice, dotted and nested: keep one", key)


def _nested(key: str, value: Any) -> dict[str, Any]:
    """A copy of `{key: value}` in which no key is dotted."""
    if isinstance(value, dict):
        keys, value = value, {}
        for name, inner in keys.items():
            _add(value, _nested(str(name), inner))
    for name in reversed(key.split(".")):
        value = {name: value}
    return dict(value)


def _add(tree: dict[str, Any], other: dict[str, Any]) -> list[str]:
    """Add one nested dictionary to another, and return the path of a key that both set, if any."""
    for name, value in other.items():
        old = tree.get(name)
        if isinstance(old, dict) and isinstance(value, dict):
            if path := _add(old, value):
                return [name, *path]
        elif name not in tree or (old is None and isinstance(value, dict)):
            tree[name] = value
        elif not (value is None and isinstance(old, dict)):  # a bare `mle:` sets nothing
            return [name]
    return []


def _fault(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)
