import copy
import multiprocessing
import os
import pickle
import shutil

import pytest
import tenure
from support import BATCH, START, complaints, made, path_of, script


def task(model, n):
    return os.getpid(), model._id, len(tenure.models()), model.run(BATCH + n)["y"]


def run_task(model, x):
    return model.run(x)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_each_process_loads_a_model_once(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        with tenure.load(path_of("batch").read_bytes(), threads=1) as model:
            results = pool.starmap(task, [(model, n) for n in range(40)], chunksize=1)
            ids = pool.starmap(task, [(model, 0)] * 40, chunksize=1)
    assert all((y == 2 * (BATCH + n) + 1).all() for n, (*_, y) in enumerate(results))
    assert {live for _, _, live, _ in ids} == {1}
    assert len({each[:2] for each in ids}) == len({each[0] for each in ids})


@pytest.mark.needs("time")
def test_a_pool_reports_a_changed_file_instead_of_hanging(tmp_path):
    shutil.copy(path_of("batch"), tmp_path / "model")
    with (
        multiprocessing.get_context(START).Pool(1) as pool,
        tenure.load(tmp_path / "model") as model,
    ):
        shutil.copy(path_of("scalar"), tmp_path / "model")
        with pytest.raises(tenure.ModelChangedError):
            pool.apply(run_task, (model, BATCH))


def test_a_pickle_is_the_model_while_it_lives_and_a_recipe_after(engine):
    with made("batch", engine, name="mine") as model:
        pickled = pickle.dumps(model)
        assert pickle.loads(pickled) is model is copy.deepcopy(model)
    assert len(pickled) < 1024
    with pickle.loads(pickled) as again:
        assert tenure.models() == [] and pickle.dumps(again) == pickled
        assert (again.run(BATCH)["y"] == 2 * BATCH + 1).all()
        assert (again.name, again.engine, again.threads) == ("mine", engine, 1)
        assert pickle.loads(pickled) is again
    with pickle.loads(pickled) as unused:
        pass
    with pytest.raises(tenure.DisposedError):
        unused.run(BATCH)


@pytest.mark.needs("fork")
def test_a_forked_child_runs_disposes_or_just_exits():
    done = script("""
        import asyncio, pickle
        models = [made("batch", engine, threads=2) for engine in ENGINES]
        counter = made("counter", "tflite")
        counter.run([5])
        events = []
        listener = tenure.listen(events.append, "resumed")
        for model in models:
            asyncio.run(model.run_async(BATCH))

        def run():
            for model in models:
                assert (asyncio.run(model.run_async(BATCH))["y"] == 2 * BATCH + 1).all()
            eventually(lambda: len(events) == 4)
            try:
                counter.run([1])
            except tenure.ForkedError:
                print("forked", flush=True)
            assert pickle.loads(pickle.dumps(counter)).run([1])["total"] == 1

        for action in (run, lambda: [model.dispose() for model in models], lambda: None):
            if (child := os.fork()) == 0:
                action()
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        assert all((model.run(BATCH)["y"] == 2 * BATCH + 1).all() for model in models)
        assert counter.run([1])["total"] == 6 and not events
    """)
    assert done.stdout.split() == ["forked", "7", "7", "7"], done.stderr


def test_exit_with_live_models_and_runs_in_flight(engine):
    code = f"""
        import atexit
        atexit.register(lambda: print(idle.run(1)["y"]))
        import asyncio, threading
        idle, slow = made("scalar", {engine!r}), made("slow", {engine!r})
        kept = idle.run(1)
        def spin():
            while True:
                idle.run(1)
        awaited = lambda: asyncio.run(slow.run_async(FOREVER))
        for work in (spin, lambda: slow.run(FOREVER), awaited):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        sys.exit(3)
    """
    done = script(code, "-Werror", status=3)
    assert (done.stdout, complaints(done)) == ("2.0\n", [])


WITHOUT_VARIABLES = {
    key: value for key, value in os.environ.items() if not key.startswith("TENURE_")
}
WITHOUT_VARIABLES["TENURE_DEV"] = os.environ["TENURE_DEV"]


@pytest.mark.parametrize("first", ["tenure", "makers"])
@pytest.mark.needs("time")
def test_beside_the_makers_packages(first):
    code = f"""
        def ours():
            for engine in ENGINES:
                with made("batch", engine) as model:
                    assert (model.run(BATCH)["y"] == 2 * BATCH + 1).all()

        def theirs():
            import onnxruntime
            session = onnxruntime.InferenceSession(path_of("batch"))
            assert (session.run(None, dict(x=BATCH))[0] == 2 * BATCH + 1).all()
            if "litert" in LACKS:
                return
            import tensorflow as tf
            from ai_edge_litert.interpreter import Interpreter
            interpreter = Interpreter(str(path_of("batch", "litert")))
            saved = tf.saved_model.load(str(path_of("batch", "tensorflow")))
            x = tf.constant(BATCH)
            for y in (
                interpreter.get_signature_runner()(x=BATCH)["y"],
                saved.signatures["serving_default"](x=x)["y"].numpy(),
            ):
                assert (y == 2 * BATCH + 1).all()
            with made("batch") as model:
                assert (model.run(x)["y"] == 2 * BATCH + 1).all()

        if {first == "tenure"}:
            ours()
            assert not sys.modules.keys() & tenure._engines.PACKAGES
        theirs()
        ours()
    """
    script(code, env=WITHOUT_VARIABLES)


def test_ctrl_c_during_the_first_use_of_a_pickle_leaves_it_usable(monkeypatch):
    with made("batch") as model:
        pickled = pickle.dumps(model)

    def load_then_interrupt(self, *arguments):
        tenure._native.Handle._load(self, *arguments)
        raise KeyboardInterrupt  # where Python raises for a signal that came during the load

    with pickle.loads(pickled) as again:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(tenure.Model, "_load", load_then_interrupt)
            again.run(BATCH)
        assert again.run([[1, 2, 3]])["y"].tolist() == [[3, 5, 7]]
        assert again.state == "ready" and tenure.models() == [again]


@pytest.mark.needs("time")
def test_a_first_answer_does_without_the_records_and_a_fork_brings_them():
    script("""
        with made("batch") as model:
            model.run(BATCH)
        assert "tenure._records" not in sys.modules
        if "fork" not in LACKS:
            if os.fork() == 0:
                os._exit("tenure._records" not in sys.modules)
            assert os.wait()[1] == 0
        assert all(getattr(tenure, name) and name in dir(tenure) for name in tenure.__all__)
    """)
