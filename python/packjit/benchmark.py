"""Times packjit.copyto beside numpy.copyto on this machine. Run it as `python -m packjit.benchmark`.

Every figure is a ratio within one run: the two take turns on the same arrays, and the best turn of each counts.
"""

import argparse
import functools
import math
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import packjit

Array = NDArray[Any]
Copy = Callable[[Array, Array], object]
Pair = tuple[Array, Array]
"""A destination and a source."""

LEAST_MEAN = 2.5
LEAST_RATIO = 0.85
MOST_EXTRA_NANOSECONDS = 200
TURNS = 7
TURN_SECONDS = 0.002
PARTICLE = np.dtype([("position", "f8", 3), ("velocity", "f8", 3), ("mass", "f4"), ("id", "i4")])


def filled(dtype: DTypeLike, *shape: int) -> Array:
    """An array whose bytes repeat with a long, odd period, so that a misplaced element shows."""
    pattern = np.random.default_rng(0).integers(0, 256, 65521, dtype=np.uint8)
    return np.resize(pattern, math.prod(shape) * np.dtype(dtype).itemsize).view(dtype).reshape(shape)


def gather(source: Array) -> Pair:
    return np.zeros(source.shape, source.dtype), source


def scatter(destination: Array) -> Pair:
    return destination, filled(destination.dtype, *destination.shape)


def views(size: int) -> dict[str, Callable[[], Pair]]:
    """Copies that each move about `size` bytes. They are made one at a time, to save memory."""

    def side(itemsize: int, dimensions: int) -> int:
        return round(math.pow(size / itemsize, 1 / dimensions))

    def square(dtype: DTypeLike) -> Array:
        return filled(dtype, *[side(np.dtype(dtype).itemsize, 2)] * 2)

    def cube(dtype: DTypeLike, dimensions: int = 3) -> Array:
        return filled(dtype, *[side(np.dtype(dtype).itemsize, dimensions)] * dimensions)

    def image(dtype: DTypeLike, channels: int, taken: int) -> Array:
        return filled(dtype, *[side(np.dtype(dtype).itemsize * taken, 2)] * 2, channels)

    def slab(*thickness: int) -> Array:
        return filled("f8", *[side(16, 2) if length == 0 else length for length in thickness])

    return {
        "transpose f8": lambda: gather(square("f8").T),
        "transpose f4": lambda: gather(square("f4").T),
        "transpose u1": lambda: gather(square("u1").T),
        "transpose c16": lambda: gather(square("c16").T),
        "axes (2,0,1) f4": lambda: gather(cube("f4").transpose(2, 0, 1)),
        "axes (2,1,0) f8": lambda: gather(cube("f8").T),
        "axes (1,0,2) f8": lambda: gather(cube("f8").transpose(1, 0, 2)),
        "axes (0,2,3,1) f4": lambda: gather(cube("f4", 4).transpose(0, 2, 3, 1)),
        "step 2 f8": lambda: gather(filled("f8", size // 4)[::2]),
        "step 2, 2 i2": lambda: gather(filled("i2", *[2 * side(2, 2)] * 2)[::2, ::2]),
        "step -1 f4": lambda: gather(square("f4")[:, ::-1]),
        "into step 3 f4": lambda: scatter(filled("f4", size // 4 * 3)[::3]),
        "step 2 to step 2 f4": lambda: (filled("f4", size // 2)[1::2], filled("f4", size // 2)[::2]),
        "interior f8": lambda: gather(cube("f8")[1:-1, 1:-1, 1:-1]),
        "face y f8": lambda: gather(slab(0, 8, 0)[:, 1:3]),
        "face z f8": lambda: gather(slab(0, 0, 12)[..., 1:3]),
        "into face z f8": lambda: scatter(slab(0, 0, 12)[..., 1:3]),
        "RGB to BGR u1": lambda: gather(image("u1", 3, 3)[..., ::-1]),
        "RGBA to RGB u1": lambda: gather(image("u1", 4, 3)[..., :3]),
        "one channel u1": lambda: gather(image("u1", 3, 1)[..., 1]),
        "HWC to CHW f4": lambda: gather(image("f4", 3, 3).transpose(2, 0, 1)),
        "CHW to HWC u1": lambda: scatter(image("u1", 3, 3).transpose(2, 0, 1)),
        "field f8 x 3": lambda: gather(filled(PARTICLE, size // 24)["position"]),
        "field f4": lambda: gather(filled("i4,f4,f8", size // 4)["f1"]),
        "two fields": lambda: gather(filled(PARTICLE, size // 28)[["position", "id"]]),
        "contiguous": lambda: gather(square("f8")),
    }


def best_seconds(copies: Sequence[Copy], pair: Pair) -> list[float]:
    """The time of a call of each of `copies`, once packjit has compiled."""
    timers = [
        timeit.Timer("copy(destination, source)", globals={"copy": copy, "destination": pair[0], "source": pair[1]})
        for copy in copies
    ]
    calls = math.ceil(TURN_SECONDS / min(timers[0].repeat(2, 1)))
    turns = [[timer.timeit(calls) / calls for timer in timers] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def speedup(copy: Copy, pair: Pair) -> float:
    numpy_seconds, our_seconds = best_seconds([np.copyto, copy], pair)
    destination, source = pair
    destination[...] = np.zeros((), destination.dtype)
    copy(destination, source)
    for field in source.dtype.names or [...]:
        bits = f"u{min(source[field].itemsize, 8)}"
        if not np.array_equal(destination[field][..., None].view(bits), source[field][..., None].view(bits)):
            sys.exit("packjit's copy differs from its source")
    return numpy_seconds / our_seconds


def tiny_call_nanoseconds() -> list[float]:
    return [seconds * 1e9 for seconds in best_seconds([np.copyto, packjit.copyto], gather(filled("f8", 4, 4).T))]


def first_copy_speedup() -> float:
    """Copies hundreds of shapes of 8 KB to 8 MB, of which packjit sees each once."""
    source, destination = filled("f8", 1100, 1100), filled("f8", 1100, 1100)
    totals: dict[Copy, float] = {np.copyto: 0.0, packjit.copyto: 0.0}
    for turn, rows in enumerate(range(32, 1024, 3)):
        pair = destination[:rows, : rows + 1], source.T[:rows, : rows + 1]
        np.copyto(*pair)
        for copy in list(totals)[:: 1 if turn % 2 else -1]:
            start = time.perf_counter()
            copy(*pair)
            totals[copy] += time.perf_counter() - start
    return totals[np.copyto] / totals[packjit.copyto]


def table(sizes: list[int], only: str, copy: Copy) -> Iterator[tuple[str, float]]:
    print(f"{'times as fast as NumPy':24}" + "".join(f"{size:>9} KB" for size in sizes))
    for name in filter(lambda name: only in name, views(0)):
        ratios = [speedup(copy, views(size * 1000)[name]()) for size in sizes]
        print(f"{name:24}" + "".join(f"{ratio:12.2f}" for ratio in ratios), flush=True)
        yield from ((name, ratio) for ratio in ratios)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m packjit.benchmark", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[64, 1000, 10_000, 100_000], metavar="KB")
    parser.add_argument("--only", default="", metavar="TEXT", help="time the views that have this in their name")
    parser.add_argument("--threads", type=int, help="the threads of packjit's copies")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")
    arguments = parser.parse_args()
    if min(arguments.sizes) < 1 or not any(arguments.only in name for name in views(0)):
        parser.error("sizes must be positive, and --only must be part of the name of a view")

    copy: Copy = packjit.copyto
    if arguments.threads is not None:
        copy = functools.partial(packjit.copyto, threads=arguments.threads)
    rows = list(table(arguments.sizes, arguments.only, copy))
    mean = statistics.geometric_mean([ratio for name, ratio in rows if name != "contiguous"] or [1.0])
    worst, least = min(rows, key=lambda row: row[1])
    numpy_call, our_call = tiny_call_nanoseconds()
    print(f"\ngeometric mean of the strided rows: {mean:.2f} (target {LEAST_MEAN})")
    print(f"least: {least:.2f}, {worst} (target {LEAST_RATIO})")
    print(f"a tiny call: {our_call:.0f} ns, NumPy's {numpy_call:.0f} ns (target {MOST_EXTRA_NANOSECONDS} ns more)")
    print(f"shapes that are copied once: {first_copy_speedup():.2f}")
    if arguments.check and (mean < LEAST_MEAN or least < LEAST_RATIO or our_call - numpy_call > MOST_EXTRA_NANOSECONDS):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
