import asyncio
import pickle
import subprocess

import numpy as np
import psutil
import pytest
import tenure
from support import BATCH, FOREVER, WINDOWS, eventually, made, script


@pytest.fixture
def workers():
    """Gives the children that the test has started. Wine does not tell psutil their names."""
    earlier = set(psutil.Process().children())
    return lambda: list(set(psutil.Process().children()) - earlier)


def test_an_isolated_model_runs_in_a_process_that_ends_with_it(engine, workers):
    if WINDOWS and engine == "tensorflow":
        with pytest.raises(tenure.NoEngineError, match="cannot load in an isolated"):
            made("batch", engine, isolate=True)
        return
    with made("batch", engine, isolate=True) as model:
        assert model.isolated and len(workers()) == 1
        y = model.run(BATCH)["y"]
        assert (asyncio.run(model.run_async(BATCH.tolist()))["y"] == y).all()
        pickled = pickle.dumps(model)
    assert workers() == [] and (y == 2 * BATCH + 1).all()
    if engine == "onnx":
        with pickle.loads(pickled) as again:
            assert again.isolated


def test_shared_arrays_cross_without_a_copy():
    x = tenure.zeros((20000, 3), shared=True)
    x[:] = 2
    with made("batch", isolate=True) as model:
        outputs = model.run(x)
        assert (outputs["y"] == 5).all() and "x" not in outputs.copied
        assert "x" in model.run(np.array(x)).copied


def test_a_crash_is_an_error_and_the_model_goes_on(workers):
    async def main():
        running = asyncio.ensure_future(model.run_async(FOREVER))
        (worker,) = workers()
        start = worker.cpu_times().user
        await asyncio.to_thread(eventually, lambda: worker.cpu_times().user > start + 0.05)
        worker.kill()
        await running

    with made("slow", isolate=True) as model:
        with pytest.raises(tenure.CrashedError):
            asyncio.run(main())
        assert model.run([2])["y"] == 2


def test_a_terminals_ctrl_c_cancels_the_run_and_spares_the_worker():
    code = """
        import signal, threading
        if WINDOWS:  # a process may have inherited deafness to Ctrl-C
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
        def press_ctrl_c():
            os.kill(0, signal.CTRL_C_EVENT if WINDOWS else signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with made("slow", isolate=True) as model:
            try:
                threading.Timer(0.2, press_ctrl_c).start()
                model.run(FOREVER)
            except KeyboardInterrupt:
                print(model.run([2])["y"])
    """
    apart = (
        {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {"start_new_session": True}
    )
    assert script(code, **apart).stdout == "[2.]\n"
