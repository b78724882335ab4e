"""Links lead somewhere on GitHub too. `make docs` sees only docs/, and by the site's rules."""

import re

from markdown_it import MarkdownIt

from tests.support.paths import REPOSITORY

MANUAL = sorted(REPOSITORY.glob("docs/**/*.md"))
OTHERS = [
    *REPOSITORY.glob("*.md"),
    *REPOSITORY.glob("operators/*/*.md"),
    *REPOSITORY.glob("examples/*/*.md"),
]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor of each relative link and image."""
    for token in tokens(page):
        for child in token.children or ():
            if (url := child.attrs.get("href") or child.attrs.get("src")) and ":" not in url:
                path, _, anchor = url.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    parsed = tokens(page)
    headings = (parsed[i + 1] for i, token in enumerate(parsed) if token.type == "heading_open")
    texts = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def test_no_link_is_broken():
    known = {page: anchors(page) for page in (*MANUAL, *OTHERS)}
    broken = [
        f"{page.relative_to(REPOSITORY)}: {file.name}#{anchor}"
        for page in known
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in known.get(file, ()))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = REPOSITORY / "docs/README.md"
    assert set(MANUAL) - {file for file, _ in links(index)} == {index}
