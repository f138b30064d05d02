"""pyproject.toml names what the packages import, and keeps `pip install .` to what we know."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGES = ("components", "data_prep", "nhg_core", "pipelines")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [names for extra, names in PROJECT["optional-dependencies"].items() if extra != "dev"]
DECLARED = [Requirement(name) for names in (PROJECT["dependencies"], *EXTRAS) for name in names]


def imported_modules(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    modules = {module for file in files for module in imported_modules(file)}
    declared, providers = (
        {canonicalize_name(item.name) for item in DECLARED},
        packages_distributions(),
    )
    assert not {
        module
        for module in modules - {*PACKAGES, *sys.stdlib_module_names}
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }


def test_the_locked_versions_lie_within_the_ranges():
    pins = re.findall(r"(?m)^(\S+)==(\S+)", (ROOT / "requirements.lock").read_text())
    for requirement in DECLARED:
        versions = [pin for name, pin in pins if name == canonicalize_name(requirement.name)]
        assert versions, requirement
        assert all(pin in requirement.specifier for pin in versions), requirement


@pytest.mark.parametrize(
    ("name", "untried"),
    [("kfp", "2.19"), ("kfp-kubernetes", "2.19"), ("sacrebleu", "3"), ("transformers", "6")],
)
def test_a_library_whose_private_parts_we_use_is_capped(name, untried):
    assert not all(untried in item.specifier for item in DECLARED if item.name == name)
