"""XML as a tree whose elements know their line. Namespaces and letter case are ignored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from vehicle.errors import InputError

MAX_NESTING = 100
MAX_ELEMENTS = 2_000_000


@dataclass(slots=True)
class Element:
    tag: str
    line: int
    attributes: dict[str, str]
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def child_text(self, tag: str) -> str:
        return next((child.text.strip() for child in self.children if child.tag == tag), "")

    def find(self, *tags: str) -> Iterator[Element]:
        """Yield the outermost elements below it that have any of these tags."""
        for child in self.children:
            if child.tag in tags:
                yield child
            else:
                yield from child.find(*tags)


def parse_xml(content: bytes, path: Path) -> Element:
    """Return the root element."""
    parser = expat.ParserCreate()
    stack, count = [Element("", 1, {})], 0

    def refuse(cause: str) -> None:
        raise InputError(cause, path, parser.CurrentLineNumber)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if count > MAX_ELEMENTS or len(stack) > MAX_NESTING:
            refuse(f"the limits are {MAX_ELEMENTS:,} elements, nested {MAX_NESTING} deep")
        named = {_plain(name): value for name, value in attributes.items()}
        element = Element(_plain(tag), parser.CurrentLineNumber, named)
        stack[-1].children.append(element)
        stack.append(element)

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(text)
    parser.EntityDeclHandler = lambda *_: refuse("XML entity declarations are not supported")
    try:
        parser.Parse(content, True)
    except InputError:
        raise
    except expat.ExpatError as error:
        cause = f"not valid XML at column {error.offset + 1}: {expat.ErrorString(error.code)}"
        raise InputError(cause, path, error.lineno) from None
    except (LookupError, ValueError) as error:
        raise InputError(f"cannot read its encoding ({error}): save it as UTF-8", path, 1) from None
    return stack[0].children[0]


def _plain(name: str) -> str:
    return name.rpartition(":")[2].lower()
