"""packjit beside the rest of a process: its threads, its forks and its environment."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from views import compiled_copies, gets_compiled, noise

import packjit

LARGE = np.arange(1 << 20).reshape(1024, 1024)


@pytest.fixture
def _no_forced_switches() -> Iterator[None]:
    """Another thread then runs only when this one releases the GIL of its own accord."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


def during(call: Callable[[], object], meanwhile: Callable[[], object]) -> object:
    """Runs `meanwhile` on another thread while `call` has released the GIL, and gives its result or exception."""
    started, calling = threading.Event(), [True]

    def other_thread() -> object:
        started.wait()
        assert calling[0], "the GIL was never released"
        return meanwhile()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(other_thread)
        started.set()
        for _ in range(5000):
            if not future.done():
                call()
        calling[0] = False
        return future.exception() or future.result()


@pytest.mark.usefixtures("_no_forced_switches")
def test_a_large_copy_releases_the_gil_and_holds_its_arrays() -> None:
    arrays = [np.zeros_like(LARGE)]
    assert gets_compiled(lambda: packjit.copyto(arrays[0], LARGE.T))
    error = during(lambda: packjit.copyto(arrays[0], LARGE.T), lambda: arrays[0].resize(1))
    assert "cannot resize" in str(error)
    assert (arrays[0] == LARGE.T).all()


@pytest.mark.usefixtures("_no_forced_switches")
def test_a_large_unpack_releases_the_gil_and_holds_its_buffers() -> None:
    packer, destination = packjit.Datatype.from_array(LARGE.T).commit(), bytearray(LARGE.nbytes)
    assert isinstance(during(lambda: packer.unpack(LARGE, destination), destination.clear), BufferError)
    assert destination == LARGE.T.tobytes()
    destination.clear()


@pytest.mark.usefixtures("_no_forced_switches")
def test_indices_that_change_during_a_call_are_not_followed() -> None:
    packer, destination = packjit.Datatype.from_dtype(LARGE.dtype).commit(), np.zeros(LARGE.size, LARGE.dtype)
    indices, stop = np.arange(LARGE.size), threading.Event()

    def spoil() -> None:
        while not stop.wait(0.0001):
            indices[-1] ^= 1 << 40

    with ThreadPoolExecutor(1) as pool:
        spoiling = pool.submit(spoil)
        try:
            for _ in range(40):
                destination[-1] = 0
                with contextlib.suppress(IndexError):
                    packer.unpack_indexed(LARGE, destination, indices)
                    assert destination[-1] == LARGE.size - 1
        finally:
            stop.set()
    spoiling.result()


def test_threads_share_the_cache() -> None:
    def transposes_are_right(seed: int) -> bool:
        views = [noise(side * side, seed).reshape(side, side).T for side in range(300, 310)]
        return all((packjit.ascontiguousarray(view) == view).all() for view in views * 15)

    before = compiled_copies()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(transposes_are_right, range(4)))
    assert compiled_copies() > before


def test_no_reference_is_leaked() -> None:
    source, destination = LARGE[:40, :40].T, np.zeros((40, 40), LARGE.dtype)
    packer, watched = packjit.Datatype.from_array(source).commit(), (source, destination, source.dtype)
    before = [sys.getrefcount(each) for each in watched]
    for _ in range(500):
        packjit.copyto(destination, source)
        packer.pack_into(source, destination)
        packjit.ascontiguousarray(source)
    assert [sys.getrefcount(each) for each in watched] == before


def run(script: str, **variables: str) -> str:
    """The output of a new process, in which `copy()` checks a transpose that is large enough to be compiled."""
    prelude = """
import os, numpy as np, packjit
source = np.arange(2100 * 2100).reshape(2100, 2100).T
def copy(**options):
    assert (packjit.ascontiguousarray(source, **options) == source).all()
"""
    command, environment = [sys.executable, "-c", prelude + script], os.environ | variables
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=300).stdout


def test_numpy_copies_where_nothing_may_be_compiled() -> None:
    assert run("copy(); print(packjit.copy_statistics()['compiled_copies'])", PACKJIT_MODE="interpret") == "0\n"


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
@pytest.mark.parametrize(
    ("call", "variables", "starts_threads"),
    [
        ("copy()", {}, False),
        ("copy(threads=2)", {}, True),
        ("copy()", {"PACKJIT_THREADS": "2"}, True),
        ("assert packjit.Datatype.from_array(source).commit(threads=2).pack(source) == source.tobytes()", {}, True),
    ],
)
def test_threads_start_only_when_asked_for(call: str, variables: dict[str, str], starts_threads: bool) -> None:
    count = "len(os.listdir('/proc/self/task'))"
    assert run(f"before = {count}; {call}; print({count} > before)", **variables) == f"{starts_threads}\n"


def test_a_child_of_fork_copies_on_threads() -> None:
    script = """
copy(threads=2)
if os.fork() == 0:
    copy(threads=2)
    os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run(script) == "7\n"


def test_a_bad_variable_is_named() -> None:
    assert "PACKJIT_CPU" in run("try: copy()\nexcept ValueError as error: print(error)", PACKJIT_CPU="z80")


def test_the_benchmark_runs() -> None:
    output = run("import sys, packjit.benchmark as b; sys.argv[1:] = ['--sizes', '64']; b.main()")
    assert "RGB to BGR" in output
    assert "geometric mean" in output


def test_the_manual_runs_and_shows_the_example() -> None:
    package = Path(__file__).parent.parent
    manual = (package.parent / "docs/python.md").read_text()
    *blocks, halo = [block.split("```")[0] for block in manual.split("```python\n")[1:]]
    assert halo == (package / "examples/halo.py").read_text()
    assert run("".join(blocks) + "print('done')") == "done\n"
