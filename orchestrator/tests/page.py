"""Reads a rendered report without a browser."""

import json
from dataclasses import dataclass, field
from html.parser import HTMLParser

from fairlane.report import write_report
from fairlane.results.reading import read_run

_VOID = {"meta", "link", "br"}
HOSTILE = (
    "<script>alert(1)</script>",
    "</script><!--<script>",
    "=1+1",
    "a|b",
    "ทดสอบ",
    "\"'); alert(1); //",
    "a.b[0]\\",
    "__proto__",
    "$x",
)


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def all(self, tag=None, **attributes):
        """Its descendants with this tag and these attributes; `data_kind` means data-kind."""
        wanted = {name.rstrip("_").replace("_", "-"): value for name, value in attributes.items()}
        return [
            element
            for element in self._descendants()
            if tag in (None, element.tag) and wanted.items() <= element.attributes.items()
        ]

    def one(self, tag=None, **attributes):
        [element] = self.all(tag, **attributes)
        return element

    @property
    def text(self):
        return " ".join("".join(self._texts()).split())

    @property
    def rows(self):
        return [[cell.text for cell in row.all() if cell.tag in ("th", "td")] for row in self.all("tr")]

    def charts(self, kind):
        figures = self.all("figure", data_kind=kind)
        return [json.loads(figure.one("script").children[0]) for figure in figures]

    def _descendants(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child._descendants()

    def _texts(self):
        for child in self.children:
            if isinstance(child, str):
                yield child
            elif child.tag not in ("script", "style"):
                yield " " if child.tag in ("small", "td", "th", "br") else ""
                yield from child._texts()


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag, f"</{tag}> closes another element, at {self.getpos()}"

    def handle_data(self, data):
        self.open[-1].children.append(data)


def write(folder, suffix=".html"):
    out = folder.path / f"report{suffix}"
    write_report(read_run(folder), out)
    return out


def read_page(folder):
    parser = _Parser()
    parser.feed(write(folder).read_text(encoding="utf-8"))
    [document] = parser.open
    return document
