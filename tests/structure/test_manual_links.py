"""Every link of the manual resolves, and the README lists every page."""
import re

from drivers import ROOT


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page))


def broken_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.is_file() and (not anchor or anchor in anchors(target))

    return [f"{page.name}: {link}" for link in links(page) if not resolves(link)]


def test_every_link_resolves():
    pages = ROOT / "README.md", *ROOT.glob("docs/*.md")
    assert [link for page in pages for link in broken_links(page)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(ROOT / "README.md") if link.endswith(".md")}
    assert listed == set(ROOT.glob("docs/*.md"))


def test_planted_broken_links_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## A `b`, c\n```\n# code\n```\n[1](#a-b-c) [2](a.md#code) [3\n4](b.md)\n")
    assert broken_links(page) == ["a.md: a.md#code", "a.md: b.md"]
