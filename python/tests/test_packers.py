"""Packers move the bytes that NumPy would select, in any buffer, and write nothing when they refuse a call."""

import array
import ctypes
import mmap
from collections.abc import Callable

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from views import assign_fields, data_bytes, dtypes, large_shapes, layouts, noise, small_shapes

from packjit import Datatype, Packer

EVERY_OTHER = Packer("resized(0, 4, vector(2, 1, 2, byte))")


class Padded(ctypes.Structure):
    _fields_ = (("flag", ctypes.c_char), ("number", ctypes.c_int32))


@given(st.data(), dtypes, large_shapes() | small_shapes)
def test_any_view(data: st.DataObject, dtype: np.dtype, shape: tuple[int, ...]) -> None:
    layout = data.draw(layouts(dtype, shape))
    memory = noise(layout.size)
    view = layout.over(memory)
    packer, expected = Datatype.from_array(view).commit(), data_bytes(view)
    assert packer.pack(view) == packer.pack(memory, base=layout.offset) == expected

    start = data.draw(st.integers(0, len(expected)))
    part = bytearray(data.draw(st.integers(0, len(expected) - start)))
    packer.pack_range(view, start, part)
    assert part == expected[start : start + len(part)]

    whole, in_parts, numpys = (noise(layout.size, 1) for _ in range(3))
    assign_fields(layout.over(numpys), view)
    assert packer.unpack(expected, layout.over(whole)) == len(expected)
    packer.unpack_range(expected[start:], start, layout.over(in_parts))
    packer.unpack_range(expected[:start], 0, in_parts, base=layout.offset)
    assert whole.tobytes() == in_parts.tobytes() == numpys.tobytes()


@pytest.mark.parametrize(
    "make",
    [
        lambda: bytearray(8),
        lambda: memoryview(bytearray(12))[4:],
        lambda: array.array("h", [0] * 4),
        lambda: mmap.mmap(-1, 8),
        lambda: (ctypes.c_int32 * 2)(),
        ctypes.c_double,
        ctypes.c_void_p,
        Padded,
        lambda: np.zeros((2, 2), "u2"),
    ],
)
def test_any_buffer(make: Callable[[], object]) -> None:
    items, packed = make(), make()
    assert EVERY_OTHER.unpack(b"abcd", items, 2) == 4
    assert bytes(items) == b"a\0b\0c\0d\0"
    assert EVERY_OTHER.pack_into(items, packed, count=2) == 4
    assert bytes(packed) == b"abcd\0\0\0\0"


def test_a_fortran_array_is_its_memory_and_a_strided_buffer_its_elements() -> None:
    assert EVERY_OTHER.pack(np.array([[1, 2], [3, 4]], "u1", order="F")) == bytes([1, 2])
    backwards = memoryview(b"abcdef")[::-2]
    assert Datatype.from_array(np.asarray(backwards)).commit().pack(backwards) == b"fdb"
    assert EVERY_OTHER.pack(b"", 0) == b""


@pytest.mark.parametrize(
    ("reduction", "function"), [("sum", np.add), ("max", np.maximum), ("bitwise_xor", np.bitwise_xor)]
)
def test_accumulate(reduction: str, function: np.ufunc) -> None:
    grid = np.arange(600).reshape(20, 30)
    packed, expected = np.arange(200)[::-1].copy().reshape(20, 10), grid.copy()
    expected[:, ::3] = function(grid[:, ::3], packed)
    assert Datatype.from_array(grid[:, ::3]).commit().accumulate(packed, grid[:, ::3], reduction) == packed.nbytes
    assert (grid == expected).all()


@given(dtypes, st.lists(st.integers(0, 99), max_size=300), st.sampled_from(["i1", ">u2", "i4", "u8"]), st.booleans())
def test_indexed(dtype: np.dtype, numbers: list[int], index_type: str, backwards: bool) -> None:
    step, base = (-1, 99 * dtype.itemsize) if backwards else (1, 0)
    packer = Datatype.resized(0, step * dtype.itemsize, Datatype.from_dtype(dtype)).commit()
    source, ours, numpys = (noise(100 * dtype.itemsize, seed) for seed in (0, 1, 1))
    items, indices = source.view(dtype)[::step], np.array(numbers, index_type)
    expected = data_bytes(items[indices])
    packed = bytearray(len(expected))
    assert packer.pack_indexed_into(source, indices, packed, base=base) == len(expected)
    assert packer.pack_indexed(source, numbers, base=base) == packed == expected

    assert packer.unpack_indexed(packed, ours, indices, base=base) == len(expected)
    for index in numbers:
        assign_fields(numpys.view(dtype)[::step][index, ...], items[index, ...])
    assert ours.tobytes() == numpys.tobytes()
    with pytest.raises(IndexError, match="not among the 100 items"):
        packer.pack_indexed(source, [*numbers, 100], base=base)


def test_accumulate_indexed_counts_every_repeat() -> None:
    indices, values = noise(5000), np.arange(10_000).reshape(5000, 2)
    ours, numpys = np.zeros((2, 256, 2), values.dtype)
    Datatype.from_array(ours[0]).commit().accumulate_indexed(values, ours, indices, "sum")
    np.add.at(numpys, indices, values)
    assert (ours == numpys).all()


def test_indices_may_lie_in_the_destination() -> None:
    numbers = np.array([1, 2, 0])
    Datatype.from_dtype(numbers.dtype).commit().unpack_indexed(np.array([2**40, 2**41, 2**42]), numbers, numbers)
    assert numbers.tolist() == [2**42, 2**40, 2**41]


def test_options_and_dumps() -> None:
    column = Datatype("vector(3, 1, 3, double)")
    assert column.commit().engine.startswith("compiled for")
    assert column.commit(mode="interpret").engine == "interpreted, because that was asked for"
    packer = Packer(column, max_cpu_level="baseline", verify=True)
    assert (packer.engine, packer.datatype) == ("compiled for baseline", column)
    assert packer.pack(np.arange(7.0)) == np.array([0.0, 3, 6]).tobytes()
    assert repr(packer) == "Packer(Datatype('vector(3, 1, 3, double)'))"
    assert packer.dump("loops") == "at 0: loop 3 times, stride 24\n  run of 8 bytes\n"
    assert "store" in packer.dump("clif")
    assert "ret" in packer.dump("asm")
    assert packer.dump("plan", 1000) != packer.dump("plan")


@pytest.mark.parametrize(
    ("call", "exception", "cause"),
    [
        (
            lambda out: EVERY_OTHER.unpack(b"abcdef", out, 3),
            ValueError,
            "span bytes 0..11, but the buffer has bytes 0..8",
        ),
        (lambda out: EVERY_OTHER.unpack(b"ab", out, base=-1), ValueError, "span bytes -1..2"),
        (lambda out: EVERY_OTHER.unpack(b"abc", out, 2), ValueError, "takes 4 packed bytes"),
        (lambda out: EVERY_OTHER.unpack(b"ab", out, -1), ValueError, "cannot be negative"),
        (lambda out: EVERY_OTHER.unpack(b"ab", out, 2**62), OverflowError, "overflows"),
        (lambda out: EVERY_OTHER.unpack(b"ab", out.data.toreadonly()), ValueError, "`destination` is read-only"),
        (lambda out: EVERY_OTHER.unpack(b"ab", out[::2]), ValueError, "`destination` is not contiguous"),
        (lambda out: EVERY_OTHER.unpack(out[1:3], out), ValueError, "`destination` overlaps"),
        (lambda out: EVERY_OTHER.unpack("ab", out), TypeError, "bytes-like"),
        (lambda out: EVERY_OTHER.unpack_range(b"ab", 1, out), ValueError, "past the end"),
        (lambda out: EVERY_OTHER.unpack_indexed(b"abcd", out, [0, 2]), IndexError, "index 2, at position 1"),
        (lambda out: EVERY_OTHER.unpack_indexed(b"abcd", out, [0, -1]), IndexError, "index -1"),
        (lambda out: EVERY_OTHER.unpack_indexed(b"ab", out, [0], base=6), IndexError, "among the 0 items"),
        (lambda out: EVERY_OTHER.unpack_indexed(b"ab", out, [0], base=-1), ValueError, "span bytes -1"),
        (lambda out: EVERY_OTHER.unpack_indexed(b"ab", out, [0, 1]), ValueError, "takes 4 packed bytes"),
        (lambda out: EVERY_OTHER.unpack_indexed(b"ab", out, [True]), TypeError, "integers"),
        (lambda out: EVERY_OTHER.pack(out, 2**50), ValueError, "the buffer has bytes 0..8"),
        (lambda out: EVERY_OTHER.pack_into(b"abcd", out[::2]), ValueError, "`packed` must be contiguous"),
        (lambda out: EVERY_OTHER.pack_into(b"abcd", out[:1]), ValueError, "takes 2 packed bytes"),
        (lambda out: EVERY_OTHER.pack_into(out, b"ab"), ValueError, "`packed` is read-only"),
        (lambda out: EVERY_OTHER.accumulate(b"ab", out, "sum"), ValueError, "does not define `sum` on `byte`"),
        (lambda out: EVERY_OTHER.accumulate(b"ab", out, "add"), ValueError, "not one of: sum, product"),
        (lambda out: Datatype.from_array(out[::2]).commit().unpack(bytes(8), out[::2], 2), ValueError, "one item"),
        (lambda out: Packer("resized(0, 0, double)").pack(out, 2**58), MemoryError, None),
        (lambda _: EVERY_OTHER.unpack(b"ab", np.array([None])), TypeError, "plain data"),
        (lambda _: EVERY_OTHER.unpack(b"ab", memoryview(np.array([None]))), TypeError, "plain data"),
        (lambda _: Packer("int", mode="fast"), ValueError, "not one of: compile, lazy, interpret"),
    ],
)
def test_bad_input_writes_nothing(call: Callable[[np.ndarray], object], exception: type[Exception], cause: str) -> None:
    out = noise(8)
    with pytest.raises(exception, match=cause):
        call(out)
    assert (out == noise(8)).all()
