import gc
import logging
import pickle
import shutil
import sys
import warnings

import numpy as np
import pytest
import tenure
from support import (
    BATCH,
    LONG,
    MIB,
    REAL,
    WINDOWS,
    eventually,
    made,
    path_of,
    resident,
    script,
    stays_flat,
    this_process,
    threads_and_files,
)

ROW = np.arange(512, dtype=np.float32)[None]


def test_every_call_after_dispose_is_the_same_error(engine):
    with made("batch", engine) as model:
        assert model.inputs and not model.disposed
        part = model.run(BATCH)["y"][1:, ::2]
    model.dispose()
    assert model.disposed and model.state == "disposed"
    assert (part == (2 * BATCH + 1)[1:, ::2]).all()
    calls = [model.trim, model.suspend, model.resume, model.reset, model.to_json]
    calls += [lambda: model.run(BATCH), lambda: model.run([1, 2, 3]), lambda: pickle.dumps(model)]
    for call in [*calls, lambda: model.inputs, lambda: model.memory, lambda: model.metadata]:
        with pytest.raises(tenure.DisposedError, match="^Model was disposed!$"):
            call()


@pytest.mark.needs("time")
def test_a_kept_output_holds_only_its_own_bytes():
    code = """
        x = np.random.default_rng(0).random((1, 3, 960, 960), np.float32)
        with tenure.load(REAL / "tiny.onnx", threads=1) as model:
            model.run([np.ones((3, 4, 5), np.float32)] * 2)
        def cycle():
            with tenure.load(REAL / "ocr_det.onnx", threads=1) as model:
                return model.run(x)[0]
        before = resident()
        kept = cycle()
        print(resident() - before - kept.nbytes, kept.nbytes)
    """
    excess, size = map(int, script(code).stdout.split())
    # Windows counts the engine's code too.
    assert size == 960 * 960 * 4 and excess < (16 if WINDOWS else 1) * MIB


@pytest.mark.parametrize(
    ("file", "engine", "small", "shape", "least"),
    [
        ("ocr_det.onnx", "onnx", (1, 3, 64, 64), (1, 3, 1664, 1664), 0.99),
        ("pose_landmark_heavy.tflite", "tflite", (1, 256, 256, 3), (1, 256, 256, 3), 0.9),
    ],
    ids=["onnx", "tflite"],
)
def test_the_share_of_a_real_model_that_dispose_gives_back(file, engine, small, shape, least):
    code = f"""
        def cycle(x):
            with tenure.load(REAL / {file!r}, engine={engine!r}, threads=1) as model:
                model.run(x)
                return resident()
        cycle(np.ones({small}, np.float32))  # an engine keeps its tables, and its pages of code
        x = np.ones({shape}, np.float32)
        before, held = resident(), cycle(x)
        print(held - before, held - resident())
    """
    taken, back = map(int, script(code).stdout.split())
    print(f"{file}: {back / taken:.2%} of {taken / MIB:.0f} MiB")
    assert taken > 32 * MIB and back > least * taken


def test_a_view_outlives_its_output_and_holds_nothing_of_the_model(engine):
    with made("big", engine) as model:
        y = model.run(ROW)["y"]
        views = y[0, 32:35], memoryview(y)[0:1], np.from_dlpack(y)
        held = resident()
    del y
    gc.collect()
    assert held - resident() > 48 * MIB and tenure.memory().total.now < MIB
    spoilers = [tenure.zeros((1, 512)) for _ in range(100)]  # would reuse its memory, if freed
    assert views[0].tolist() == [0, 1, 2] and views[1][0, 34] == views[2][0, 34] == 2
    assert not any(spoiler.any() for spoiler in spoilers)


def test_dispose_gives_everything_back_every_time(engine):
    def cycle():
        with made("big", engine) as model:
            assert model.run(ROW)["y"][0, 33] == 1
            held = resident()
            assert sys.getsizeof(model) > 32 * MIB
        assert held - resident() > 48 * MIB
        return resident(), threads_and_files()

    (memory, counts), *_, last = (cycle() for _ in range(10 if LONG else 3))
    assert last[0] - memory < 4 * MIB
    eventually(lambda: all(np.less_equal(threads_and_files(), counts)))


def test_runs_from_lists_leave_memory_flat(engine):
    rows = BATCH.tolist()
    with made("batch", engine) as model:
        assert stays_flat(lambda: model.run({"x": rows}), 1_000_000 if LONG else 30_000)


@pytest.mark.needs("time")
def test_runs_of_strings_sequences_and_maps_leave_memory_flat():
    with made("exclaim") as exclaim, made("sequence") as sequence, made("classifier") as classifier:

        def run():
            exclaim.run(["x" * 200])
            sequence.run({"x": [[1.0] * 50], "last": [2]})
            classifier.run([[1, 2, 3, 4]])

        assert stays_flat(run, 100_000 if LONG else 4000)


@pytest.mark.needs("time")
def test_failures_at_each_stage_leave_memory_flat(engine):
    x, index = np.ones(8, np.float32)[::2], np.array([-100], np.int32)
    attempts = [
        ({"x": x, "index": [0.5]}, {}),
        ({"x": x, "index": x}, {}),
        ({"x": x, "index": index}, {"into": {"y": [0]}}),
        ({"x": x, "index": index}, {"settings": {"onnx.log_level": 4}}),
    ]
    with made("fails", engine) as model:

        def fail():
            for inputs, options in attempts:
                try:
                    model.run(inputs, **options)
                except tenure.Error:
                    continue
                pytest.fail("it should have failed")

        references = sys.getrefcount(x), sys.getrefcount(index)
        assert stays_flat(fail, 100_000 if LONG else 4000)
        assert (sys.getrefcount(x), sys.getrefcount(index)) == references
        assert model.run({"x": x, "index": [1]})["y"] == 1


def test_a_forgotten_model_is_freed_with_a_warning():
    model = made("big")
    model.run(ROW)
    held = resident()
    with pytest.warns(ResourceWarning, match="big.onnx"):
        del model
    assert tenure.models() == []
    eventually(lambda: held - resident() > 48 * MIB)


@pytest.mark.needs("time")
def test_models_lost_in_cycles_stay_bounded():
    gc.collect()
    thresholds, before, most = gc.get_threshold(), resident(), 0
    gc.set_threshold(10**9)  # as if every cycle had reached the oldest generation
    try:
        with warnings.catch_warnings(action="ignore"):
            for _ in range(9):
                cycle = [made("big")]
                cycle.append(cycle)
                most = max(most, resident() - before)
            del cycle
            gc.collect()
    finally:
        gc.set_threshold(*thresholds)
    assert most < 420 * MIB


@pytest.mark.parametrize("engine", ["onnx", "tflite", "litert"])  # the other takes minutes
@pytest.mark.needs("time")
def test_thousands_of_dropped_models_leave_memory_flat(engine):
    with warnings.catch_warnings(action="ignore"):
        assert stays_flat(lambda: made("add", engine), 10_000 if LONG else 1000, 8 * MIB)


def test_collecting_at_every_allocation_changes_nothing(engine):
    gc.freeze()
    thresholds = gc.get_threshold()
    gc.set_threshold(1, 1, 1)
    try:
        with made("classifier") as model:
            outputs = model.run([[5.1, 3.5, 1.4, 0.2]])
        with made("identity_string", engine) as model:
            texts = model.run(["a", "é" * 40])["y"]
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
    assert outputs["output_probability"][0][0] > 0.9 and texts.tolist() == ["a", "é" * 40]


@pytest.mark.parametrize("by", ["trim", "small runs"])
def test_scratch_goes_back_without_a_reload(engine, by):
    with made("scratch", engine) as model:
        model.run([0])
        before = resident()
        assert model.run(np.zeros(16384, np.float32))["y"][-1] == 1023
        if by == "trim":
            model.trim()
        else:
            assert all(model.run([2])["y"] == 1025 for _ in range(4))
        assert resident() - before < 8 * MIB
        assert model.state == "ready" and model.run([1])["y"] == 1024


def test_suspending_and_its_events(engine):
    events = []
    with made("big", engine) as model, tenure.listen(events.append, ["suspended", "resumed"]):
        model.run(ROW)
        held, memory = resident(), model.memory
        assert memory.total.now > 32 * MIB and memory.limit is None and memory.resident is None
        model.suspend()
        assert held - resident() > 48 * MIB and model.state == "suspended"
        assert model.run(ROW)["y"][0, 33] == 1
    assert [(event.kind, event.model, event.message) for event in events] == [
        ("suspended", model, "request"),
        ("resumed", model, "run"),
    ]
    assert events[0].bytes > 32 * MIB


def test_holding_one_model_and_all():
    with made("scalar") as first, made("scalar", "tflite") as second:
        assert tenure.models() == [first, second]
        first.suspend(hold=True)
        with pytest.raises(tenure.SuspendedError):
            first.run(1)
        first.resume(lazy=True)
        assert (first.state, second.state) == ("suspended", "ready")
        tenure.suspend_all(hold=True)
        assert (first.state, second.state) == ("held", "held")
        tenure.resume_all()
        tenure.trim_all()
        assert (first.state, second.state, first.run(1)["y"]) == ("ready", "ready", 2)


def test_a_replaced_file_is_not_resumed(tmp_path):
    shutil.copy(path_of("scalar"), tmp_path / "model")
    with tenure.load(tmp_path / "model") as model:
        model.suspend()
        shutil.copy(path_of("batch"), tmp_path / "model")
        if WINDOWS:  # where the model has a copy of its own
            assert model.run(1)["y"] == 2
        else:
            with pytest.raises(tenure.ModelChangedError):
                model.run(1)


def test_the_budget_sheds_and_then_refuses():
    before = resident()
    tenure.set_budget(220 * MIB)  # a load needs room for the file too
    assert tenure.memory().limit == 220 * MIB
    with made("big", pinned=True) as pinned, made("big") as first, made("big") as second:
        assert [model.state for model in (pinned, first, second)] == ["ready", "suspended", "ready"]
        assert resident() - before < 220 * MIB
        private = min(resident(), this_process().memory_info().vms)  # on Windows, what is committed
        assert tenure.memory().resident.now == pytest.approx(private, abs=8 * MIB)
        tenure.set_budget(100 * MIB)
        with pytest.raises(tenure.OverBudgetError):
            first.run(ROW)
    tenure.set_budget(share=0.5)
    assert tenure.memory().limit > 100 * MIB
    with pytest.raises(tenure.InvalidArgumentError):
        tenure.set_budget(-1)


def test_a_cap_fails_only_the_run_that_passes_it():
    with made("scratch", memory_cap=16 * MIB) as model:
        assert model.memory.limit == 16 * MIB
        with pytest.raises(tenure.OverBudgetError):
            model.run(np.zeros(16384, np.float32))
        assert model.run([1])["y"] == 1024


def test_an_idle_model_suspends_itself():
    with made("scalar", idle_timeout=0.02) as model:
        eventually(lambda: model.state == "suspended")
        assert model.run(1)["y"] == 2


@pytest.mark.needs("glibc")
def test_heap_trim_can_be_turned_off():
    def left(enabled):
        tenure.set_heap_trim(enabled)
        blocks = [bytearray(4096) for _ in range(16384)]
        fence = blocks[::256]  # so that free() alone can give nothing back
        del blocks
        tenure.load(REAL / "pose_landmark_lite.tflite", engine="tflite").dispose()
        return resident(), fence

    assert left(False)[0] - left(True)[0] > 32 * MIB


def test_logs_reach_a_listener_which_may_dispose():
    events = []
    with tenure.listen(events.append, "log"):
        made("scalar", settings={"onnx.log_level": 1}).dispose()
    assert events and logging.INFO in {event.level for event in events}
    count = len(events)
    with made("scalar", settings={"onnx.log_level": 1}) as model:
        with tenure.listen(lambda event: event.model.dispose(), "suspended"):
            model.suspend()
            eventually(lambda: model.disposed)
    assert len(events) == count
    with pytest.raises(tenure.InvalidArgumentError, match="trimmed"):
        tenure.listen(print, "everything")
