"""A self-contained HTML page of sections, each holding text, tables and pictures."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from sesam_cli import __version__
from sesam_cli.render.drawing import rendered
from sesam_cli.render.tables import Best, TextTable


@dataclass(frozen=True)
class Picture:
    name: str  # Its files' stem.
    caption: str
    figure: Figure
    png: bytes

    @classmethod
    def of(cls, name: str, caption: str, figure: Figure) -> Picture:
        return cls(name, caption, figure, rendered(figure, "png"))


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[str | TextTable | Picture]
    details: Sequence[TextTable] = field(default=())  # Long tables, folded away.


def html_page(title: str, sections: Sequence[Section]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    environment.tests["table"] = lambda item: isinstance(item, TextTable)
    template = environment.get_template("page.html.j2")
    return template.render(title=title, sections=sections, version=__version__) + "\n"
