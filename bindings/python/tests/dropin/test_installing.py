"""`import onnxruntime`, in processes of their own."""

import os
import pickle
import shutil
import sys
import textwrap
from inspect import ismodule
from pathlib import Path

import onnxruntime as real
import pytest
import tenure
from support import LACKS, command, complaints, path_of, script

INSTALL = "import tenure.onnxruntime; tenure.onnxruntime.install()\n"
SITE = Path(real.__file__).parents[1]


def public_names(module):
    return {key for key, value in vars(module).items() if key[0] != "_" and not ismodule(value)}


def installed(code, before="", **variables):
    source = textwrap.dedent(before) + "\n" + INSTALL + textwrap.dedent(code)
    return script(source, "-W", "error", env={**os.environ, **variables})


# What libraries do, none of which needs the real package's Python.
AS_LIBRARIES_DO = f"""
    import importlib.metadata, importlib.util, pickle
    assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
    assert importlib.metadata.version("onnxruntime") == {real.__version__!r}
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, NoSuchFile
    import onnxruntime as ort, onnxruntime.capi._pybind_state as C
    from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession, Session
    from onnxruntime import ExecutionMode, OrtValue, SessionOptions, get_available_providers
    from onnxruntime import disable_telemetry_events, preload_dlls, set_default_logger_severity
    assert importlib.util.find_spec("onnxruntime") is ort.__spec__ and ort.__file__
    assert ort.__version__ == {real.__version__!r} and C.Fail is Fail
    assert get_available_providers() == {real.get_available_providers()}
    assert C.get_device() == "CPU" and not hasattr(ort, "__wrapped__")
    disable_telemetry_events(), set_default_logger_severity(3), preload_dlls()
    session = ort.InferenceSession(path_of("batch"), None, get_available_providers())
    assert isinstance(session, Session) and tenure.models() == [session.tenure_model]
    assert (session.run(None, dict(x=BATCH))[0] == 2 * BATCH + 1).all()
    try:
        session.run(None, dict(x=BATCH.T))
    except ort.capi.onnxruntime_pybind11_state.InvalidArgument as error:
        assert type(pickle.loads(pickle.dumps(error))) is InvalidArgument
        print(error)
    assert pickle.loads({pickle.dumps(real.ExecutionMode.ORT_PARALLEL)}) == ExecutionMode(1)
    assert not real_is_loaded()
"""


def test_libraries_get_the_drop_in_and_the_real_packages_engine():
    done = installed(AS_LIBRARIES_DO, "del os.environ['TENURE_ONNXRUNTIME']")
    assert done.stdout.startswith("[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : ")
    assert complaints(done) == []


@pytest.mark.needs("time")
def test_without_the_real_package():
    code = """
    from onnxruntime import *
    assert RunOptions
    options = SessionOptions()
    options.add_initializer("one", OrtValue.ortvalue_from_numpy(floats(1)))
    try:
        InferenceSession(path_of("batch"), options)
    except ImportError as error:
        print(error)
    assert not hasattr(ort, "SparseTensor") and not importlib.util.find_spec("onnxruntime.tools")
    """
    path = f"{Path(tenure.__file__).parents[1]}{os.pathsep}{SITE}"  # for NumPy alone
    source = f"sys.path.remove({str(SITE)!r})\n" + INSTALL + textwrap.dedent(AS_LIBRARIES_DO + code)
    printed = script(source, "-S", env={**os.environ, "PYTHONPATH": path}).stdout
    assert "add_initializer to the onnxruntime package, which is not installed" in printed


@pytest.mark.needs("time")
def test_with_a_real_package_that_cannot_be_imported(tmp_path):
    (tmp_path / "onnxruntime").mkdir()
    (tmp_path / "onnxruntime/__init__.py").write_text("raise ImportError('libcudart is missing')")
    code = f"""
    import sys; sys.path.insert(0, {str(tmp_path)!r})
    {INSTALL}
    import onnxruntime as ort
    assert ort.InferenceSession(path_of("batch")).tenure_model
    ort.InferenceSession(path_of("batch"), providers=["CUDAExecutionProvider"])
    """
    said = complaints(script(code, status=1))
    assert "RuntimeWarning" in said[0] and "libcudart is missing" in said[0]
    assert said[-1].startswith("ImportError") and "libcudart is missing" in said[-1]


@pytest.mark.needs("time")
def test_the_real_packages_tools_and_errors_work(tmp_path):
    installed(f"""
    import onnx, onnxruntime as ort
    from onnxruntime import datasets
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    from onnxruntime.quantization import CalibrationDataReader, quantize_static
    assert ort.InferenceSession(datasets.get_example("sigmoid.onnx")).tenure_model
    class Samples(CalibrationDataReader):
        left = [dict(x=BATCH)]
        def get_next(self):
            return self.left.pop() if self.left else None
    os.chdir({str(tmp_path)!r})
    onnx.save(onnx.load(path_of("batch")), "model.onnx")
    quantize_static("model.onnx", "small.onnx", Samples(), op_types_to_quantize=["Add"])
    assert "QuantizeLinear" in [node.op_type for node in onnx.load("small.onnx").graph.node]
    session = ort.InferenceSession("small.onnx")
    assert np.allclose(session.run(None, dict(x=BATCH))[0], 2 * BATCH + 1, atol=0.2)

    assert not real_is_loaded()
    from onnxruntime.capi._pybind_state import quantize_matmul_4bits
    assert real_is_loaded()
    from onnxruntime import *
    assert {public_names(real)} <= globals().keys()
    from onnxruntime.capi._pybind_state import *
    assert OrtValueVector
    ort.set_seed(1)
    session = ort.InferenceSession(path_of("batch"))
    assert session.tenure_model is None and sys.modules["onnxruntime"] is ort
    try:
        session.run(None, dict(x=BATCH.T))
        sys.exit("It ran")
    except InvalidArgument:
        pass
    """)


# A stand-in for a GPU build: it lists a GPU provider and records what it is asked. It runs nothing.
STAND_IN = """
from onnxruntime.capi import GPU
def get_available_providers(): return [GPU, "CPUExecutionProvider"]
def get_device(): return "GPU"
DEFAULTS_FROM = 0
class SessionOptions: pass
class RunOptions: pass
class ExecutionMode(int): pass
class OrtValue:
    def __init__(self, device): self.device = device
    def ortvalue_from_numpy(array, device="cpu", number=0): return OrtValue(device)
class InferenceSession:
    def __init__(self, model, options, providers, provider_options):
        assert type(options) is SessionOptions
        self.asked = model, vars(options), providers, provider_options
    def get_providers(self): return get_available_providers()[DEFAULTS_FROM:]
    def run(self, names, feed, options): return [feed["x"].device, options]
"""


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.needs("time")
def test_a_gpu_user_stays_on_the_gpu_of_a_stand_in_package(tmp_path, imported):
    (tmp_path / "onnxruntime/capi").mkdir(parents=True)
    (tmp_path / "onnxruntime/__init__.py").write_text(STAND_IN)
    (tmp_path / "onnxruntime/capi/__init__.py").write_text("GPU = 'CUDAExecutionProvider'")
    code = f"""
    import sys; sys.path.insert(0, {str(tmp_path)!r})
    {"import onnxruntime" if imported else ""}
    {INSTALL}
    import onnxruntime as ort
    GPU, CPU = ort.get_available_providers()
    assert (GPU, ort.get_device()) == ("CUDAExecutionProvider", "GPU")
    path, options = str(path_of("batch")), ort.SessionOptions()
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    for providers in None, [], [GPU], [CPU, GPU], [(GPU, dict(device_id=1))], ["Other"]:
        session = ort.InferenceSession(path, options, providers)
        assert session.asked == (path, dict(execution_mode=1), providers, None)
        assert session.get_providers()[0] == GPU and tenure.models() == []
    for device in "cpu", "cuda":
        value, mine = ort.OrtValue.ortvalue_from_numpy(BATCH, device), ort.RunOptions()
        seen, theirs = session.run(None, dict(x=value), mine)
        mine.terminate = True
        assert seen == device and theirs.terminate and isinstance(value, ort.OrtValue)
    session = ort.InferenceSession(Path(path).read_bytes(), providers=[CPU])
    assert session.tenure_model
    session.set_providers([GPU], [dict(device_id=1)])
    assert session.asked == (Path(path).read_bytes(), dict(), [GPU], [dict(device_id=1)])
    assert tenure.models() == []
    sys.modules["_real_onnxruntime"].DEFAULTS_FROM = 1  # it lists a GPU, but does not choose it
    assert ort.InferenceSession(path).tenure_model
    """
    assert ("was imported before" in script(code).stderr) == imported


@pytest.mark.needs("time")
def test_a_gpu_plug_in_beside_a_cpu_engine_has_the_stand_in_package_asked(tmp_path):
    capi = tmp_path / "onnxruntime/capi"
    capi.mkdir(parents=True)
    (tmp_path / "onnxruntime/__init__.py").write_text(STAND_IN)
    (capi / "__init__.py").write_text("GPU = 'CUDAExecutionProvider'")
    (capi / "libonnxruntime_providers_cuda.so").touch()
    shutil.copy(tenure.start_engine("onnx").library, capi)
    code = "import onnxruntime; print(onnxruntime.get_available_providers()[0])"
    done = installed(code, f"sys.path.insert(0, {str(tmp_path)!r})", TENURE_ONNXRUNTIME=str(capi))
    assert done.stdout == "CUDAExecutionProvider\n"


PROGRAM = """
import multiprocessing, sys
from onnxruntime import GraphOptimizationLevel, InferenceSession

class Picklable(InferenceSession):
    def __getstate__(self):
        return self._model_path
    def __setstate__(self, path):
        self.__init__(path)

def work(session, level):
    return float(session.run(None, {"x": [1]})[0][0]), session.tenure_model.engine, level

if __name__ == "__main__":
    session = Picklable(sys.argv[1])
    for method in sys.argv[2:]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.apply(work, (session, GraphOptimizationLevel.ORT_ENABLE_ALL)))
"""
ANSWER = "2.0 onnx GraphOptimizationLevel.ORT_ENABLE_ALL\n"


def launch(*arguments, **options):
    return command(sys.executable, "-m", "tenure.onnxruntime", *arguments, **options)


def test_the_command_runs_a_script_and_its_children(tmp_path):
    (tmp_path / "program.py").write_text("import beside\n" + PROGRAM)
    (tmp_path / "beside.py").touch()
    methods = [each for each in ("fork", "spawn", "forkserver") if each not in LACKS]
    done = launch(tmp_path / "program.py", path_of("scalar"), *methods)
    assert done.stdout == len(methods) * ANSWER


@pytest.mark.needs("time")
def test_the_command_runs_a_module_or_code(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    assert launch("-m", "program", path_of("scalar"), "spawn", cwd=tmp_path).stdout == ANSWER
    code = "import sys, program; print(program.InferenceSession.__module__, sys.argv); sys.exit(3)"
    printed = launch("-c", code, "-x", cwd=tmp_path, status=3).stdout
    assert printed.startswith("tenure.") and printed.endswith(" ['-c', '-x']\n")
    assert "usage" in launch(status=1).stderr
    assert "no script" in launch("nothing.py", status=1).stderr
    assert "no module" in launch("-m", "nothing", status=1).stderr


@pytest.mark.parametrize("how", [["app/__main__.py"], ["-m", "app"]])
@pytest.mark.needs("time")
def test_the_command_starts_a_program_as_python_does(tmp_path, how):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__main__.py").write_text("""if True:
        import atexit, pickle, sys
        def late(): print(pickle.dumps(late))
        atexit.register(late)
        print(__name__, __file__, __package__, sys.argv, sys.path[0], sorted(globals()))
        print(type(__loader__), __loader__.name, __builtins__, __cached__)
    """)
    wanted = command(sys.executable, *how, "-x", cwd=tmp_path)
    done = launch(*how, "-x", cwd=tmp_path)
    assert (done.stdout, done.stderr) == (wanted.stdout, "")


@pytest.mark.needs("time")
def test_a_spawned_child_that_uses_tenure_itself_finds_the_engine_and_the_real_package():
    installed(f"""
    import multiprocessing
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        site = pool.apply(tenure._engines.package_site, ["onnxruntime"])
        assert pool.apply(tenure.onnxruntime.get_all_providers) == {real.get_all_providers()}
    assert os.path.samefile(site, {str(SITE)!r})
    """)


@pytest.mark.needs("time")
def test_the_log_is_quiet_until_it_is_asked_for():
    code = """
    import onnxruntime as ort
    options, seen = ort.SessionOptions(), []
    ort.InferenceSession(path_of("override"))
    options.log_severity_level, options.logid = 1, "mine"
    ort.InferenceSession(path_of("batch"), options)
    tenure.listen(print, "resumed").close()  # delivers what is waiting
    ort.set_default_logger_callback(lambda *all: seen.append(all), 2)
    ort.InferenceSession(path_of("override"))
    eventually(lambda: any(level == 2 and "gain" in text for level, *_, text in seen))
    """
    said = "\n".join(complaints(installed(code)))
    assert said.startswith("[I:onnxruntime] [mine] ") and "gain" not in said


OPEN = "import onnxruntime as ort\nsession = ort.InferenceSession(path_of('scratch'))\n"
RUN = "assert session.run(None, dict(x=np.ones(4096, 'f4')))[0].shape == (4096,)\n"


@pytest.mark.parametrize(
    ("variable", "value", "check"),
    [
        ("TENURE_ISOLATE", "1", RUN + "assert session.tenure_model.isolated"),
        (
            "TENURE_IDLE",
            "0.05",
            RUN + "eventually(lambda: session.tenure_model.state == 'suspended')\n" + RUN,
        ),
        (
            "TENURE_IDLE_TRIM",
            "0.05",
            "before = resident()\n" + RUN + "assert resident_peak() > before + 12 * MIB\n"
            "eventually(lambda: resident() < before + 4 * MIB, seconds=9)  # the default is 10",
        ),
        (
            "TENURE_BUDGET",
            "8M",
            f"try:\n    {RUN}    sys.exit('It ran')\n"
            "except ort.capi.onnxruntime_pybind11_state.Fail as error:\n"
            "    assert isinstance(error.__cause__, tenure.OverBudgetError)",
        ),
    ],
)
@pytest.mark.needs("time")
def test_settings_from_the_environment(variable, value, check):
    installed(OPEN + check, **{variable: value})


@pytest.mark.needs("time")
def test_the_cache_from_the_environment_serves_a_librarys_options(tmp_path):
    command(sys.executable, "-m", "tenure", "prepare", path_of("big"), "--cache", tmp_path)
    code = """
    import onnxruntime as ort
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    print(ort.InferenceSession(path_of("big"), options).tenure_model.prepared)
    """
    assert installed(code, TENURE_CACHE=str(tmp_path)).stdout == "True\n"
    assert installed(code, TENURE_CACHE="0").stdout == "False\n"
