"""Each case runs on the real package and on the drop-in. Its last line must give the same value, of
the same types, with the same warnings; or raise the class of the same name."""

# ruff: noqa: F401 (the cases use what is imported)
import ast
import collections
import contextlib
import copy
import ctypes
import json
import os
import pickle
import queue
import shutil
import textwrap
import threading
import warnings
from inspect import ismodule
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as real
import pytest
import tenure.onnxruntime as ours
from support import BATCH, DEV, FOREVER, MADE, compiled, floats, path_of

HEADER = '<ir_version: 10, opset_import: ["": 21, "test.tenure": 1]>'
FOLDABLE = "(float[1] x) => (float[1] y) <float[1] c = {4}> { r = Sqrt(c) y = Add(x, r) }"


def written(graph):
    return onnx.parser.parse_model(f"{HEADER} main {graph}").SerializeToString()


def names_for(ort):
    def with_fields(options, fields):
        for name, value in fields.items():
            setattr(options, name, value)
        return options

    def session(name, *arguments, **keywords):
        source = written(name) if "=>" in name else str(path_of(name))
        return ort.InferenceSession(source, *arguments, **keywords)

    def run(name, outputs=None, /, **feed):
        return session(name).run(outputs, feed)

    def run_async(name, outputs, feed, run_options=None):
        calls, data = queue.Queue(), {}
        running = session(name, with_fields(ort.SessionOptions(), {"intra_op_num_threads": 2}))
        returned = running.run_async(outputs, feed, lambda *all: calls.put(all), data, run_options)
        results, given, error = calls.get(timeout=60)
        return returned, results, given is data, type(error), bool(error)

    def saved(level, **keywords):
        fields = {"graph_optimization_level": level, "optimized_model_filepath": "saved.onnx"}
        session(FOLDABLE, with_fields(ort.SessionOptions(), fields), **keywords)
        return [node.op_type for node in onnx.load("saved.onnx").graph.node]

    return {
        **globals(),
        **locals(),
        "options": lambda **fields: with_fields(ort.SessionOptions(), fields),
        "run_options": lambda **fields: with_fields(ort.RunOptions(), fields),
        "value": ort.OrtValue.ortvalue_from_numpy,
        "Level": ort.GraphOptimizationLevel,
        "x": BATCH.copy(),
        "CPU": "CPUExecutionProvider",
    }


def plain(given):
    """Something that can be compared, and that shows every type."""
    kind = type(given).__name__
    if isinstance(given, np.ndarray):
        return kind, given.dtype, given.shape, given.flags.writeable, given.tolist()
    if isinstance(given, list | tuple):
        return kind, [plain(item) for item in given]
    if isinstance(given, dict):
        return kind, {key: plain(item) for key, item in given.items()}
    if kind == "NodeArg":
        return kind, given.name, given.type, given.shape, str(given)
    if kind == "OrtValue":
        said = given.data_type(), given.is_tensor(), given.is_tensor_sequence(), given.has_value()
        if not given.is_tensor():
            return kind, said
        sizes = given.shape(), given.element_type(), given.tensor_size_in_bytes()
        return kind, said, sizes, given.device_name(), plain(given.numpy())
    return kind, repr(given)


def outcome(ort, case):
    *steps, last = ast.parse(textwrap.dedent(case)).body
    names = names_for(ort)
    with contextlib.chdir(os.curdir), warnings.catch_warnings(record=True) as warned:
        exec(compile(ast.Module(steps, []), "case", "exec"), names)
        warnings.simplefilter("always")
        try:
            result = plain(eval(compile(ast.Expression(last.value), "case", "eval"), names))
        except Exception as error:
            result = "raised", type(error).__name__
    names.clear()
    return result, [each.category for each in warned]


DESCRIBED = """add any_rank batch classifier decoder exclaim map metadata odd_names optional
    override quantized rate scalar sequence twelve identity_bfloat16 identity_bool identity_float16
    identity_float64 identity_uint64""".split()
RARE_TYPES = "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz".split()
BOUND = "s = session('batch'); b = s.io_binding()\n"

ANSWERS = [
    *(
        f"s = session({name!r}); m = s.get_modelmeta()\n"
        "s.get_inputs(), s.get_outputs(), s.get_overridable_initializers(), "
        "{name: getattr(m, name) for name in dir(m) if name[0] != '_'}"
        for name in DESCRIBED
    ),
    *(
        f"session('({t}[n] x) => ({t}[n] y) {{ y = Identity(x) }}').get_inputs()"
        for t in RARE_TYPES
    ),
    # Loading
    "ort.InferenceSession(path_of('batch')).run(None, {'x': x})",
    "ort.InferenceSession(path_of('batch').read_bytes()).run(None, {'x': x})",
    "ort.InferenceSession(path_or_bytes=path_of('add'), sess_options=None, other=1).get_outputs()",
    """
    o = options()
    key = "session.model_external_initializers_file_folder_path"
    o.add_session_config_entry(key, str(MADE / "external"))
    s = ort.InferenceSession((MADE / "external/model.onnx").read_bytes(), o)
    s.run(None, {"x": np.ones(256, "f4")})
    """,
    """
    class Mine(ort.InferenceSession):
        def __init__(self, path):
            super().__init__(path)
            self.model = self.session = path
        def run(self, x):
            return super().run(None, {"x": x})
    Mine(path_of("batch")).run(x)
    """,
    """
    class Mine(ort.InferenceSession):
        def __init__(self, path):
            super().__init__(path)
            self._runner = self._source = self._bytes = self._runner_for = self._opened_with = 1
        def get_inputs(self):
            return self._inputs_meta
    s = Mine(path_of("batch"))
    s.set_providers([CPU])
    s.run(None, {"x": x}, run_options()), s.get_inputs(), s._model_bytes, bool(s.io_binding())
    """,
    "s = session('add'); s._model_path, s._model_bytes, s._providers, s._inputs_meta",
    "s = session(FOLDABLE); s._model_path, s._model_bytes",
    "copy.copy(session('batch')).run(None, {'x': x})",
    "os.chdir(MADE / 'external'); s = ort.InferenceSession(Path('model.onnx').read_bytes())\n"
    "s.run(None, {'x': np.ones(256, 'f4')})",
    pytest.param(
        "os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone'); run(FOLDABLE, x=[1])",
        marks=pytest.mark.needs("removal"),
    ),
    # Inputs and outputs
    """
    s = session("(float[n] x) => (float8e4m3fn[n] y) { y = Cast<to = 17>(x) }")
    s.run(None, {"x": [1.5]}), s.run_with_ort_values(None, {"x": value(floats(2))})
    """,
    "run('batch', x=x), run('batch', x=x[::-2]), run('batch', x=np.asfortranarray(x))",
    "run('batch', x=x[:0]), run('scalar', x=np.array(1, 'f4')), run('scalar', x=[1])",
    "run('batch', x=[[1, 2, 3]]), run('batch', x=[floats(1, 2, 3)]), run('batch', x=[['1'] * 3])",
    "run('batch', x=value(x)), run('batch', x=x, unknown=None), run('batch', x=np.ma.array(x))",
    "run('identity_int8', x=[1.7, 2]), run('identity_bool', x=[0, 2]), run('identity_int8', x=[])",
    "run('identity_uint64', x=[2**64 - 1]), run('identity_float16', x=[0.1])",
    "run('exclaim', x=['a', b'b', 3]), run('exclaim', x=np.array(['é', '']))",
    "run('exclaim', x=np.array(['a', None, 1.5], object))",
    "run('sequence', x=[floats(1), floats(2, 3)], last=[4])",
    "run('map', x={'a': 1.0, 'c': 2})",
    "run('optional'), run('optional', x=None), run('optional', x=[1, 2])",
    "run('classifier', x=[[5, 3, 1, 0]])",
    "run('override', x=[1, 2]), run('override', x=[1, 2], gain=floats(10))",
    "run('rate', x=x, sr=np.array([2])), run('positives', x=[-1, 2])",
    "run('twelve', x=[[1, 2]]), run('twelve', [], x=[[1, 2]])",
    "run('twelve', ('output_11', 'output_2', 'output_11'), x=[[1, 2]])",
    "session('(float[1] x) => (float[1] y, float[1] y) { y = Abs(x) }').run(None, {'x': [-1]})",
    "session('batch').run(None, collections.UserDict(x=x))",
    "session('batch').run(output_names=['y'], input_feed={'x': x}, run_options=run_options())",
    "s = session('batch'); first = s.run(None, {'x': x}); s.run(None, {'x': -x}); del s; first",
    "run_async('batch', None, {'x': x}), run_async('twelve', ['output_3'], {'x': [[1, 2]]})",
    "run_async('batch', None, {'x': x[0]}), run_async('batch', ['no'], {'x': x})",
    "run_async('batch', None, {'x': x}, run_options(terminate=True))",
    # Providers
    "ort.get_available_providers(), ort.get_all_providers(), ort.get_device()",
    "ort.__version__, ort.get_version_string(), ort.get_build_info(), ort.preload_dlls()",
    *(
        f"s = session('add', None, {given}); s.get_providers(), s.get_provider_options()"
        for given in (
            "None",
            "[]",
            "(CPU,)",
            "[(CPU, {'arena_extend_strategy': 'kSameAsRequested'})]",
            "[CPU], [{'a': 1}]",
            "ort.get_available_providers()",
        )
    ),
    "session('add', providers=['CUDAExecutionProvider']).get_providers()",
    "s = session(FOLDABLE); s.set_providers([CPU]); s.disable_fallback(); s.run(None, {'x': [1]})",
    # Options
    *(
        f"o = ort.{kind}(); {{name: repr(getattr(o, name)) for name in dir(real.{kind}) "
        "if name[0] != '_' and not callable(getattr(o, name))}"
        for kind in ("SessionOptions", "RunOptions")
    ),
    *(
        f"[(name, str(m), m, m.name, m.value, int(m), bool(m), m == type(m)(m.value),"
        f" pickle.loads(pickle.dumps(m))) for name, m in ort.{kind}.__members__.items()]"
        for kind in ("GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder")
    ),
    "Level.ORT_ENABLE_ALL == 99, Level(1) != Level(2), {Level(1): 1}[Level.ORT_ENABLE_BASIC]",
    """
    headers = DEV / "conda/onnxruntime/include/onnxruntime/core/session"
    library = compiled("engines/onnx/libraries/custom_ops.c", Path.cwd(), "-I", headers)
    o = options()
    o.register_custom_ops_library(str(library))
    session("missing_op", o).run(None, {"x": [1, 2]})
    """,
    "[saved(level) for level in Level.__members__.values()]",
    "saved(Level.ORT_ENABLE_ALL, disabled_optimizers=['CastElimination', 'ConstantFolding'])",
    "o = options(intra_op_num_threads=np.int64(2), enable_mem_pattern=None, logid=b'a')\n"
    "o.intra_op_num_threads, o.enable_mem_pattern, o.logid, o.has_providers()",
    """
    o = options(
        intra_op_num_threads=-1, inter_op_num_threads=2, enable_cpu_mem_arena=False,
        execution_mode=ort.ExecutionMode.ORT_PARALLEL, enable_mem_reuse=False, logid="mine",
        use_deterministic_compute=True, execution_order=ort.ExecutionOrder.PRIORITY_BASED,
        log_severity_level=3, enable_mem_pattern=True,
    )
    o.add_free_dimension_override_by_name("batch", 4)
    o.add_session_config_entry("session.intra_op.allow_spinning", "0")
    s = session("batch", o)
    entry = s.get_session_options().get_session_config_entry("session.intra_op.allow_spinning")
    s.get_inputs(), s.run(None, {"x": x}), entry
    """,
    """
    s = session("batch", options(enable_profiling=True, profile_file_prefix="mine"))
    s.run(None, {"x": x})
    name = Path(s.end_profiling())
    events = {event["name"] for event in json.loads(name.read_text())}
    name.name[:5], "model_run" in events, s.get_profiling_start_time_ns() > 0
    """,
    """
    o = options(logid="first")
    s = session("add", o)
    o.logid = "second"
    at_load = s.get_session_options().logid
    s.set_providers([CPU])
    at_load, s.get_session_options().logid
    """,
    "s = session('add'); s.end_profiling(), s.get_profiling_start_time_ns()",
    "o = run_options(terminate=True, logid='mine'); o.terminate = False\n"
    "session('batch').run(None, {'x': x}, o)",
    """
    o = run_options()
    o.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session("batch").run(None, {"x": x}, o), run_async("batch", None, {"x": x}, o)
    """,
    # OrtValue
    "v = value(x); v, v.data_ptr() == x.ctypes.data, np.shares_memory(v.numpy(), x), np.asarray(v)",
    "value(x.T), value(np.array(True)), value(x[:0], 'cpu', 0), value(x).is_sparse_tensor()",
    "v = ort.OrtValue.ortvalue_from_shape_and_type([4, 3], np.float32); v.update_inplace(x); v",
    "v = ort.OrtValue.ortvalue_from_shape_and_type([1], 7); v.update_inplace(np.array([3])); v",
    "v = value(x); v.update_inplace(value(-x)); x",
    "v = ort.OrtValue.from_dlpack(x); v, v.__dlpack_device__(), np.from_dlpack(value(x)).tolist()",
    """
    v = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.array([0x3FC0], np.uint16), 16)
    s = session("(bfloat16[n] x) => (float[n] y) { y = Cast<to = 1>(x) }")
    v.data_type(), v.element_type(), s.run_with_ort_values(None, {"x": v})
    """,
    "x.flags.writeable = False; real.OrtValue.from_dlpack(value(x).__dlpack__()).numpy().tolist()",
    """
    s = session("(float[n] x) => (bfloat16[n] y) { y = Cast<to = 16>(x) }")
    made = s.run_with_ort_values(None, {"x": value(floats(1.5))})[0].__dlpack__()
    v = real.OrtValue.from_dlpack(made)
    v.data_type(), v.shape(), ctypes.string_at(v.data_ptr(), 2), ort.OrtValue.from_dlpack(v).shape()
    """,
    """
    v = ort.OrtValue(real.capi._pybind_state.OrtValue.from_dlpack(x.__dlpack__()))
    v.update_inplace(value(-x))
    v, isinstance(v, ort.OrtValue), run("batch", x=v)
    """,
    """
    adapter = ort.AdapterFormat()
    adapter.set_parameters({"w": value(x)})
    adapter.export_adapter("a.onnx_adapter")
    Path("a.onnx_adapter").read_bytes(), value(x)._get_c_value().data_ptr() == x.ctypes.data
    """,
    "session('classifier').run_with_ort_values(None, {'x': value(x.reshape(3, 4))})",
    """
    made = session("(float[n] x) => (seq(float[?]) y) { y = SequenceConstruct(x, x) }")
    (y,) = made.run_with_ort_values(["y"], {"x": value(x[0])})
    y, session("sequence").run(None, {"x": y, "last": x[1]})
    """,
    # I/O binding
    BOUND + "b.bind_cpu_input('x', x); b.bind_output('y'); s.run_with_iobinding(b)\n"
    "b.get_outputs(), b.copy_outputs_to_cpu(), isinstance(b, ort.IOBinding)",
    BOUND + "b.bind_cpu_input('x', x); b.bind_output('y'); s.run_with_iobinding(b)\n"
    "kept, copies = b.get_outputs(), b.copy_outputs_to_cpu(); x *= 2; s.run_with_iobinding(b)\n"
    "kept, copies",
    BOUND
    + "y = np.zeros_like(x); b.bind_input('x', 'cpu', 0, np.float32, x.shape, x.ctypes.data)\n"
    "b.bind_output('y', 'cpu', 0, 1, y.shape, y.ctypes.data); b.synchronize_inputs()\n"
    "s.run_with_iobinding(b, run_options()), b.synchronize_outputs(), y",
    BOUND + "v = value(x); b.bind_ortvalue_input('x', v); b.bind_ortvalue_output('y', v)\n"
    "s.run_with_iobinding(b), x",
    BOUND + "b.bind_output('y'); before = b.get_outputs()[0].has_value()\n"
    "b.clear_binding_outputs(); b.clear_binding_inputs(); before, b.get_outputs()",
    BOUND + "y = s.create_ortvalue_from_shape_and_type(x.shape, np.float32, 'cpu')\n"
    "b.bind_cpu_input('x', x); b.bind_ortvalue_output('y', y); s.run_with_iobinding(b)\n"
    "(lower,) = b._iobinding.get_outputs(); y, lower.numpy(), ort.OrtValue(lower)",
    "s = session('twelve'); b = ort.IOBinding(s); b.bind_cpu_input('x', x[:1, :2])\n"
    "b.bind_output('output_5'); b.bind_output('output_1')\n"
    "s.run_with_iobinding(b), b.copy_outputs_to_cpu()",
]

REFUSALS = [
    "session('nothing')",
    "session('missing_op')",
    "session('(float[1] x) => (float[1] y) { y = NoSuchOp(x) }')",
    "session('(float[1] x) => (int64[1] y) { y = Abs(x) }')",
    "session('(bfloat16[1] x) => (bfloat16[1] y) { y = Det(x) }')",
    "session('(uint64[1] x, uint64[1] z) => (uint64[1] y) { y = PRelu(x, z) }')",
    "ort.InferenceSession(b'not a model')",
    "ort.InferenceSession(bytearray(b'a'))",
    "session('add', [CPU])",
    "pickle.dumps(session('add'))",
    "copy.deepcopy(session('add'))",
    "run('batch')",
    "run('batch', z=x)",
    "run('batch', x=x, z=x)",
    "run('batch', x=x[0])",
    "run('batch', x=x.T)",
    "run('batch', x=x.astype(float))",
    "run('batch', x=[1, 2, 3])",
    "run('batch', x=[[1, 2], [3]])",
    "run('identity_int8', x=[300])",
    "run('batch', ['no'], x=x)",
    "run('batch', 'y', x=x)",
    "run('batch', [1], x=x)",
    "run('fails', index=[9], x=[1, 2, 3, 4])",
    "run('(float[n] x, float[m] z) => (float[n] y) { y = Add(x, z) }', x=[1, 2], z=[1, 2, 3])",
    "session('batch').run(None, {'x': x}, 5)",
    "session('batch').run(None, {'x': x}, run_options(terminate=True))",
    "o = run_options(); threading.Timer(0.05, setattr, (o, 'terminate', True)).start()\n"
    "session('slow').run(None, {'steps': FOREVER}, o)",
    "run_async('batch', None, {})",
    "options(graph_optimization_level=1)",
    "options(intra_op_num_threads=2.0)",
    "options(enable_profiling='yes')",
    "options(optimized_model_filepath=Path('a'))",
    "options(no_such_option=1)",
    "options().get_session_config_entry('a')",
    "options().add_session_config_entry('a', 1)",
    "options().register_custom_ops_library('./nothing.so')",
    "run_options().get_run_config_entry('a')",
    "ort.set_default_logger_severity(7)",
    "ort.no_such_name",
    "value(np.array(['a']))",
    "value([1])",
    "value(x, 'cuda')",
    "value(x).update_inplace(x[0])",
    BOUND + "s.run_with_iobinding(b)",
    BOUND + "b.bind_output('y'); s.run_with_iobinding(b)",
    BOUND + "b.bind_cpu_input('no', x)",
    BOUND + "b.bind_cpu_input('x', [[1, 2, 3]])",
    BOUND + "b.bind_output('y', buffer_ptr=x.ctypes.data)",
    BOUND + "y = value(np.zeros((1, 3), 'f4')); b.bind_cpu_input('x', x)\n"
    "b.bind_ortvalue_output('y', y); s.run_with_iobinding(b)",
]

# The drop-in gives these to the real package.
LEFT_TO_IT = [
    """
    o, weight = options(), value(floats(9))
    o.add_initializer("c", weight)
    o.graph_optimization_level = Level.ORT_DISABLE_ALL
    s = session(FOLDABLE, o)
    b = s.io_binding()
    b.bind_ortvalue_input("x", value(floats(1)))
    b.bind_output("y")
    s.run_with_iobinding(b, run_options(logid="a"))
    (y,) = s.run_with_ort_values(None, {"x": value(floats(2))})
    kinds = isinstance(y, ort.OrtValue), isinstance(b, ort.IOBinding)
    s.run(None, {"x": y}), b.get_outputs(), kinds, s.get_inputs(), run("scalar", x=y)
    """,
    "s = session(FOLDABLE); s.get_input_memory_infos()[0].name, s.run(None, {'x': [1]})",
    "s = session('batch', real.SessionOptions()); s.run(None, {'x': x}, real.RunOptions())",
    """
    model = onnx.load_from_string(written("(float[1] x) => (float[1] y) { y = Abs(x) }"))
    model.graph.input.append(onnx.helper.make_sparse_tensor_value_info("s", 1, [2, 2]))
    ort.InferenceSession(model.SerializeToString()).get_inputs()
    """,
    BOUND + "b.bind_cpu_input('x', x); b.bind_output('y'); s.run_with_iobinding(b)\n"
    "feeds = b.get_outputs_as_ortvaluevector(); del b; fetches = type(feeds)()\n"
    "cpu = ort.OrtDevice.make('cpu', 0)._get_c_device()\n"
    "s.run_with_ortvaluevector(run_options(), ['x'], feeds, ['y'], fetches, [cpu])\n"
    "fetches[0].numpy()",
    "o = options(); s = session('batch', o); o.add_free_dimension_override_by_name('batch', 4)\n"
    "s.get_tuning_results(), s.get_inputs()",
    "ort.OrtValue.ortvalue_from_shape_and_type([3], 22).tensor_size_in_bytes()",
    "ort.OrtMemType.DEFAULT, ort.OrtDevice.make('cpu', 0).device_id()",
    "ort.ModelCompiler(options(), written(FOLDABLE)) is None",
]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def on_tenure_alone(monkeypatch):
    monkeypatch.setattr(ours._opening, "open_on_real", lambda *all: pytest.fail(all[-1]))


def check(case, raises):
    expected = outcome(real, case)
    assert (expected[0][0] == "raised") == raises, expected
    assert outcome(ours, case) == expected


@pytest.mark.parametrize("case", ANSWERS)
def test_answers(case, on_tenure_alone):
    check(case, raises=False)


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(case, on_tenure_alone):
    check(case, raises=True)


@pytest.mark.parametrize("case", LEFT_TO_IT)
def test_what_is_left_to_the_real_package(case):
    check(case, raises=False)


@pytest.mark.parametrize("given", [([None],), (["CPUExecutionProvider"], {"device_id": 0})])
def test_providers_that_make_no_sense_are_passed_over(given, on_tenure_alone):
    wanted = real.InferenceSession(path_of("add"), None, *given).get_providers()
    with pytest.warns(UserWarning, match="not among those available"):  # where the real one prints
        assert ours.InferenceSession(path_of("add"), None, *given).get_providers() == wanted


@pytest.mark.parametrize("change", ["replace", "remove", "replace its data"])
@pytest.mark.needs("removal")
def test_a_session_does_not_move_to_another_version_of_its_file(change):
    shutil.copytree(MADE / "external", "model")
    data = Path("model/weights.bin")
    feed = {"x": np.ones(256, "f4")}
    sessions = [ort.InferenceSession("model/model.onnx") for ort in (real, ours)]
    if change == "remove":
        os.remove("model/model.onnx")
    elif change == "replace":
        Path("new").write_bytes(written("(float[n] x) => (float[n] y) { y = Neg(x) }"))
        os.replace("new", "model/model.onnx")
    else:
        Path("new").write_bytes(bytes(data.stat().st_size))
        os.replace("new", data)
    with pytest.raises(ours._errors.Fail, match="replaced or removed"):
        sessions[1].get_tuning_results()
    assert plain(sessions[1].run(None, feed)) == plain(sessions[0].run(None, feed))


def test_every_public_name_is_there():
    for kind in "InferenceSession SessionOptions RunOptions OrtValue IOBinding NodeArg".split():
        theirs = {name for name in dir(getattr(real, kind)) if name[0] != "_"}
        assert theirs - set(dir(getattr(ours, kind))) == set()
    # A new name in a new version of the package needs a look: it may have to act on our sessions.
    public = {name for name in dir(real) if name[0] != "_" and not ismodule(getattr(real, name))}
    forwarded = {name for name in public - vars(ours).keys() if not name.startswith("Ort")}
    assert forwarded == set(
        """AdapterFormat LoraAdapter ModelCompiler ModelPackage ModelPackageComponentContext
        ModelPackageContext ModelPackageOptions ModelPackageWriteMode SessionIOBinding SparseTensor
        copy_tensors create_and_register_allocator create_and_register_allocator_v2 cuda_version
        get_ep_devices has_collective_ops import_capi_exception package_name print_debug_info
        register_execution_provider_library set_global_thread_pool_sizes
        unregister_execution_provider_library version""".split()
    )
    assert [name for name in public if not hasattr(ours, name)] == []
