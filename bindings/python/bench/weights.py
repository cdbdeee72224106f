"""What prepared, mapped and inherited weights save, beside each engine's own package.

weights.py [memory] [run] [load] [first] [workers] [copies] [external] [MODEL...] picks among them.
This process imports neither side, and the cache is a folder of its own in build/bench.
"""

import gc
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
import timing
from headline import afresh
from holding import WARM_UPS
from peers import PACKAGES, Call, case, open_ours, open_peer
from support import MIB, resident, status
from table import interleave, row

from cache import CACHE, empty_cache, prepare, wait_for_preparing

MINILM, EXTERNAL = "MiniLM at 1x32", "384 MiB external"
MODELS = [MINILM, "OCR", "Piper", "Pose"]
WORKERS = 4


def _mib(size: float) -> str:
    return f"{size / MIB:.1f} MiB"


def _open(name: str, ours: bool) -> tuple[Any, Call]:
    """The model if it is ours, and its call."""
    return open_ours(case(name), None) if ours else (None, open_peer(case(name), None))


def _warm_up(name: str, ours: bool) -> None:
    if case(name).format == "tflite":  # or the peer would greet hundreds of times
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    model, call = _open(WARM_UPS[case(name).format], ours)
    call()
    if model:
        model.dispose()
    gc.collect()


def _spawned(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _family(process: int) -> list[int]:
    lists = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return [process, *(member for child in children for member in _family(child))]


def _pss(processes: list[int]) -> int:
    texts = (Path(f"/proc/{process}/smaps_rollup").read_text() for process in processes)
    return sum(int(text.partition("\nPss:")[2].split()[0]) * 1024 for text in texts)


# ---- One model in one process ----


def _holding(name: str, ours: bool, threaded: bool = False) -> dict[str, int]:
    """`threaded` loads, runs and trims on three threads, none of them the main one."""
    _warm_up(name, ours)
    pools = [ThreadPoolExecutor(1) for _ in range(3 * threaded)]
    for pool in pools:
        pool.submit(int).result()

    def step(number: int, action: Callable[[], Any]) -> Any:
        return pools[number].submit(action).result() if threaded else action()

    case(name)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before, files, whole = resident(), status("RssFile"), status("VmRSS")
    model, call = step(0, lambda: _open(name, ours))
    step(1, call)
    figures = {"peak": status("VmHWM") - whole}
    for _ in range(2):
        step(1, call)
    figures |= {"private": resident() - before, "mapped": status("RssFile") - files}
    if model:
        step(2, model.trim)
    return figures | {"private after trim": resident() - before}


def memory(name: str) -> None:
    prepare(name)
    for title, threaded in ("", False), (", on three other threads", True):
        ours, theirs = (_spawned(_holding, name, side, threaded) for side in (True, False))
        targets = {
            MINILM: {"private": 5 * MIB, "private after trim": 5 * MIB},
            "Pose": {"private": 0.4 * theirs["private"], "private after trim": MIB},
        }.get(name, {})
        for key in "private", "private after trim", "mapped", "peak":
            peer = f"{PACKAGES[case(name).format]}: {_mib(theirs[key])}"
            target = f"<= {_mib(targets[key])}" if key in targets else ""
            row(f"{name}, prepared{title}: {key}", peer, _mib(ours[key]), target=target)


def run(name: str) -> None:
    prepare(name)
    calls = 5 if name == MINILM else 1
    afresh(timing.measure, name, f"{name}, prepared: a run", None, calls, "<= 1.02")


def _load_times(name: str) -> None:
    subject = case(name)
    for side in True, False:
        _warm_up(name, side)

    def load(ours: bool) -> float:
        time.sleep(timing.SPIN)
        start = time.perf_counter()
        model, _ = open_ours(subject, None) if ours else (None, open_peer(subject, None))
        seconds = time.perf_counter() - start
        if model:
            assert model.prepared, model.unprepared
            model.dispose()
        return seconds

    def resume(model: Any) -> float:
        model.suspend()
        time.sleep(timing.SPIN)
        start = time.perf_counter()
        model.resume()
        return time.perf_counter() - start

    peer, theirs = PACKAGES[subject.format], partial(load, False)
    options: dict[str, Any] = {"target": "<= 0.5" if name == "Pose" else "<= 0.3"}
    options |= {"pairs": 8} if name == "Piper" else {}  # fewer where they take seconds
    interleave(f"{name}, prepared: load", peer, [partial(load, True), theirs, theirs], **options)
    with open_ours(subject, None)[0] as model:
        sides = [partial(resume, model), theirs, theirs]
        interleave(f"{name}, prepared: resume, against a load", peer, sides, **options)


def load(name: str) -> None:
    prepare(name)
    afresh(_load_times, name)


def _first_answer(name: str, ours: bool) -> float:
    subject = case(name)
    _warm_up(name, ours)
    start = time.perf_counter()
    call = open_ours(subject, None)[1] if ours else open_peer(subject, None)
    call()
    return time.perf_counter() - start


def _from_nothing(function: Callable[..., Any], name: str, ours: bool) -> Any:
    empty_cache()
    result = afresh(function, name, ours)
    wait_for_preparing()
    return result


def first(name: str) -> None:
    peer = PACKAGES[case(name).format]
    for title, cache in ("no cache", "0"), ("an empty cache", str(CACHE)):
        os.environ["TENURE_CACHE"] = cache
        sides = [partial(_from_nothing, _first_answer, name, ours) for ours in (True, False, False)]
        label = f"{name}, {title}: load and first answer"
        interleave(label, peer, sides, pairs=6 if name == "Piper" else 12, target="<= 1.15")
        ours, theirs = (_from_nothing(_holding, name, side)["peak"] for side in (True, False))
        row(f"{label}, peak", f"{peer}: {_mib(theirs)}", _mib(ours), target=f"<= {_mib(theirs)}")


# ---- Several processes, and several instances ----


def _ask_every_worker(address: str) -> dict[int, float]:
    """A worker waits on the connection that it has taken, so each takes one. They run in turn."""
    seconds = {}
    with ExitStack() as stack:
        connections = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(WORKERS)]
        for connection in connections:
            connection.connect(address)
        time.sleep(1)
        for connection in connections:
            time.sleep(timing.SPIN)
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            with connection.makefile("rb") as answer:
                worker, taken = answer.read().split()[-2:]
            seconds[int(worker)] = float(taken)
    assert len(seconds) == WORKERS
    return seconds


def _serve(side: str, warm_up: bool) -> tuple[int, float, float]:
    """The total PSS, and the workers' median first and warm requests."""
    here = Path(__file__).parent
    environment = os.environ | {"SIDE": side, "WARM_UP": "1" * warm_up}
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/socket"
        command = [sys.executable, "-m", "gunicorn", "--preload", f"--workers={WORKERS}"]
        command += [f"--bind=unix:{address}", "--no-control-socket", "--log-level=warning"]
        command += [f"--pythonpath={here},{here.parent / 'tests'}", "service:app"]
        with subprocess.Popen(command, env=environment) as server:
            try:
                while not Path(address).exists():
                    assert server.poll() is None
                    time.sleep(0.05)
                rounds = [_ask_every_worker(address).values() for _ in range(3)]
                total = _pss(_family(server.pid))
            finally:
                server.terminate()
    wait_for_preparing()
    return total, statistics.median(rounds[0]), statistics.median(rounds[-1])


def workers() -> None:
    for warm_up, after in (False, ""), (True, ", warmed up before the fork"):
        theirs, their_first, their_warm = _serve("onnxruntime", warm_up)
        empty_cache()
        for title, target in ("first start", "<= 1.0"), ("prepared", "<= 0.9"):
            ours, first, warm = _serve("tenure", warm_up)
            label = f"gunicorn, {WORKERS} workers, MiniLM and Piper, {title}{after}"
            value = f"{ours / theirs:.2f} ({_mib(ours)})"
            row(f"{label}: PSS", f"onnxruntime: {_mib(theirs)}", value, target=target)
            peer = f"onnxruntime: {their_first * 1e3:.0f} ms, {their_warm * 1e3:.0f} ms"
            value = f"{first / warm:.2f} ({first * 1e3:.0f} ms, {warm * 1e3:.0f} ms)"
            row(f"{label}: a first request to a warm one", peer, value, target="<= 3")
            prepare(MINILM)
            prepare("Piper")


_held: list[Call] = []


def _hold(name: str, ours: bool, count: int) -> None:
    for _ in range(count):
        _held.append(_open(name, ours)[1])
        _held[-1]()


def _growth(name: str, ours: bool, processes: int, instances: int) -> int:
    with ExitStack() as stack:
        new = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
        pools = [stack.enter_context(new()) for _ in range(processes)]
        for pool in pools:
            pool.submit(_warm_up, name, ours).result()
        ids = [pool.submit(os.getpid).result() for pool in pools]
        before = _pss(ids)
        for pool in pools:
            pool.submit(_hold, name, ours, instances).result()
        return _pss(ids) - before


def copies(name: str) -> None:
    prepare(name)
    for title, *how in ("one instance", 1, 1), ("four processes", 4, 1), ("ten instances", 1, 10):
        ours, theirs = (_growth(name, side, *how) for side in (True, False))
        row(f"{name}, {title}: PSS", f"{PACKAGES[case(name).format]}: {_mib(theirs)}", _mib(ours))


def _write_table(path: Path) -> None:
    import onnx

    shape = 98304, 1024
    text = "g (int64[N] rows) => (float[N, 1024] y) { y = Gather(table, rows) }"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20]> {text}')
    table = model.graph.initializer.add(name="table", dims=shape, data_type=onnx.TensorProto.FLOAT)
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.data")
    np.random.default_rng(0).random(shape, np.float32).tofile(path.with_suffix(".data"))
    path.write_bytes(model.SerializeToString())


def external() -> None:
    if not case(EXTERNAL).path.exists():
        _spawned(_write_table, case(EXTERNAL).path)
    theirs = _spawned(_whole_process, False)
    empty_cache()
    for title in "an empty cache", "prepared":
        ours = _spawned(_whole_process, True)
        for key in ours:
            value = f"{ours[key] / theirs[key]:.2f} ({_mib(ours[key])})"
            peer = f"onnxruntime: {_mib(theirs[key])}"
            row(f"{EXTERNAL}, {title}: the process's {key}", peer, value, target="<= 1.1")
        prepare(EXTERNAL)


def _whole_process(ours: bool) -> dict[str, int]:
    _hold(EXTERNAL, ours, 1)
    return {"peak": status("VmHWM"), "private": resident()}


if __name__ == "__main__":
    few = [MINILM, "Pose"]
    of_models = {memory: few, run: MODELS, load: MODELS, first: MODELS, copies: few}
    measures = {each.__name__: each for each in (*of_models, workers, external)}
    words = sys.argv[1:]
    if unknown := set(words) - {*measures, *MODELS}:
        sys.exit(f"{unknown} is not among {[*measures, *MODELS]}")
    CACHE.parent.mkdir(parents=True, exist_ok=True)
    for measure in [measures[word] for word in words if word in measures] or measures.values():
        os.environ["TENURE_CACHE"] = str(CACHE)
        if measure in of_models:
            for model in [word for word in words if word in MODELS] or of_models[measure]:
                measure(model)
        else:
            measure()
    empty_cache()
