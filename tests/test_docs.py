"""The manual's examples, run in order on small versions of the demos' data."""

import re
import shlex
from pathlib import Path

import pytest

from grindsense.api.demo import write_demo
from grindsense.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = {
    "force": {"machines": ["A"], "discs": ["fibre", "flap"], "seconds": 7},
    "wear": {"series": (7, 7, 10), "seconds": 4},
    "state": {"belts": 2, "seconds": 3},
    "activity": {"operators": 2, "runs": 1, "robot_runs": 1, "seconds": 12},
}


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    for task, size in SMALL.items():
        write_demo(task, folder / f"demo-{task}", **size)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, demos, monkeypatch):
    monkeypatch.chdir(demos)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for command, *words in (shlex.split(line, comments=True) for line in code.splitlines()):
            assert command == "grindsense"
            assert main(words) == 0, words


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, heading = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", words).lower().replace(" ", "-") for words in headings], link


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_picture_is_small_and_is_shown_as_simulated():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for picture in (ROOT / "docs").glob("*.png"):
        assert picture.stat().st_size < 150_000, picture.name
        assert re.search(rf"!\[[^]]*simulated[^]]*\]\((docs/)?{picture.name}\)", text), picture.name
