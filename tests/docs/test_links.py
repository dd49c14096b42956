"""Every link, anchor and repository path that the Markdown pages name exists."""

import re

import pytest

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SOURCE_FOLDERS = {path.name for path in ROOT.iterdir() if path.is_dir()} - {
    line.strip("/") for line in (ROOT / ".gitignore").read_text().split()
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@each_page
def test_paths_exist(page):
    """A path counts if it starts at a folder of the repository. It may hold a `*`."""
    found = re.findall(r"(?<![\w./-])(\.?\w+)/([\w./*-]*)", page.read_text())
    paths = [f"{top}/{rest}".rstrip("./") for top, rest in found if top in SOURCE_FOLDERS]
    assert [path for path in paths if not any(ROOT.glob(path))] == []
