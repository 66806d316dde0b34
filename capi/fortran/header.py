"""Reads the C headers into plain data, so that the Fortran module can be written from them."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from pycparser import c_ast, c_parser  # type: ignore[import-untyped]

# What the system headers would have declared. The parser needs to know only that these are types.
SYSTEM_TYPES = "typedef int bool, size_t, int64_t;"


@dataclass(frozen=True)
class Variable:
    """A parameter, field or result. `const char **text` is `Variable("text", "char", 2, True)`."""

    name: str
    base_type: str
    stars: int
    is_const: bool


@dataclass(frozen=True)
class Function:
    """A function of the library, or the type of a callback."""

    name: str
    comment: list[str]
    parameters: list[Variable]
    result: Variable


@dataclass(frozen=True)
class Struct:
    """A struct whose fields are public."""

    name: str
    comment: list[str]
    fields: list[Variable]


class Header:
    """All that `packjit.h` and `packjit_predefined.h` declare."""

    def __init__(self, folder: Path) -> None:
        text = (folder / "packjit.h").read_text().partition("#endif  /* PACKJIT_H */")[0]
        self._lines = text.splitlines()
        self.constants = numbers(r"^(?:#define)? +(PACKJIT_\w+) (?:= )?(-?\d+),?$", text)
        self.predefined = numbers(
            r"^#define (\w+) packjit_type_predefined\((\d+)\)$", (folder / "packjit_predefined.h").read_text()
        )
        self.handles: set[str] = set()
        self.structs: list[Struct] = []
        self.callbacks: list[Function] = []
        self.functions: list[Function] = []

        # Lines keep their numbers, by which comments are found.
        code = re.sub(r'^(#|extern "C"|}  // extern).*|//.*', "", text, flags=re.MULTILINE)
        for node in c_parser.CParser().parse(SYSTEM_TYPES + code).ext:
            self._add(node)

    def _add(self, node: c_ast.Node) -> None:
        match node:
            case c_ast.Decl(type=c_ast.FuncDecl() as declaration):
                self.functions.append(self._function(node, declaration))
            case c_ast.Typedef(type=c_ast.PtrDecl(type=c_ast.FuncDecl() as declaration)):
                self.callbacks.append(self._function(node, declaration))
            case c_ast.Typedef(type=c_ast.TypeDecl(type=c_ast.Struct(decls=None))):
                self.handles.add(node.name)
            case c_ast.Typedef(type=c_ast.TypeDecl(type=c_ast.Struct() as struct)):
                fields = [variable(field.name, field.type) for field in struct.decls]
                self.structs.append(Struct(node.name, self._comment_above(struct), fields))
            case c_ast.Typedef(type=c_ast.TypeDecl(type=c_ast.Enum() | c_ast.IdentifierType())):
                pass  # Enumerators are among the constants, and the rest are SYSTEM_TYPES.
            case _:
                raise ValueError(f"packjit.h has a kind of declaration that cannot be read: {node}")

    def _function(self, node: c_ast.Decl | c_ast.Typedef, declaration: c_ast.FuncDecl) -> Function:
        parameters = [variable(one.name, one.type) for one in declaration.args.params if one.name]
        return Function(node.name, self._comment_above(node), parameters, variable("answer", declaration.type))

    def _comment_above(self, node: c_ast.Node) -> list[str]:
        upwards = takewhile(lambda line: line.startswith("//"), reversed(self._lines[: node.coord.line - 1]))
        return [line.removeprefix("//").strip() for line in upwards][::-1]


def numbers(pattern: str, text: str) -> dict[str, int]:
    """The names and values that the two groups of `pattern` find."""
    return {name: int(value) for name, value in re.findall(pattern, text, flags=re.MULTILINE)}


def variable(name: str, declarator: c_ast.Node) -> Variable:
    """Counts the stars of a declarator, down to its base type."""
    stars = 0
    while isinstance(declarator, c_ast.PtrDecl):
        declarator, stars = declarator.type, stars + 1
    match declarator:
        case c_ast.TypeDecl(type=c_ast.Struct(name=base_type) | c_ast.IdentifierType(names=[base_type])):
            return Variable(name, base_type, stars, "const" in declarator.quals)
    raise ValueError(f"`{name}` has a kind of type that cannot be read: {declarator}")
