"""Every regular expression of the source, with the way in which the source applies it."""

import ast
import re
from collections import defaultdict, deque
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import regex

ROOT = Path(__file__).parents[1]
PACKAGES = ("components", "data_prep", "nhg_core", "pipelines")

_ANCHORED = {"match", "fullmatch"}
_METHODS = _ANCHORED | {"search", "sub", "subn", "split", "findall", "finditer"}
_FLAGS = re.compile(r"re(gex)?\.[A-Z][\w. |]*")
_USES_PATTERNS = re.compile(r"^import re(gex)?\b", re.MULTILINE)


class SourcePattern(NamedTuple):
    module: str
    name: str  # its variable, or else the function in which it is written
    pattern: Any
    methods: frozenset[str]

    def apply(self, text):
        """Only an anchored pattern is spared a try at every position."""
        if isinstance(self.pattern.pattern, bytes):
            text = text.encode("latin-1", "replace")
        if self.methods and self.methods <= _ANCHORED:
            for method in self.methods:
                getattr(self.pattern, method)(text)
        elif self.methods and self.methods <= _ANCHORED | {"search"}:
            self.pattern.search(text)
        else:
            deque(self.pattern.finditer(text), 0)


@cache
def source_patterns():
    files = sorted(file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    texts = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in files}
    texts = {name: file.read_text("utf-8") for name, file in texts.items()}
    patterns = {}
    for name, text in texts.items():
        if _USES_PATTERNS.search(text):
            module, tree = import_module(name.removesuffix(".__init__")), ast.parse(text)
            for each in (*_compiled(module, tree, texts), *_inline(module, tree)):
                patterns.setdefault((each.pattern, each.methods), each)
    return list(patterns.values())


def _compiled(module, tree, texts):
    """The patterns that a module's variables hold, alone or in a table."""
    assigned = {
        node.id
        for statement in tree.body
        if isinstance(statement, ast.Assign | ast.AnnAssign)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    methods = defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in _METHODS:
            inner = node.value.value if isinstance(node.value, ast.Subscript) else node.value
            methods[getattr(inner, "id", None)].add(node.attr)
    for name in sorted(assigned & vars(module).keys()):
        for pattern in _patterns_in(getattr(module, name)):
            if not name.startswith("_"):
                users = (text for text in texts.values() if f"{name}." in text)
                calls = (re.findall(rf"\b{name}\.(\w+)", text) for text in users)
                methods[name] |= _METHODS & set().union(*calls)
            yield SourcePattern(module.__name__, name, pattern, frozenset(methods[name]))


def _patterns_in(value):
    if isinstance(value, re.Pattern | regex.Pattern):
        yield value
    elif isinstance(value, dict):
        yield from _patterns_in([*value.items()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _patterns_in(item)
    elif isinstance(value, partial):
        yield from _patterns_in([value.func, *value.args])
    elif isinstance(getattr(value, "__self__", None), re.Pattern | regex.Pattern):
        yield value.__self__


class _Locals(dict):
    """Gives "a" for each name that only a running function knows."""

    def __missing__(self, name):
        return "a"


def _inline(module, tree):
    """The patterns that functions spell out, as in `re.sub("...", ...)`."""
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    for function in functions:
        for call in ast.walk(function):
            match call:
                case ast.Call(ast.Attribute(ast.Name("re" | "regex" as library), method)) if (
                    method in _METHODS or method == "compile"
                ):
                    evaluate = partial(_value, names=_Locals(vars(module)))
                    flags = [each for each in call.args[1:] if _FLAGS.fullmatch(ast.unparse(each))]
                    flags += [each.value for each in call.keywords if each.arg == "flags"]
                    is_named_list = library == "regex" and method == "compile"
                    keys = (each.arg for each in call.keywords if each.arg != "flags")
                    lists = {key: ["a", "a b"] for key in keys if is_named_list}  # for \L<key>
                    with suppress(TypeError, AttributeError):  # it is built from other objects
                        pattern = import_module(library).compile(
                            evaluate(call.args[0]), *map(evaluate, flags[:1]), **lists
                        )
                        methods = frozenset({method} & _METHODS)
                        yield SourcePattern(module.__name__, function.name, pattern, methods)


def _value(node, names):
    return eval(compile(ast.Expression(node), "<pattern>", "eval"), {}, names)
