"""The text of VRML 1 and 2 as a tree of nodes. The two differ in their nodes, and hardly in their syntax."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

MAX_NODES = 20_000
"""A scan has a handful."""
MAX_DEPTH = 100
_MAX_TOKENS = 25 * MAX_NODES
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|#[^\n\r]*', re.DOTALL)
_NOT_FINITE = re.compile(r"(?:nan|NaN|NAN|inf|Inf|INF|#(?<=1\.#)[A-Z]+\d*)(?:\(\w*\))?(?![^\s,\]])")
"""An unmeasured point as C libraries print it, such as nan or 1.#QNAN. It becomes too large for a float."""
_GEOMETRY = ("point", "coordIndex")
"""A stray word in one of these lists would end it early, in silence."""
# A whole run of numbers is one token, since a scan has millions of them.
_TOKEN = re.compile(r"[-+.\d][-+.\deE\s]*(?![^\s{}\[\]])|[{}\[\]]|[^\s{}\[\]]+")


@dataclass(eq=False)
class Node:
    kind: str
    fields: dict[str, str] = field(default_factory=dict)
    """The text of those that hold numbers."""
    children: list["Node"] = field(default_factory=list)
    """In the file's order, whichever field holds them."""

    def numbers(self, name: str, default: ArrayLike = ()) -> np.ndarray:
        return np.fromstring(self.fields[name], sep=" ") if name in self.fields else np.array(default, float)


def parse(text: str) -> Node:
    """A group of the file's outermost nodes."""
    text = _STRING_OR_COMMENT.sub(" ", _NOT_FINITE.sub("1e999", text)).replace(",", " ")
    return _Parser(text).body(Node("Group"), 0)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = self._limited(_TOKEN.finditer(text))
        self._named: dict[str, Node] = {}

    def body(self, node: Node, depth: int) -> Node:
        """Fills the node from the tokens up to its closing brace."""
        if depth > MAX_DEPTH:
            raise ValueError(f"its nodes nest more than {MAX_DEPTH} deep")
        word, name, previous = "", None, ""
        for token in self._tokens:
            if token == "}":
                if depth == 0:
                    raise ValueError("a brace closes that never opened")
                return node
            if token == "{":
                node.children.append(self.body(Node(word), depth + 1))
                # Named only once it is whole, so that no node can hold itself.
                if name:
                    self._named[name] = node.children[-1]
                word, name = "", None
            elif token == "DEF":
                name = next(self._tokens, None)
            elif token == "USE":
                if (used := next(self._tokens, "")) not in self._named:
                    raise ValueError(f"it uses a node '{used[:40]}' that it has not defined")
                node.children.append(self._named[used])
            elif token[0] in "+-.0123456789":
                node.fields[word] = node.fields.get(word, "") + " " + token
                if previous == "[" and word in _GEOMETRY and (token := next(self._tokens, "]")) != "]":
                    raise ValueError(f"its {word} has '{token[:40]}' among the numbers")
            elif token != "[":
                # The body of a PROTO follows a bracket, and so becomes a node of no known kind.
                word = token
            previous = token
        if depth:
            raise ValueError("it ends within a node")
        return node

    @staticmethod
    def _limited(matches: Iterator[re.Match[str]]) -> Iterator[str]:
        for index, match in enumerate(matches):
            if index > _MAX_TOKENS:
                raise ValueError(f"it has more than the limit of {_MAX_TOKENS:,} words")
            yield match.group()
