"""Writes the Fortran module, include/packjit.f90, from the C headers beside it.

A function whose arguments Fortran can pass as they are gets only an interface. The others get a wrapper too.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from arguments import Conversion, argument, fortran_type
from header import Function, Header, Struct

HERE = Path(__file__).parent
INCLUDE = HERE.parent / "include"
# The standard allows 132 characters, and a continuation takes two.
WIDTH = 118


def indented(lines: Iterable[str]) -> list[str]:
    """The lines, one level deeper. An entry may hold several."""
    return ["    " + line if line else "" for entry in lines for line in entry.split("\n")]


def comment(lines: list[str]) -> list[str]:
    """A comment of the header, without its advice to free strings, which the wrappers do."""
    text = re.sub(r"[.;] [Ff]ree [\w ]+ with `packjit_string_free`", "", " ".join(lines))
    return ["! " + line for line in textwrap.wrap(text, WIDTH - 10)]


def procedure(function: Function, name: str, body: list[str], prefix: str = "", suffix: str = "") -> list[str]:
    """A function or subroutine that has the parameters of `function`."""
    kind, result = ("function", " result(answer)") if has_result(function) else ("subroutine", "")
    names = ", ".join(parameter.name for parameter in function.parameters)
    return [f"{prefix}{kind} {name}({names}){result}{suffix}", *indented(body), f"end {kind} {name}", ""]


def has_result(function: Function) -> bool:
    """Whether it is a function in Fortran's sense."""
    return function.result.base_type != "void" or function.result.stars > 0


def returns_text(function: Function) -> bool:
    """Whether its result is a string that the library owns."""
    return function.result.base_type == "char"


def result_declaration(function: Function, header: Header) -> list[str]:
    """The line that declares the result, if there is one."""
    return [f"{fortran_type(function.result, header)} :: answer"] if has_result(function) else []


def interface(function: Function, name: str, header: Header) -> list[str]:
    """The C function or callback as it is, under `name`."""
    declarations = [argument(one, function, header).declaration.format(one.name) for one in function.parameters]
    body = ["import", "implicit none", *declarations, *result_declaration(function, header)]
    label = "" if name == function.name else f', name="{function.name}"'
    # A function that returns a pointer instead of an error only looks something up.
    return procedure(function, name, body, "pure " if function.result.stars else "", f" bind(c{label})")


def needs_wrapper(function: Function, header: Header) -> bool:
    """Whether any argument or the result must be converted."""
    return returns_text(function) or any(argument(one, function, header).conversion for one in function.parameters)


def wrapper(function: Function, header: Header) -> list[str]:
    """The procedure that converts the arguments and calls `c_NAME`."""
    conversions: list[tuple[str, Conversion]] = []
    for parameter in function.parameters:
        form = argument(parameter, function, header)
        conversions.append((parameter.name, form.conversion or Conversion(form.declaration, "{0}")))
    call = f"c_{function.name}({', '.join(one.passed.format(name) for name, one in conversions)})"

    body = [one.declaration.format(name) for name, one in conversions]
    if returns_text(function):
        # gfortran keeps the length of an allocatable result in a static variable, which threads would share.
        body += [f"character(strlen({call})) :: answer", f"call fill_text({call}, answer)"]
    else:
        body += result_declaration(function, header)
        body += [one.local.format(name) for name, one in conversions if one.local]
        body += [line.format(name) for name, one in conversions for line in one.before]
        body.append(f"answer = {call}" if has_result(function) else f"call {call}")
        body += [line.format(name) for name, one in conversions for line in one.after]
    return comment(function.comment) + procedure(function, function.name, body, "recursive ")


def derived_type(struct: Struct, header: Header) -> list[str]:
    """A struct. Its fields start as zeros, which are the defaults of options."""
    fields = [f"{fortran_type(field, header)} :: {field.name} = 0" for field in struct.fields]
    opening = f"type, bind(c), public :: {struct.name}"
    return [*comment(struct.comment), opening, *indented(fields), f"end type {struct.name}", ""]


def predefined_type(name: str, code: int) -> list[str]:
    """A function for one of the macros such as `PACKJIT_DOUBLE`."""
    return [
        f"pure type(c_ptr) function {name}()",
        f"    {name} = packjit_type_predefined({code})",
        f"end function {name}",
        "",
    ]


def sections(header: Header) -> Iterator[tuple[str, list[str]]]:
    """Lines for the template, each with the name of their place in it."""
    names = [*header.predefined, *(function.name for function in header.callbacks + header.functions)]
    yield "declarations", [f"public :: {name}" for name in names] + [""]
    for name, value in header.constants.items():
        yield "declarations", [f"integer(c_int), parameter, public :: {name} = {value}"]
    yield "declarations", [""]
    for struct in header.structs:
        yield "declarations", derived_type(struct, header)
    for callback in header.callbacks:
        yield "callbacks", indented(comment(callback.comment) + interface(callback, callback.name, header))
    for function in header.functions:
        if needs_wrapper(function, header):
            yield "interfaces", indented(interface(function, f"c_{function.name}", header))
            yield "procedures", wrapper(function, header)
        else:
            yield "interfaces", indented(comment(function.comment) + interface(function, function.name, header))
    for name, code in header.predefined.items():
        yield "procedures", predefined_type(name, code)


def continued(line: str) -> str:
    """A statement, on as many lines as it needs."""
    margin = " " * (len(line) - len(line.lstrip()) + 8)
    return " &\n".join(textwrap.wrap(line, WIDTH, subsequent_indent=margin, break_on_hyphens=False))


def main() -> None:
    """Fills in the template."""
    places: dict[str, list[str]] = {}
    for place, lines in sections(Header(INCLUDE)):
        places.setdefault(place, []).extend(map(continued, indented(lines)))
    template = Template((HERE / "packjit.f90.in").read_text())
    module = template.substitute({place: "\n".join(lines).rstrip() for place, lines in places.items()})
    (INCLUDE / "packjit.f90").write_text(module)


if __name__ == "__main__":
    main()
