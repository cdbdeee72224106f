"""Checks that tenure, with no option set, answers as each engine's own Python package does.

This one file needs only tenure and the package for each format that it finds: ai-edge-litert,
onnxruntime or tensorflow. docs/compare.md gives the rules.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tenure  # loads no engine, so each child starts with none

FORK = multiprocessing.get_context("fork")
# The least and greatest of plain inputs, for each run in turn. Integers are often indices, sizes or
# divisors, so they stay small, and both kinds vary so that some run suits every model.
FLOATS = [(-1, 1), (0, 1), (-1, 1), (-1, 1)]
INTEGERS = [(0, 1), (1, 3), (1, 1), (0, 1)]
ROUNDING = 2e-6  # of a float output's largest magnitude: some 16 units in float32's last place


@dataclass(frozen=True)
class Options:
    engine: str | None = None
    sizes: tuple[int, ...] = (3, 3, 1, 2)
    timeout: float = 60
    memory: float = 8
    strict: bool = False
    cache: Path | None = None


class Port(NamedTuple):
    shape: list[int]  # -1 where free
    dtype: Any
    quantized: bool = False


# Values go by name, or by position in a .tflite that has no signature.
Values = dict[Any, Any]
Call = Callable[[str | None, Values], Values]


class Signature(NamedTuple):
    inputs: dict[Any, Port]
    quantized_outputs: tuple[Any, ...] = ()


Signatures = dict[str | None, Signature]


class Run(NamedTuple):
    signature: str | None
    inputs: Values
    quantized_outputs: tuple[Any, ...]


@dataclass
class Trial:
    """What one side did in one process."""

    runs: list[Run]
    answers: list[Values | str]  # for each run that ended, its tensors or its error
    fault: str = ""  # why the process did not get to the end


# ---- The peers: each opens a model with one of its kernel sets


def open_tflite(path: Path, kernels: str) -> tuple[Signatures, Call]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    graph = Interpreter(str(path), experimental_op_resolver_type=OpResolverType[kernels])

    def port(detail: dict[str, Any]) -> Port:
        scales = detail["quantization_parameters"]["scales"]
        return Port(list(detail["shape_signature"]), detail["dtype"], len(scales) > 0)

    def signature(inputs: Values, outputs: Values) -> Signature:
        quantized = tuple(name for name, detail in outputs.items() if port(detail).quantized)
        return Signature({name: port(detail) for name, detail in inputs.items()}, quantized)

    keys = [key for key, names in graph.get_signature_list().items() if names["outputs"]]
    if keys:
        runners = {key: graph.get_signature_runner(key) for key in keys}
        return {
            key: signature(runner.get_input_details(), runner.get_output_details())
            for key, runner in runners.items()
        }, lambda key, inputs: runners[key](**inputs)

    details = dict(enumerate(graph.get_input_details()))
    outputs = dict(enumerate(graph.get_output_details()))

    def call(_: str | None, inputs: Values) -> Values:
        for place, value in inputs.items():
            if -1 in details[place]["shape_signature"]:
                graph.resize_tensor_input(details[place]["index"], value.shape)
        graph.allocate_tensors()
        for place, value in inputs.items():
            graph.set_tensor(details[place]["index"], value)
        graph.invoke()
        return {place: graph.get_tensor(detail["index"]) for place, detail in outputs.items()}

    return {None: signature(details, outputs)}, call


def open_onnx(path: Path, kernels: str) -> tuple[Signatures, Call]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, kernels)
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [y.name for y in session.get_outputs()]

    def port(x: Any) -> Port:
        if not x.type.startswith("tensor("):
            raise TypeError(f"this script makes no inputs of the type {x.type}")
        element = x.type[len("tensor(") : -1]
        dtype = {"float": "float32", "string": "object"}.get(element, element)
        return Port([size if isinstance(size, int) else -1 for size in x.shape], dtype)

    def call(_: str | None, inputs: Values) -> Values:
        return dict(zip(names, session.run(names, inputs), strict=True))

    return {None: Signature({x.name: port(x) for x in session.get_inputs()})}, call


def open_saved_model(path: Path, kernels: str) -> tuple[Signatures, Call]:
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": kernels == "plain"})
    saved = tf.saved_model.load(str(path))

    def port(x: Any) -> Port:
        shape = [None] if x.shape.rank is None else x.shape.as_list()
        return Port([-1 if size is None else size for size in shape], x.dtype.as_numpy_dtype)

    def call(key: str | None, inputs: Values) -> Values:
        outputs = saved.signatures[key](**{name: tf.constant(x) for name, x in inputs.items()})
        return {name: np.asarray(y) for name, y in outputs.items()}

    return {
        key: Signature({name: port(x) for name, x in each.structured_input_signature[1].items()})
        for key, each in saved.signatures.items()
    }, call


class Peer(NamedTuple):
    package: str
    open: Callable[[Path, str], tuple[Signatures, Call]]
    kernel_sets: tuple[str, ...]  # its default first
    engines: tuple[str, ...]  # tenure's, for the same format


TFLITE = Peer(
    "ai-edge-litert",
    open_tflite,
    ("AUTO", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "BUILTIN_REF"),
    ("tflite", "litert"),
)
ONNX = Peer("onnxruntime", open_onnx, ("ORT_ENABLE_ALL", "ORT_DISABLE_ALL"), ("onnx",))
SAVED_MODEL = Peer("tensorflow", open_saved_model, ("optimized", "plain"), ("tensorflow",))


def find_models(path: Path) -> Iterator[tuple[Path, Peer]]:
    if (path / "saved_model.pb").is_file():
        yield path, SAVED_MODEL
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            yield from find_models(entry)
    elif path.is_file():
        with path.open("rb") as file:
            head = file.read(8)
        # ONNX has no mark. It begins with its IR version, and then one of a model's other fields.
        if head[4:] == b"TFL3":
            yield path, TFLITE
        elif head[4:] == b"ORTM" or re.match(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]", head):
            yield path, ONNX
        elif path.suffix in (".tflite", ".onnx"):  # so that a damaged one is mentioned
            yield path, TFLITE if path.suffix == ".tflite" else ONNX


# ---- Running each side


def make_input(port: Port, size: int, turn: int, random: np.random.Generator) -> Any:
    shape = [size if each < 0 else each for each in port.shape]
    dtype = np.dtype(port.dtype)
    if dtype.kind in "OSU":
        return np.array(random.choice(["apple", "banana", "cherry", "7"], shape).tolist(), dtype)
    if dtype.kind == "b":
        return random.integers(0, 2, shape).astype(dtype)
    if dtype.kind in "iu":
        low, high = INTEGERS[turn % len(INTEGERS)]
        if dtype.itemsize == 1 or (port.quantized and dtype.itemsize == 2):
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return random.integers(low, high, shape, dtype, endpoint=True)
    parts = random.uniform(*FLOATS[turn % len(FLOATS)], [2, *shape])
    return np.array(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def tensors(value: Any, name: str = "") -> dict[str, Any]:
    """Every tensor in a run's outputs, also inside sequences and maps, under a name to print."""
    if isinstance(value, dict | list):
        found: dict[str, Any] = {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            found |= tensors(item, f"{name}[{key!r}]" if name else f"output {key!r}")
        return found
    array = np.array(value)
    if array.dtype.kind in "OSU":
        text = (x.decode(errors="surrogateescape") if type(x) is bytes else x for x in array.flat)
        array = np.fromiter(text, object).reshape(array.shape)
    return {name: array}


def one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def answer_each(runs: list[Run], call: Call) -> Iterator[Any]:
    yield runs
    for run in runs:
        try:
            yield tensors(call(run.signature, run.inputs))
        except Exception as error:
            yield one_line(error)


def peer_side(path: Path, peer: Peer, kernels: str, sizes: Iterable[int]) -> Iterator[Any]:
    signatures, call = peer.open(path, kernels)
    random = np.random.default_rng(0)
    runs = []
    for turn, size in enumerate(sizes):
        for key, (ports, quantized) in sorted(signatures.items()):
            inputs = {name: make_input(ports[name], size, turn, random) for name in sorted(ports)}
            runs.append(Run(key, inputs, quantized))
    yield from answer_each(runs, call)


def on_dirty_memory(side: Iterator[Any]) -> Iterator[Any]:
    """Has glibc fill each new block, so that elements which a run never writes come out changed."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(-6, 0x55)  # M_PERTURB
    yield from side


def tenure_side(
    path: Path, engine: str | None, runs: list[Run], peer: Peer, cache: Path | None
) -> Iterator[Any]:
    with tenure.load(path, engine=engine, cache=cache or False) as model:
        with suppress(tenure.UnsupportedError):  # such a model is always loaded plainly
            model.prepare()

        def call(key: str | None, inputs: Values) -> Values:
            by_place = peer == TFLITE and key is None
            feeds = tuple(inputs.values()) if by_place else inputs
            try:
                outputs = model.run(feeds, signature=key)
            except tenure.StatefulError:  # a new size erases the state, which the peer does unasked
                model.reset()
                outputs = model.run(feeds, signature=key)
            if by_place:  # a graph may return one tensor twice
                return dict(enumerate(outputs[y.name] for y in model.outputs))
            return dict(outputs)

        yield from answer_each(runs, call)


def apart(side: Iterator[Any], options: Options) -> Trial:
    """Runs a side, which has not begun, in a new process. What it finished survives a crash."""
    reader, writer = FORK.Pipe(duplex=False)

    def child() -> None:
        for stream in 1, 2:  # the engines greet and warn
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        cap = int(options.memory * 2**30)
        resource.setrlimit(resource.RLIMIT_DATA, (cap if most < 0 else min(cap, most), most))
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            for result in side:
                writer.send((result, ""))
        except Exception as error:
            writer.send((None, f"refuses it: {one_line(error)}"))

    process = FORK.Process(target=child)
    process.start()
    writer.close()
    results, fault = [], ""
    deadline = time.monotonic() + options.timeout
    with reader:
        try:
            while not fault and reader.poll(max(0, deadline - time.monotonic())):
                result, fault = reader.recv()
                results += [] if fault else [result]
        except (EOFError, OSError):
            pass
    process.join(max(0, deadline - time.monotonic()))
    if process.exitcode is None:
        process.kill()
        process.join()
        fault = f"takes more than {options.timeout:g} s"
    elif process.exitcode < 0:
        fault = f"crashes: {signal.strsignal(-process.exitcode)}"
    elif process.exitcode > 0:
        fault = f"exits with status {process.exitcode}"
    return Trial(results[0] if results else [], results[1:], fault)


def ask_peer(path: Path, peer: Peer, kernel_sets: Iterable[str], options: Options) -> list[Trial]:
    return [apart(peer_side(path, peer, each, options.sizes), options) for each in kernel_sets]


# ---- Judging


def answered(trial: Trial) -> dict[int, dict[str, Any]]:
    return {i: each for i, each in enumerate(trial.answers) if not isinstance(each, str)}


def unequal(first: Any, second: Any) -> Any:
    """Element by element, where one NaN equals another."""
    return np.asarray((first != second) & ((first == first) | (second == second)))


def gap(first: Any, second: Any) -> float:
    """The largest difference between two tensors, and infinity where no number would say it."""
    if first is None or second is None:
        return np.inf
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return np.inf
    with np.errstate(all="ignore"):
        differ = unequal(first, second)
        if not differ.any():
            return 0
        if first.dtype.kind in "Ob":
            return np.inf
        # Python's own numbers keep 64-bit integers exact.
        wide = object if first.dtype.kind in "iu" else np.complex128
        most = float(np.abs(first[differ].astype(wide) - second[differ].astype(wide)).max())
    return np.inf if np.isnan(most) else most


def rounding(tensor: Any, name: str, run: Run) -> float:
    """What two builds of the same kernels may differ by."""
    if tensor.dtype.kind in "fc":
        return ROUNDING * float(np.abs(tensor[np.isfinite(tensor)]).max(initial=0))
    return 1 if name in tensors(dict.fromkeys(run.quantized_outputs, 0)) else 0


def erase_unsteady(trials: list[Trial], default: Trial, again: Trial) -> None:
    """Drops the elements that the peer itself does not repeat: random, or never written."""
    first, second, all_answers = answered(default), answered(again), list(map(answered, trials))
    for i in first.keys() & second.keys():
        for name, tensor in first[i].items():
            if name in second[i] and tensor.shape == second[i][name].shape:
                unsteady = unequal(tensor, second[i][name])
                for other in (each[i].get(name) for each in all_answers if i in each):
                    if other is not None and other.shape == tensor.shape and unsteady.any():
                        other[unsteady] = 0


def judge(ours: Trial, theirs: list[Trial], strictly: bool = False) -> str:
    """How tenure falls short of the peer's trials, of which the default's is first; or nothing."""
    if ours.fault:
        return f"tenure {ours.fault}"
    runs, got, sets = theirs[0].runs, answered(ours), [answered(each) for each in theirs]

    def spread(signature: str | None, name: str) -> float:
        gaps = (
            gap(one[i].get(name), other[i].get(name))
            for one, other in combinations(sets, 2)
            for i in one.keys() & other.keys()
            if runs[i].signature == signature
        )
        return max(filter(np.isfinite, gaps), default=0)

    for i, wanted in sets[0].items():
        signature, inputs, _ = runs[i]
        shapes = ", ".join(str(list(x.shape)) for x in inputs.values()) or "no input"
        where = f"run {i + 1} ({f'{signature}: ' if signature else ''}{shapes})"
        if i not in got:
            return f"{where}: tenure refuses it: {ours.answers[i]}"
        if got[i].keys() != wanted.keys():
            return f"{where}: tenure gives {list(got[i])}, and the peer {list(wanted)}"
        for name, right in wanted.items():
            mine = got[i][name]
            if (mine.shape, mine.dtype) != (right.shape, right.dtype):
                mine, right = (f"{y.dtype}{list(y.shape)}" for y in (mine, right))
                return f"{where}: {name} is {mine}, and the peer's is {right}"
            slack = 0 if strictly else rounding(right, name, runs[i])
            if any(gap(mine, each[i].get(name)) <= slack for each in sets if i in each):
                continue
            error, allowed = gap(mine, right), spread(signature, name)
            if error > allowed + slack:
                among = f"the peer's kernel sets differ by {allowed:.3g}"
                return f"{where}: {name} differs by {error:.3g}, where {among}"
    return ""


def ask_tenure(path: Path, peer: Peer, default: Trial, options: Options) -> Trial:
    engine = options.engine if options.engine in peer.engines else None
    # A run that the peer refuses is made too, since it must not crash or spoil the next.
    runs = default.runs[: len(default.answers)]
    return apart(tenure_side(path, engine, runs, peer, options.cache), options)


def why_not_run(default: Trial) -> str:
    if answered(default):
        return ""
    return f"refuses it: {default.answers[0]}" if default.answers else default.fault or "has no run"


def check(model: tuple[Path, Peer], options: Options) -> tuple[str, str]:
    path, peer = model
    (default,) = ask_peer(path, peer, peer.kernel_sets[:1], options)
    if reason := why_not_run(default):
        return "not compared", f"{peer.package} {reason}"
    ours = ask_tenure(path, peer, default, options)
    if not judge(ours, [default], options.strict):  # most files, which spares the slow kernels
        return "passed", ""
    theirs = [default, *ask_peer(path, peer, peer.kernel_sets[1:], options)]
    again = on_dirty_memory(peer_side(path, peer, peer.kernel_sets[0], options.sizes))
    erase_unsteady([ours, *theirs], default, apart(again, options))
    fault = judge(ours, theirs, options.strict)
    return "failed" if fault else "passed", fault


def in_parallel(function: Callable[[Any], Any], items: Iterable[Any], jobs: int) -> Iterator[Any]:
    with ProcessPoolExecutor(jobs, FORK) as pool:
        yield from pool.map(function, items)


def main() -> int:
    def sizes(text: str) -> tuple[int, ...]:
        return tuple(map(int, text.split(",")))

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a model, or a folder to search")
    add("--engine", choices=tenure.engine_names(), help="tenure's, for the models of its format")
    add("--sizes", type=sizes, default=Options.sizes, help="of free dimensions (3,3,1,2)")
    add("--timeout", type=float, default=Options.timeout, help="seconds for each process (60)")
    add("--memory", type=float, default=Options.memory, help="GiB for each process (8)")
    add("--strict", action="store_true", help="allow nothing for rounding")
    add("--cache", type=Path, metavar="DIR", help="prepare each model there, and run it from that")
    add("--jobs", type=int, default=2, help="models at a time (2)")
    given = parser.parse_args()
    options = Options(
        given.engine, given.sizes, given.timeout, given.memory, given.strict, given.cache
    )
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")

    models = []
    for path in given.paths:
        models += list(find_models(path)) or parser.error(f"there is no model in {path}")
    for package in {peer.package for _, peer in models}:
        if not find_spec(package.replace("-", "_")):
            parser.error(f"these models need their own package: pip install {package}")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

    counts = {"passed": 0, "failed": 0, "not compared": 0}
    verdicts = in_parallel(partial(check, options=options), models, given.jobs)
    for (path, _), (verdict, reason) in zip(models, verdicts, strict=True):
        counts[verdict] += 1
        if reason:
            print(f"{verdict}: {path}: {reason}", flush=True)
    if counts["not compared"]:
        print(f"{counts['not compared']} not compared")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
