"""Datatypes are built, printed, compared and pickled, and bad ones are refused with their cause."""

import copy
import pickle
from collections.abc import Callable

import numpy as np
import pytest
from views import RECORD

from packjit import Datatype

BUILT = {
    "contiguous(3, int)": Datatype.contiguous(3, "int"),
    "vector(4, 2, -3, double)": Datatype.vector(4, 2, -3, Datatype("double")),
    "hvector(4, 2, 24, float)": Datatype.hvector(4, 2, 24, "float"),
    "indexed([1, 2], [5, 0], int)": Datatype.indexed([1, 2], (5, 0), "int"),
    "hindexed([1, 2], [20, 0], int)": Datatype.hindexed(np.array([1, 2], ">u2"), np.array([0, 20])[::-1], "int"),
    "indexed_block(2, [0, 3, 6], int)": Datatype.indexed_block(2, range(0, 9, 3), "int"),
    "hindexed_block(2, [], int)": Datatype.hindexed_block(2, [], "int"),
    "struct([3, 1], [0, 24], [double, int])": Datatype.struct([3, 1], [0, 24], ["double", Datatype("int")]),
    "subarray([4, 5], [2, 3], [1, 0], c, int)": Datatype.subarray([4, 5], [2, 3], [1, 0], "C", "int"),
    "subarray([4], [2], [1], fortran, int)": Datatype.subarray([4], [2], [1], "F", "int"),
    "darray(4, 1, [8, 8, 2], [block, cyclic, none], [default, 2, default], [2, 2, 1], c, int)": Datatype.darray(
        4, 1, [8, 8, 2], [("block", None), ("cyclic", 2), ("none", None)], [2, 2, 1], "C", "int"
    ),
    "resized(-4, 16, int)": Datatype.resized(-4, 16, "int"),
    "dup(int)": Datatype.dup("int"),
    "double": Datatype.from_dtype(float),
    "contiguous(4, byte)": Datatype.from_dtype(np.dtype("f4").newbyteorder()),
    "contiguous(6, int16_t)": Datatype.from_dtype(("i2", (2, 3))),
    "resized(0, 32, struct([1, 1], [28, 0], [float, uint8_t]))": Datatype.from_dtype(RECORD[["d", "a"]]),
    "hvector(3, 1, 8, hvector(2, 1, -24, double))": Datatype.from_array(np.zeros((2, 3))[::-1].T),
}


@pytest.mark.parametrize(("notation", "built"), BUILT.items(), ids=BUILT)
def test_prints_compares_and_pickles(notation: str, built: Datatype) -> None:
    assert Datatype(str(built)) == eval(repr(built)) == built == Datatype(notation)
    assert hash(built) == hash(Datatype(notation))
    assert [other for other in BUILT.values() if other == built] == [built]
    assert built != notation
    assert copy.deepcopy(built) == built
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(built, protocol)) == built


def test_a_long_list_is_pickled_and_encoded_whole() -> None:
    long = Datatype.indexed_block(1, np.random.default_rng(0).permutation(100_000), "int")
    assert pickle.loads(pickle.dumps(long)) == Datatype.decode(bytearray(long.encode())) == long


def test_bounds() -> None:
    datatype = Datatype("resized(-4, 40, hindexed([1, 1], [8, 24], int))")
    assert (datatype.size, datatype.lb, datatype.extent) == (8, -4, 40)
    assert (datatype.true_lb, datatype.true_extent) == (8, 20)
    assert (datatype.span(), datatype.span(3)) == ((8, 28), (8, 108))


def deep_dtype() -> np.dtype:
    dtype = np.dtype("i4")
    for _ in range(600):
        dtype = np.dtype([("inner", dtype)])
    return dtype


@pytest.mark.parametrize(
    ("build", "exception", "cause"),
    [
        (lambda: Datatype("vector(4, 1, int)"), ValueError, "column 14: expected an integer for stride"),
        (lambda: Datatype.contiguous(-1, "int"), ValueError, "count must be at least 0"),
        (lambda: Datatype.contiguous(2**62, "int"), OverflowError, "overflows 64 bits"),
        (lambda: Datatype.contiguous(1, np.int32), TypeError, "expected a Datatype or its notation"),
        (lambda: Datatype.indexed([1], [0, 1], "int"), ValueError, "equally long"),
        (lambda: Datatype.indexed([1.5], [0], "int"), TypeError, "integers"),
        (lambda: Datatype.indexed([[1]], [0], "int"), TypeError, "2 dimensions"),
        (lambda: Datatype.indexed([1], [2**64 - 1], "int"), OverflowError, "63 bits"),
        (lambda: Datatype.struct([1], [0], range(10**15)), TypeError, "expected a Datatype"),
        (lambda: Datatype.indexed_block(1, range(10**15), "int"), MemoryError, None),
        (lambda: Datatype.subarray([4], [3], [2], "C", "int"), ValueError, "does not fit"),
        (lambda: Datatype.subarray([4], [1], [0], "K", "int"), ValueError, "not one of: C, F"),
        (lambda: Datatype.darray(1, 0, [4], [("all", None)], [1], "C", "int"), ValueError, "block, cyclic, none"),
        (lambda: Datatype.from_dtype("i4,O"), TypeError, "plain data"),
        (lambda: Datatype.from_dtype(deep_dtype()), ValueError, "512 levels"),
        (lambda: Datatype.from_array([1, 2]), TypeError, "list"),
        (lambda: Datatype.decode(b"nonsense"), ValueError, "not an encoded datatype"),
    ],
)
def test_bad_input(build: Callable[[], Datatype], exception: type[Exception], cause: str) -> None:
    with pytest.raises(exception, match=cause):
        build()
