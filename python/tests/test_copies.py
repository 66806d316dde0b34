"""copyto and ascontiguousarray give NumPy's results, both before and after a copy is compiled."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from views import (
    Layout,
    broadcastable_to,
    compiled_copies,
    data_bytes,
    dtypes,
    gets_compiled,
    large_shapes,
    layouts,
    noise,
    small_shapes,
)

import packjit

Pair = tuple[np.ndarray, object]


def assert_copies_as_numpy(to: Layout, source: Layout, *, share_memory: bool = False) -> None:
    """Compares all of the memory, so a byte written in a gap shows."""
    size, results = max(to.size, source.size), []
    for copy in (np.copyto, packjit.copyto):
        memory = noise(size, 1)
        copy(to.over(memory), source.over(memory if share_memory else noise(size, 2)))
        results.append(memory.tobytes())
    assert results[0] == results[1]


@given(st.data(), dtypes, large_shapes())
def test_any_view_to_any_view(data: st.DataObject, dtype: np.dtype, shape: tuple[int, ...]) -> None:
    to, source = data.draw(layouts(dtype, shape)), data.draw(layouts(dtype, shape))
    is_memcpy = to.strides == source.strides and to.over(noise(to.size)).flags.forc
    assert_copies_as_numpy(to, source)
    assert is_memcpy or gets_compiled(lambda: assert_copies_as_numpy(to, source))


@given(st.data(), dtypes, large_shapes())
def test_broadcasting(data: st.DataObject, dtype: np.dtype, shape: tuple[int, ...]) -> None:
    to, source = data.draw(layouts(dtype, shape)), data.draw(layouts(dtype, data.draw(broadcastable_to(shape))))
    gets_compiled(lambda: assert_copies_as_numpy(to, source), tries=300)


def test_a_broadcast_is_compiled_unless_it_is_a_fill() -> None:
    image = np.zeros((40, 40, 3), "u1")
    assert gets_compiled(lambda: packjit.copyto(image, matrix("u1")[..., None]))
    assert (image == matrix("u1")[..., None]).all()
    assert not gets_compiled(lambda: packjit.copyto(image, np.array(7, "u1")))
    assert (image == 7).all()


@given(st.data(), dtypes, large_shapes())
def test_views_of_the_same_memory(data: st.DataObject, dtype: np.dtype, shape: tuple[int, ...]) -> None:
    to, source = data.draw(layouts(dtype, shape)), data.draw(layouts(dtype, shape))
    gets_compiled(lambda: assert_copies_as_numpy(to, source, share_memory=True), tries=300)


@given(st.data(), dtypes, small_shapes)
def test_small_and_empty_views(data: st.DataObject, dtype: np.dtype, shape: tuple[int, ...]) -> None:
    assert_copies_as_numpy(data.draw(layouts(dtype, shape)), data.draw(layouts(dtype, shape)))


@given(st.data(), dtypes, large_shapes() | small_shapes)
def test_ascontiguousarray(data: st.DataObject, dtype: np.dtype, shape: tuple[int, ...]) -> None:
    layout = data.draw(layouts(dtype, shape))
    view = layout.over(noise(layout.size))
    results = [packjit.ascontiguousarray(view)]
    if view.size >= 512 and not view.flags.c_contiguous:
        assert gets_compiled(lambda: results.append(packjit.ascontiguousarray(view)))
    ours, numpys = results[-1], np.ascontiguousarray(view)
    assert (ours.dtype, ours.shape, ours.strides, ours.flags) == (dtype, numpys.shape, numpys.strides, numpys.flags)
    assert (ours is view) == (numpys is view)
    assert data_bytes(results[0]) == data_bytes(ours) == data_bytes(numpys)


def matrix(dtype: object = "f8") -> np.ndarray:
    return np.arange(1600).reshape(40, 40).astype(dtype)


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def outcome(copy: Callable[..., object], make: Callable[[], Pair], *args: object, **kwargs: object) -> object:
    """All that a caller can see of a call."""
    destination, source = make()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = copy(destination, source, *args, **kwargs)
        except (TypeError, ValueError) as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught], np.asarray(destination).tolist()


LEFT_TO_NUMPY: dict[str, Callable[[], Pair]] = {
    "cast": lambda: (matrix("f4"), matrix().T),
    "refused cast": lambda: (matrix("i8"), matrix().T),
    "byte swap": lambda: (matrix(">f8"), matrix("<f8").T),
    "time unit": lambda: (matrix("m8[ms]"), matrix("m8[s]").T),
    "fields by position": lambda: (matrix([("a", "i4"), ("b", "f4")]), matrix([("b", "f4"), ("a", "i4")]).T),
    "objects": lambda: (matrix(object), matrix(object).T),
    "object field": lambda: (matrix("i4,O"), matrix("i4,O").T),
    "union": lambda: (matrix({"a": ("i4", 0), "b": ("i2", 2)}), matrix({"a": ("i4", 0), "b": ("i2", 2)}).T),
    "read-only": lambda: (read_only(matrix()), matrix().T),
    "broadcast destination": lambda: (np.broadcast_arrays(matrix(), np.zeros((1, 40, 40)))[0], matrix().T),
    "destination that repeats": lambda: (as_strided(matrix(), (40, 40), (8, 16)), matrix().T),
    "wrong shape": lambda: (matrix(), matrix().T[1:]),
    "extra axis": lambda: (matrix(), np.zeros((2, 40, 40))),
    "scalar": lambda: (matrix().T, 3.0),
    "list": lambda: (matrix().T, list(range(40))),
    "no array": lambda: ([0.0], matrix()),
}


@pytest.mark.parametrize("make", LEFT_TO_NUMPY.values(), ids=LEFT_TO_NUMPY)
def test_results_errors_and_warnings_are_numpys(make: Callable[[], Pair]) -> None:
    # Most of the cases have this copy's strides, so they must not be given its code.
    assert gets_compiled(lambda: packjit.copyto(matrix(), matrix().T))
    before, expected = compiled_copies(), outcome(np.copyto, make)
    for _ in range(60):
        assert outcome(packjit.copyto, make) == expected
    assert compiled_copies() == before


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        (("no",), {}),
        (("unsafe", matrix() > 9), {}),
        ((), {"where": matrix() > 9}),
        ((), {"casting": "?"}),
        ((), {"where": None}),
    ],
)
def test_numpys_other_arguments(args: tuple[object, ...], kwargs: dict[str, object]) -> None:
    def make() -> Pair:
        return matrix(), matrix().T

    assert gets_compiled(lambda: packjit.copyto(*make()))
    assert outcome(packjit.copyto, make, *args, **kwargs) == outcome(np.copyto, make, *args, **kwargs)


def test_ascontiguousarray_of_other_things() -> None:
    view = matrix().T
    assert gets_compiled(lambda: packjit.ascontiguousarray(view, dtype=np.float64))
    for arguments in [(view, "f4"), (view, None), (matrix(object).T,), ([[1, 2]],), (3,), (view.view(np.recarray),)]:
        ours, numpys = packjit.ascontiguousarray(*arguments), np.ascontiguousarray(*arguments)
        assert (type(ours), ours.dtype, ours.tolist()) == (np.ndarray, numpys.dtype, numpys.tolist())
    with pytest.raises(TypeError, match="not understood"):
        packjit.ascontiguousarray(view, "no such dtype")


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="NumPy 1 has no strings of variable width")
def test_strings_of_variable_width_are_not_copied_as_bytes() -> None:
    source = matrix("U40").astype("T").T
    assert not gets_compiled(lambda: packjit.ascontiguousarray(source))


def test_subclasses(tmp_path: Path) -> None:
    class WithUnits(np.ndarray):
        def __array_function__(self, *_: object) -> str:
            return "its own"

    mapped = np.memmap(tmp_path / "mapped", "f8", "w+", shape=(40, 40))
    assert gets_compiled(lambda: packjit.copyto(mapped, matrix().T))
    assert (mapped == matrix().T).all()
    assert packjit.copyto(matrix().view(WithUnits), matrix().T) == "its own"
    assert packjit.copyto(matrix(), matrix().T.view(WithUnits)) == "its own"


def test_a_transpose_in_place_is_compiled() -> None:
    def transpose() -> None:
        square = matrix()
        packjit.copyto(square, square.T)
        assert (square == matrix().T).all()

    assert gets_compiled(transpose)


def test_a_bad_number_of_threads_is_refused_on_the_first_call() -> None:
    with pytest.raises(ValueError, match="from 1 to 1024 threads"):
        packjit.copyto(np.zeros(2), np.ones(2), threads=0)


def test_shapes_that_are_copied_once_are_not_compiled_and_few_are_remembered() -> None:
    source, before = noise(40_000), packjit.copy_statistics()
    for length in range(600, 600 + 3 * before["capacity"]):
        assert (packjit.ascontiguousarray(source[: 7 * length : 7]) == source[: 7 * length : 7]).all()
    after = packjit.copy_statistics()
    assert after["compiled_copies"] == before["compiled_copies"]
    assert after["capacity"] / 2 < after["remembered"] <= after["capacity"]


@pytest.mark.parametrize("threads", [None, 3])
def test_a_huge_copy_is_compiled_at_once_and_then_timed_against_numpy(threads: int | None) -> None:
    source, before = np.arange(2051 * 2053).reshape(2051, 2053).T, compiled_copies()
    for compiled in [1, 2, 2, 3]:
        assert (packjit.ascontiguousarray(source, threads=threads) == source).all()
        assert compiled_copies() == before + compiled
