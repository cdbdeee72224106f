import gc
import logging
import queue
import threading

import numpy as np
import pytest
import tenure
import tenure.onnxruntime as ort
from support import BATCH, MIB, eventually, path_of, resident

WIDE = {"x": np.ones(4096, np.float32)}


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_dropping_the_last_reference_frees_the_model_with_no_warning(no_collector, recwarn):
    ort.InferenceSession(path_of("batch")).run(None, {"x": BATCH})
    before = resident()
    session = ort.InferenceSession(path_of("big").read_bytes())
    feed = {"x": np.ones(session.get_inputs()[0].shape, np.float32)}
    kept = session.run(None, feed), session.get_inputs(), session.get_modelmeta()
    binding = session.io_binding()
    with pytest.raises(ValueError):
        session.run(None, {})
    held = resident() - before
    assert held > 32 * MIB and len(tenure.models()) == 1
    del session, binding
    assert tenure.models() == [] and kept[0][0].size and not recwarn
    eventually(lambda: resident() - before < held / 50)


def test_a_run_in_flight_keeps_its_session_and_its_inputs():
    calls, x = queue.Queue(), BATCH.copy()
    session = ort.InferenceSession(path_of("batch"))
    session.run_async(None, {"x": x}, lambda *all: calls.put((*all, threading.get_ident())), 7)
    del session
    x[:] = 0
    (y,), data, error, thread = calls.get(timeout=60)
    assert (y == 2 * BATCH + 1).all() and (data, error) == (7, "")
    assert thread != threading.get_ident()
    eventually(lambda: not tenure.models())


@pytest.mark.parametrize("way", ["run", "run_async", "run_with_iobinding"])
def test_the_run_option_that_shrinks_the_arena_trims(way):
    session, options = ort.InferenceSession(path_of("scratch")), ort.RunOptions()
    session.run(None, WIDE, options)
    held = resident()
    scratch = session.tenure_model.memory.scratch.peak
    assert scratch > 8 * MIB
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    if way == "run":
        session.run(None, WIDE, options)
    elif way == "run_async":
        done = threading.Event()
        session.run_async(None, WIDE, lambda *_: done.set(), None, options)
        assert done.wait(60)
    else:
        binding = session.io_binding()
        binding.bind_cpu_input("x", WIDE["x"])
        binding.bind_output("y")
        session.run_with_iobinding(binding, options)
    assert held - resident() > 0.8 * scratch
    session.tenure_model.dispose()


def test_a_session_gives_its_tenure_model():
    options = ort.SessionOptions()
    options.intra_op_num_threads = 3
    session = ort.InferenceSession(path_of("batch"), options)
    model = session.tenure_model
    model.suspend()
    assert (model.threads, model.state) == (3, "suspended")
    assert (session.run(None, {"x": BATCH})[0] == 2 * BATCH + 1).all()
    model.dispose()
    with pytest.raises(Exception, match="FAIL : Model was disposed") as raised:
        session.run(None, {"x": BATCH})
    assert isinstance(raised.value.__cause__, tenure.DisposedError)


def test_a_session_that_goes_to_the_real_package_says_why(caplog):
    session = ort.InferenceSession(path_of("batch"))
    with caplog.at_level(logging.INFO, "tenure"):
        session.get_tuning_results()
    assert "get_tuning_results" in caplog.text
    assert session.tenure_model is None and tenure.models() == []
