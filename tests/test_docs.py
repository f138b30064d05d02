"""The manual's links, and the paths that the manual and the source name in each other, exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# The changelog names what earlier releases had.
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]
SOURCE_FOLDERS = ("benchmarks", "components", "data_prep", "nhg_core", "pipelines", "scripts")
CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def read(path):
    return path.read_text(encoding="utf-8")


def anchors(markdown):
    """The anchors that GitHub gives a page's headings. A repeated heading gets a number."""
    slugs = [
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"^#+ (.+)", CODE_BLOCK.sub("", markdown), re.MULTILINE)
    ]
    return {
        f"{slug}-{earlier}" if (earlier := slugs[:index].count(slug)) else slug
        for index, slug in enumerate(slugs)
    }


def resolves(path, anchor):
    return path.exists() and (not anchor or anchor in anchors(read(path)))


def broken_links(page):
    links = re.findall(r"\]\((?!\w+:)([^)#\s]*)(#[^)\s]*)?\)", CODE_BLOCK.sub("", read(page)))
    return [
        target + anchor
        for target, anchor in links
        if not resolves(page.parent / target if target else page, anchor[1:])
    ]


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    (tmp_path / "b.md").write_text("# `nhg run`, twice\n## Set-up\n## Set-up\n```\n# code\n```\n")
    page = tmp_path / "a.md"
    page.write_text(
        "# Top\n[1](#top) [2](b.md#nhg-run-twice) [3](b.md#set-up-1) [4](https://example.org/c.md)"
        "[5](c.md) [6](b.md#code) [7](#set-up)"
    )
    assert broken_links(page) == ["c.md", "b.md#code", "#set-up"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/([\w-]+\.md)\)", read(ROOT / "README.md"))
    assert set(listed) == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_every_page_that_the_source_names_exists():
    files = [ROOT / name for name in ("Dockerfile", "Makefile", "pyproject.toml", ".ci/run")]
    for folder in (*SOURCE_FOLDERS, "tests"):
        files += [*(ROOT / folder).rglob("*.py"), *(ROOT / folder).rglob("*.yaml")]
    missing = [
        f"{file.relative_to(ROOT)}: {page} {anchor}"
        for file in files
        for page, anchor in re.findall(r"\b(docs/[\w-]+\.md)(?:#([\w-]+))?", read(file))
        if not resolves(ROOT / page, anchor)
    ]
    assert missing == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_source_path_and_module_that_a_page_names_exists(page):
    text, folders = read(page), "|".join((*SOURCE_FOLDERS, "tests"))
    paths = set(re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]*[\w/]", text))
    # A code block that starts with a path is a file for the reader to write.
    paths -= set(re.findall(r"```\w+\n# (\S+)\n", text))
    modules = re.findall(rf"(?:python -m|from) ((?:{folders})\.[\w.]*\w)", text)
    missing = [path for path in sorted(paths) if not (ROOT / path).exists()]
    for module in modules:
        path = ROOT.joinpath(*module.split("."))
        if not (path.is_dir() or path.with_suffix(".py").exists()):
            missing.append(module)
    assert missing == []
