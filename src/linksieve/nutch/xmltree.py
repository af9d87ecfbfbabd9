"""XML as a small tree with line numbers. No entity or DTD is ever read from outside the text."""

from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

from linksieve.core.errors import InputError

TEXT, CDATA, COMMENT = "#text", "#cdata", "#comment"


class IllFormed(InputError):
    """Text that no XML parser takes."""


@dataclass(slots=True)
class XmlNode:
    tag: str  # without its prefix, or else TEXT, CDATA or COMMENT
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["XmlNode"] = field(default_factory=list)
    data: str = ""

    @property
    def elements(self) -> list["XmlNode"]:
        return [child for child in self.children if not child.tag.startswith("#")]

    @property
    def text(self) -> str:
        return "".join(child.data for child in self.children)


def parse(text: str, name: str) -> XmlNode:
    """The root element."""
    parser = expat.ParserCreate()
    open_nodes = [XmlNode("", 0)]
    in_cdata = False

    def add(tag: str, attributes: dict[str, str] | None = None) -> XmlNode:
        node = XmlNode(tag.rpartition(":")[2], parser.CurrentLineNumber, attributes or {})
        open_nodes[-1].children.append(node)
        return node

    def add_characters(data: str) -> None:
        siblings = open_nodes[-1].children
        goes_on = in_cdata or (siblings and siblings[-1].tag == TEXT)
        (siblings[-1] if goes_on else add(TEXT)).data += data

    def toggle_cdata() -> None:
        nonlocal in_cdata
        if in_cdata := not in_cdata:
            add(CDATA)

    def refuse_entity(*_: object) -> NoReturn:
        raise InputError(
            f"{name}, line {parser.CurrentLineNumber}: an entity from outside the file is not "
            "read; put its text in the file"
        )

    parser.StartElementHandler = lambda tag, attributes: open_nodes.append(add(tag, attributes))
    parser.EndElementHandler = lambda _: open_nodes.pop()
    parser.CharacterDataHandler = add_characters
    parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = toggle_cdata
    parser.CommentHandler = lambda _: add(COMMENT)
    parser.ProcessingInstructionHandler = lambda *_: add(COMMENT)
    parser.ExternalEntityRefHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise IllFormed(f"{name}, line {error.lineno}: bad XML: {problem}") from None
    return open_nodes[0].elements[0]
