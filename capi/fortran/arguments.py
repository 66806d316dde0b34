"""Decides how each C parameter looks from Fortran. A new kind of parameter needs a case in `argument`."""

from dataclasses import dataclass

from header import Function, Header, Variable

ADDRESS = "type(c_ptr)"
PLAIN_TYPES = {
    "bool": "logical(c_bool)",
    "int": "integer(c_int)",
    "int64_t": "integer(c_int64_t)",
    "size_t": "integer(c_size_t)",
    "iovec": "type(packjit_iovec_entry)",
}
# A `void *` of one of these names is the caller's data. Any other is an address that the library only passes on.
BASE_NAMES = {"base", "destination", "source"}
DATA_NAMES = {*BASE_NAMES, "bytes", "indices", "packed"}
# Results that go on pointing at the caller's data after the call.
KEEPERS = {"packjit_cursor", "iovec"}


@dataclass(frozen=True)
class Conversion:
    """What a wrapper does with an argument that C cannot take as it is. `{0}` stands for its name."""

    declaration: str
    passed: str
    local: str = ""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Argument:
    """How the interface to C declares a parameter, and how a wrapper converts it if it must."""

    declaration: str
    conversion: Conversion | None = None


def fortran_type(variable: Variable, header: Header) -> str:
    """The type of one value: for a pointer to numbers or structs, that of what it points at."""
    if variable.base_type in PLAIN_TYPES:
        return PLAIN_TYPES[variable.base_type]
    if any(struct.name == variable.base_type for struct in header.structs):
        return f"type({variable.base_type})"
    if variable.stars and variable.base_type in {"void", "char", *header.handles}:
        return ADDRESS
    raise ValueError(f"`{variable.name}` is a `{variable.base_type}`, which has no Fortran type yet")


def rules_out_copies(function: Function, header: Header) -> bool:
    """Whether a compiler's temporary copy of the caller's data would go wrong.

    It would be gone when a kept address is used, and each thread that does a part would write its own copy back.
    """
    return function in header.callbacks or any(
        one.name == "part" or (one.base_type in KEEPERS and is_indirect(one, header)) for one in function.parameters
    )


def is_indirect(variable: Variable, header: Header) -> bool:
    """Whether it points at values, as opposed to being a number, a handle or a bare address."""
    return variable.stars > (1 if variable.base_type in {"void", "char", *header.handles} else 0)


def argument(parameter: Variable, function: Function, header: Header) -> Argument:
    """The Fortran form of one parameter of `function`."""
    if any(callback.name == parameter.base_type for callback in header.callbacks):
        return Argument("type(c_funptr), value :: {0}", callback_conversion(parameter.base_type))

    may_be_null = parameter.name in BASE_NAMES or f"Unless it is null, `{parameter.name}`" in " ".join(function.comment)
    optional = ", optional" if may_be_null else ""
    # `intent(out)` would let the compiler drop the old value, which a call that fails must leave.
    intent = "in" if parameter.is_const else "inout"
    value_type = fortran_type(parameter, header)
    match parameter:
        case Variable(base_type="void", stars=1) if parameter.name in DATA_NAMES and not rules_out_copies(
            function, header
        ):
            # The standard lets an assumed size take a scalar too, but gfortran 12 does so only with the directive.
            directive = "!GCC$ ATTRIBUTES NO_ARG_CHECK :: {0}"
            return Argument(f"{directive}\ntype(*), intent({intent}){optional} :: {{0}}(*)")
        case Variable(base_type="char", stars=1, is_const=True):
            text = Conversion("character(*), intent(in) :: {0}", "trim({0}) // c_null_char")
            return Argument("character(kind=c_char), intent(in) :: {0}(*)", text)
        case Variable(base_type="char", stars=2):
            return Argument(ADDRESS + ", intent(inout) :: {0}", text_result_conversion(may_be_null))
    if not is_indirect(parameter, header):
        return Argument(value_type + ", value :: {0}")

    is_list = parameter.is_const and not value_type.startswith("type(packjit_")
    has_room = any(other.name == f"max_{parameter.name}" for other in function.parameters)
    return Argument(f"{value_type}, intent({intent}){optional} :: {{0}}{'(*)' if is_list or has_room else ''}")


def text_result_conversion(is_optional: bool) -> Conversion:
    """A string that the library allocates, which is copied and freed."""
    copy = "call copy_text({0}_in_c, {0})"
    return Conversion(
        f"character(:), allocatable, intent(inout){', optional' if is_optional else ''} :: {{0}}",
        "{0}_in_c",
        local=ADDRESS + " :: {0}_in_c",
        before=("{0}_in_c = c_null_ptr",),
        after=("if (present({0})) " + copy if is_optional else copy, "call packjit_string_free({0}_in_c)"),
    )


def callback_conversion(interface: str) -> Conversion:
    """A procedure, which the compiler checks against its interface."""
    return Conversion(
        f"procedure({interface}), optional :: {{0}}",
        "{0}_in_c",
        local="type(c_funptr) :: {0}_in_c",
        before=("{0}_in_c = c_null_funptr", "if (present({0})) {0}_in_c = c_funloc({0})"),
    )
