"""Reads one HTML page of an API reference, built by Sphinx or by Google's devsite."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bs4 import BeautifulSoup, Tag
from bs4.filter import SoupStrainer

_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!etc)\.(?=\s|$)")
_EQUIVALENT = re.compile(
    r"(?<!not )\b(?:equivalent to|identical to|alias (?:for|of))(?: calling)? ([A-Za-z_][\w.]*\w)",
    re.IGNORECASE,
)
_PROMPT = re.compile(r"^[ \t]*(?:>>>|\.\.\.) ?(.*)", re.MULTILINE)
# Tags that are never closed nest, so that each holds the text of all later ones.
_MAX_TAGS = 300
_SPHINX_CLUTTER = ".headerlink, .viewcode-link, .katex-html, .katex-mathml annotation"
_DEVSITE_CLUTTER = "aside, devsite-expandable, section.expandable, table.tfo-api"


@dataclass(frozen=True)
class Entry:
    """What a page says about one API."""

    name: str
    signatures: tuple[str, ...]
    summary: str
    code: tuple[str, ...]
    equivalents: tuple[str, ...]


def read_page(html: bytes) -> list[Entry]:
    # Python's parser gives up on an unknown "<![", which browsers take for a comment.
    html = html.replace(b"<![", b"<!_[")
    # Most of a real page is navigation, and not building that part saves most of the time.
    if b"tfo-signature-link" in html:
        body = SoupStrainer(class_=re.compile(r"\bdevsite-article-body\b"))
        only = body if b"devsite-article-body" in html else None
        return list(_devsite_entries(BeautifulSoup(html, "html.parser", parse_only=only)))
    if b"<dt" in html:
        return _sphinx_entries(BeautifulSoup(html, "html.parser", parse_only=SoupStrainer("dl")))
    return []


def _sphinx_entries(page: BeautifulSoup) -> list[Entry]:
    _remove(page, _SPHINX_CLUTTER)
    entries = []
    # Last first, so that each method has left its class by the time the class is read.
    for block in reversed(page.select("dl.function, dl.class, dl.method")):
        heads = block.find_all("dt", recursive=False)
        name = next((str(head["id"]) for head in heads if head.get("id")), "")
        body = block.find("dd", recursive=False)
        if name and isinstance(body, Tag):
            # Further overloads are printed inside the description, without an id.
            signatures = [_text(head) for head in heads + body.select("dl.function > dt")]
            lead = [p for p in body.find_all("p", recursive=False) if "Bases:" not in p.text]
            entries.append(_entry(name, signatures, lead, body))
            block.extract()
    return entries[::-1]


def _devsite_entries(page: BeautifulSoup) -> Iterator[Entry]:
    _remove(page, _DEVSITE_CLUTTER)
    head = page.select_one("pre.tfo-signature-link")
    if head is None:
        return
    if methods := page.find("h2", id="methods"):
        for later in methods.find_next_siblings():
            later.extract()
    signature = _text(head)
    # Decorators are printed above the name.
    name = re.search(r"(?<![@\w.])([\w.]+)\(", signature)
    lead = [p for p in head.find_all_previous("p")[::-1] if "Inherits From:" not in p.text]
    head.extract()
    if name:
        yield _entry(name[1], [signature[name.start() :]], lead, page)


def _entry(name: str, signatures: list[str], lead: list[Tag], body: Tag) -> Entry:
    first = next(filter(None, map(_text, lead)), "")
    end = _SENTENCE_END.search(first)
    blocks = [_code(block.get_text()) for block in body.find_all("pre", limit=_MAX_TAGS)]
    inline = [_text(code) for code in body.select("p code", limit=_MAX_TAGS)]
    # What the table of arguments calls equivalent holds for one value of one argument.
    prose = [_text(p) for p in body.find_all("p", limit=_MAX_TAGS) if not _in_argument_list(p)]
    return Entry(
        name,
        tuple(signatures),
        first[: end.end()] if end else first,
        tuple(blocks + inline),
        tuple(code for paragraph in prose for code in _equivalents(paragraph)),
    )


def _in_argument_list(paragraph: Tag) -> bool:
    return bool(paragraph.find_parent("table") or paragraph.find_parent(class_="field-list"))


def _equivalents(prose: str) -> Iterator[str]:
    for match in _EQUIVALENT.finditer(prose):
        depth, end = 0, match.end()
        while end < len(prose) and (depth or re.match(r"[(\[\w]|\.\w", prose[end : end + 2])):
            depth += (prose[end] in "([") - (prose[end] in ")]")
            end += 1
        code = prose[match.start(1) : end].removesuffix("()")
        if not depth and ("." in code or "(" in code):
            yield code


def _code(block: str) -> str:
    """Of an interactive session, only the input."""
    return "\n".join(_PROMPT.findall(block)) if ">>>" in block else block.strip()


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text().split())


def _remove(page: BeautifulSoup, selector: str) -> None:
    for tag in page.select(selector):
        tag.extract()
