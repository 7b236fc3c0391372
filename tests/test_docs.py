"""The `pycon` examples of the README and the docs. Those of one page share their variables."""

import doctest
import inspect
import re
from pathlib import Path

import fastsubsets as fs
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```pycon" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A blank line in place of each fence ends the expected output and keeps the line numbers.
    text = re.sub(r"^```.*$", "", page.read_text("utf-8"), flags=re.MULTILINE)
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test).failed == 0


def test_the_reference_names_all_that_is_public():
    public = [getattr(fs, name) for name in fs.__all__ if name != "Summary"]
    functions = filter(inspect.isfunction, public)
    options = {name for each in functions for name in inspect.signature(each).parameters}
    members = {name for each in filter(inspect.isclass, public) for name in dir(each)}
    wanted = {name for name in options | members if not name.startswith("_")} - {"formula_or_X"}
    assert wanted <= set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text("utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
