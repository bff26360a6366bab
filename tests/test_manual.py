"""The manual's links lead somewhere, and the code names only pages that exist."""

import re

import pytest

from rubies import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCE_FOLDERS = ["generator", "lib", "matrix", "templates", "benchmarks"]
SOURCE_SUFFIXES = {".py", ".rb", ".yaml", ".j2"}


def anchors(page):
    """Returns the anchors that GitHub gives a page's headings, and those that it sets itself."""
    text = page.read_text()
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    found = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    return found | set(re.findall(r'<a id="(.*?)">', text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_every_page_that_the_code_names_exists():
    missing = []
    for folder in SOURCE_FOLDERS:
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in SOURCE_SUFFIXES:
                named = re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text())
                missing += [(file.name, page) for page in named if not (ROOT / page).exists()]
    assert not missing
