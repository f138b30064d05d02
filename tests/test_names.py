"""The source keeps to the rules on names and docstrings in docs/development.md."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("components", "data_prep", "nhg_core", "pipelines")
VAGUE = {"it", "found", "place", "places"}


@pytest.fixture(scope="module")
def trees():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    assert len(files) > 100
    return {str(file.relative_to(ROOT)): ast.parse(file.read_bytes()) for file in files}


def bound_name(node):
    """The variable, parameter or attribute to which a node gives a value, if any."""
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return getattr(node, "id", None) or getattr(node, "attr", None)
    return node.arg if isinstance(node, ast.arg) else None


def test_variables_say_what_they_hold(trees):
    vague = [
        f"{file}:{node.lineno} {name}"
        for file, tree in trees.items()
        for node in ast.walk(tree)
        if (name := bound_name(node)) and name.strip("_") in VAGUE
    ]
    assert vague == []


def test_no_class_name_is_defined_twice(trees):
    homes = defaultdict(list)
    for file, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(file)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def test_modules_and_public_classes_and_functions_have_docstrings(trees):
    bare = [file for file, tree in trees.items() if not ast.get_docstring(tree)]
    bare += [
        f"{file} {node.name}"
        for file, tree in trees.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
        and not node.name.startswith("_")
        and not ast.get_docstring(node)
    ]
    assert bare == []
