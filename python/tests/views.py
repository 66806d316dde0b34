"""Random views for Hypothesis, and the means to compare a copy with NumPy's down to the bytes in its gaps."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

import packjit

SCALARS = [
    "?",
    "u1",
    "i2",
    ">i2",
    "f2",
    "f4",
    ">f4",
    "i8",
    "f8",
    ">f8",
    "g",
    "c8",
    "c16",
    "M8[s]",
    "m8[ns]",
    "S3",
    "S17",
    "U2",
    ">U1",
    "V5",
]
RECORD = np.dtype([("a", "u1"), ("b", "f8", 2), ("c", ">i2"), ("d", "f4")], align=True)
RECORDS = [
    RECORD,
    RECORD[["d", "a"]],
    np.dtype("u1,f4,i2"),
    np.dtype([("whole", RECORD), ("part", RECORD[["a", "d"]]), ("pair", RECORD, 2)]),
    np.dtype([("inner", RECORD[["a", "c"]], (2,)), (("title", "tail"), "S3")]),
    np.dtype(("i4", {"high": ("i2", 2)})),
]
dtypes = st.sampled_from([np.dtype(name) for name in SCALARS]) | st.sampled_from(RECORDS)


@dataclass
class Layout:
    """A view that can be laid over any memory of `size` bytes."""

    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    size: int

    def over(self, memory: np.ndarray) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)


@st.composite
def large_shapes(draw: st.DrawFn) -> tuple[int, ...]:
    """Shapes with enough elements that packjit takes them on."""
    lengths = draw(st.lists(st.integers(1, 5) | st.integers(1, 20), max_size=4).filter(lambda s: math.prod(s) < 3000))
    lengths.append(math.ceil(draw(st.integers(512, 3000)) / math.prod(lengths)))
    return tuple(draw(st.permutations(lengths)))


small_shapes = st.lists(st.integers(0, 4), max_size=4).map(tuple)


@st.composite
def layouts(draw: st.DrawFn, dtype: np.dtype, shape: tuple[int, ...]) -> Layout:
    """Axes in any order and direction, with steps, padding and any alignment. No two elements overlap."""
    strides, offset, size = [0] * len(shape), 0, dtype.itemsize
    for axis in draw(st.permutations(range(len(shape)))):
        stride = size * draw(st.sampled_from([1, 1, 1, 2, 3])) + draw(st.sampled_from([0, 0, 0, 1, dtype.itemsize]))
        size = stride * max(shape[axis], 1)
        strides[axis] = stride * draw(st.sampled_from([1, 1, -1]))
        offset += size - stride if strides[axis] < 0 else 0
    lead = draw(st.sampled_from([0, 0, 1, 8, 40]))
    return Layout(dtype, shape, tuple(strides), lead + offset, lead + size + 64)


@st.composite
def broadcastable_to(draw: st.DrawFn, shape: tuple[int, ...]) -> tuple[int, ...]:
    kept = shape[draw(st.integers(0, len(shape))) :]
    return (1,) * draw(st.integers(0, 2)) + tuple(draw(st.sampled_from([length, length, 1])) for length in kept)


def noise(size: int, seed: int = 0) -> np.ndarray:
    return shared_noise(size, seed).copy()


@functools.lru_cache(4)
def shared_noise(size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 256, size, dtype=np.uint8)


def compiled_copies() -> int:
    return packjit.copy_statistics()["compiled_copies"]


def gets_compiled(copy: Callable[[], object], tries: int = 20_000) -> bool:
    """Repeats a copy until generated code does it, which it does now and then even if NumPy is faster."""
    before = compiled_copies()
    for _ in range(tries):
        copy()
        if compiled_copies() > before:
            return True
    return False


def data_bytes(array: np.ndarray) -> bytes:
    """The elements in C order, without the padding of records, as NumPy alone works them out."""

    def columns(part: np.ndarray) -> list[np.ndarray]:
        if part.dtype.kind == "V" and part.dtype.names:
            return [np.concatenate([column for name in part.dtype.names for column in flat(part, name)], axis=-1)]
        return [np.frombuffer(part.tobytes(), np.uint8).reshape(*part.shape, part.itemsize)]

    def flat(part: np.ndarray, name: str) -> list[np.ndarray]:
        return [column.reshape(*part.shape, math.prod(column.shape[part.ndim :])) for column in columns(part[name])]

    return columns(array)[0].tobytes()


def assign_fields(destination: np.ndarray, source: np.ndarray) -> None:
    """A copy that never writes the padding of a record, as newer versions of NumPy may."""
    if destination.dtype.kind == "V" and destination.dtype.names:
        for name in destination.dtype.names:
            assign_fields(destination[name], source[name])
    else:
        np.copyto(destination, source)
