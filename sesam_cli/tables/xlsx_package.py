"""A workbook as the zip of XML parts that it is. Parts that are not edited keep their bytes.

Loading and saving with openpyxl would drop charts, pictures and the stored result of every
formula, and would take gigabytes for a long sheet.
"""

import io
import posixpath
import zipfile
from collections.abc import Iterable
from itertools import count
from typing import Any, BinaryIO

from lxml import etree

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"
_MACRO_TYPE = "application/vnd.ms-excel.sheet.macroEnabled.main+xml"
_TYPES = "[Content_Types].xml"


def parsed(xml: bytes | str) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def add_child(parent: Any, tag: str, **attributes: object) -> Any:
    """A last child, in its parent's namespace."""
    name = etree.QName(etree.QName(parent).namespace, tag)
    return etree.SubElement(parent, name, {key: str(value) for key, value in attributes.items()})


class Package:
    def __init__(self, content: bytes) -> None:
        self._source = zipfile.ZipFile(io.BytesIO(content))
        self._names = dict.fromkeys(self._source.namelist())
        self._trees: dict[str, Any] = {}
        self._streams: dict[str, Iterable[bytes]] = {}
        self.workbook_part = next(iter(self.related("", "officeDocument")))
        self.workbook = self.tree(self.workbook_part)

    @classmethod
    def blank(cls) -> Package:
        import openpyxl  # It is slow to load, and reading has no need of it.

        content = io.BytesIO()
        book = openpyxl.Workbook()
        book.active.title = "Sheet1"
        book.save(content)
        return cls(content.getvalue())

    def read(self, part: str) -> bytes:
        return self._source.read(part)

    def tree(self, part: str) -> Any:
        """A part's root element. Changes to it are saved."""
        if part not in self._trees:
            self._trees[part] = parsed(self.read(part))
        return self._trees[part]

    def replace(self, part: str, chunks: Iterable[bytes]) -> None:
        """The chunks are made only while saving."""
        self._streams[part] = chunks

    def related(self, part: str, kind: str) -> dict[str, Any]:
        """The parts of one kind that `part` refers to, each with its relationship."""
        if _relations_of(part) not in self._names:
            return {}
        folder = posixpath.join("/", posixpath.dirname(part))
        return {
            posixpath.normpath(posixpath.join(folder, link.get("Target")))[1:]: link
            for link in self.tree(_relations_of(part)).iterfind("{*}Relationship")
            if link.get("Type").endswith(f"/{kind}")
        }

    def sheets(self) -> dict[str, Any]:
        """Each worksheet's part, with its entry in the workbook."""
        entries = {e.get(f"{{{_RELATIONS}}}id"): e for e in self.workbook.find("{*}sheets")}
        links = self.related(self.workbook_part, "worksheet")
        return {
            part: entries[n] for part, link in links.items() if (n := link.get("Id")) in entries
        }

    def sheet_named(self, title: str) -> str:
        """Its part. If there is no such sheet, one is added at the end."""
        for part, entry in self.sheets().items():
            if entry.get("name").casefold() == title.casefold():
                return part
        part, entries = (
            self._add("worksheets/sheet{}.xml", "worksheet"),
            self.workbook.find("{*}sheets"),
        )
        number = 1 + max(int(entry.get("sheetId", 0)) for entry in entries)
        link = self.related(self.workbook_part, "worksheet")[part]
        entry = add_child(entries, "sheet", name=title, sheetId=number)
        entry.set(f"{{{_RELATIONS}}}id", link.get("Id"))
        return part

    def style(self, number_format: int = 0, bold: bool = False, colour: str = "") -> int:
        """The number by which cells refer to a style."""
        found = self.related(self.workbook_part, "styles")
        part = next(iter(found), None) or self._add("styles{}.xml", "styles")
        if not found or self.tree(part).find("{*}cellXfs/{*}xf") is None:
            self._trees[part] = Package.blank().tree("xl/styles.xml")

        def index(group: str, xml: str) -> int:
            entries, new = (
                self.tree(part).find(f"{{*}}{group}"),
                parsed(f'<a xmlns="{MAIN}">{xml}</a>')[0],
            )
            outlines = [_outline(entry) for entry in entries]
            if _outline(new) in outlines:
                return outlines.index(_outline(new))
            entries.append(new)
            entries.set("count", str(len(entries)))
            return len(entries) - 1

        font = bold and index("fonts", '<font><b/><sz val="11"/><name val="Calibri"/></font>')
        pattern = f'<patternFill patternType="solid"><fgColor rgb="FF{colour}"/></patternFill>'
        fill = index("fills", f"<fill>{pattern}</fill>") if colour else 0
        return index(
            "cellXfs",
            f'<xf numFmtId="{number_format}" fontId="{font:d}" fillId="{fill}" borderId="0" '
            'applyNumberFormat="1" applyFont="1" applyFill="1"/>',
        )

    def remove(self, kind: str) -> None:
        """Drop the workbook's parts of this kind, if it has any."""
        elements = list(self.related(self.workbook_part, kind).values())
        for part in [name for name in self._names if f"/{kind}" in name]:
            elements += self._declared(part)
            del self._names[part]
        for element in elements:
            element.getparent().remove(element)

    def set_kind(self, with_macros: bool) -> None:
        """Excel opens neither kind of workbook under the other's name."""
        if not with_macros:
            self.remove("vbaProject")
        kind = _MACRO_TYPE if with_macros else _TYPE.format("sheet.main")
        self._declare(self.workbook_part, kind)

    def check(self) -> None:
        """Parts that are only copied may be damaged too."""
        if damaged := self._source.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")

    def save(self, file: BinaryIO, is_huge: bool) -> None:
        """Excel takes a small file in the zip64 format for corrupt."""
        for name, root in self._trees.items():
            self.replace(name, [etree.tostring(root, encoding="UTF-8", standalone=True)])
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            for name in self._names:
                with archive.open(name, "w", force_zip64=is_huge) as part:
                    part.writelines(self._streams.get(name) or [self.read(name)])

    def _add(self, pattern: str, kind: str) -> str:
        folder, links = (
            posixpath.dirname(self.workbook_part),
            self.tree(_relations_of(self.workbook_part)),
        )
        taken = {*map(str.lower, self._names), *(link.get("Id") for link in links)}
        name = next(
            n for n in map(pattern.format, count(1)) if posixpath.join(folder, n) not in taken
        )
        number = next(n for n in map("rId{}".format, count(1)) if n not in taken)
        add_child(links, "Relationship", Id=number, Type=f"{_RELATIONS}/{kind}", Target=name)
        part = posixpath.join(folder, name)
        self._declare(part, _TYPE.format(kind))
        self._names[part] = None
        return part

    def _declared(self, part: str) -> list[Any]:
        return [entry for entry in self.tree(_TYPES) if entry.get("PartName") == f"/{part}"]

    def _declare(self, part: str, content_type: str) -> None:
        for entry in self._declared(part) or [add_child(self.tree(_TYPES), "Override")]:
            entry.attrib.update({"PartName": f"/{part}", "ContentType": content_type})


def _relations_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _outline(element: Any) -> list[tuple[str, dict[str, str]]]:
    return [(inner.tag, dict(inner.attrib)) for inner in element.iter()]
