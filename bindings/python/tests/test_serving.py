"""Reloading, counts, the cache, and memory that goes back by itself."""

import asyncio
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure
from prometheus_client.parser import text_string_to_metric_families
from support import MIB, START, deploy, eventually, made, path_of, script


@pytest.mark.parametrize("awaited", [False, True])
def test_a_reload_renews_all_that_describes_the_model(awaited, tmp_path):
    events = []
    with tenure.load(deploy("batch.onnx", tmp_path)) as model:
        assert model.run([1, 2, 3])["y"].tolist() == [[3, 5, 7]]
        assert (model.inputs[0].shape, model.metadata.custom) == ((None, 3), {})
        with tenure.listen(events.append, "reloaded"):
            deploy("metadata.onnx", tmp_path)
            asyncio.run(model.reload_async()) if awaited else model.reload()
        assert model.run([1, 2])["y"].tolist() == [2, 3]
        assert (model.inputs[0].shape, model.metadata.custom["labels"]) == ((2,), "cat,dog")
        assert [(event.kind, event.model) for event in events] == [("reloaded", model)]

        deploy("override.onnx", tmp_path)
        model.reload()
        assert model.run({"x": [1, 2], "gain": [10]})["y"].tolist() == [10, 20]


def test_a_refused_version_leaves_the_old_one_serving(tmp_path):
    with tenure.load(deploy("batch.onnx", tmp_path)) as model:
        for bad in ("add.onnx", "external/weights.bin"):
            deploy(bad, tmp_path)
            with pytest.raises(tenure.Error):
                model.reload()
            with pytest.raises(tenure.Error):
                asyncio.run(model.reload_async())
            assert model.run([1, 2, 3])["y"].tolist() == [[3, 5, 7]]
        assert model.stats.reloads == 0


def test_runs_that_race_reloads_each_get_one_versions_answer(tmp_path):
    done = threading.Event()

    def serve():
        answers = set()
        while not done.is_set():
            answers.add(tuple(model.run([1, 2])["y"]))
        return answers

    with tenure.load(deploy("override.onnx", tmp_path), threads=1) as model:
        with ThreadPoolExecutor(3) as pool:
            serving = [pool.submit(serve) for _ in range(3)]
            try:
                for name in ["metadata.onnx", "override.onnx"] * 10:
                    deploy(name, tmp_path)
                    model.reload()
            finally:
                done.set()
        assert set().union(*(each.result() for each in serving)) <= {(2, 3), (2, 4)}


def answer(model):
    return model.run([1, 2])["y"].tolist(), len(tenure.models())


@pytest.mark.needs("time")
def test_a_pool_follows_a_reload_and_lets_the_old_version_go(tmp_path):
    with (
        multiprocessing.get_context(START).Pool(1) as pool,
        tenure.load(deploy("metadata.onnx", tmp_path)) as model,
    ):
        earlier = pickle.dumps(model)
        assert pool.apply(answer, (model,)) == ([2, 3], 1)
        deploy("override.onnx", tmp_path)
        model.reload()
        assert pool.apply(answer, (model,)) == ([2, 4], 1)
        assert pickle.loads(earlier) is pickle.loads(pickle.dumps(model)) is model


def test_counts_for_a_model_and_the_process():
    before = tenure.stats()
    with made("fails") as model:
        model.suspend()
        for _ in range(3):
            model.run({"index": [0], "x": [1, 2, 3, 4]})
        for _ in range(2):
            with pytest.raises(tenure.EngineFailedError):
                model.run({"index": [-100], "x": [1, 2, 3, 4]})
        stats = model.stats
    assert (stats.runs, stats.failures, stats.resumes, stats.sheds) == (5, 2, 1, 0)
    assert 0 < stats.running_seconds < 60 and 0 < stats.waiting_seconds < 60
    assert tenure.stats().runs == before.runs + 5
    with pytest.raises(tenure.DisposedError):
        _ = model.stats


def test_prometheus_reads_the_metrics_whatever_models_are_called():
    names = ['a "b"', "c:\\new\\", "two\nlines", "größe 猫", '"} 1\n# x{y="', "twin", "twin"]
    models = [made("scalar", name=name) for name in names]
    for runs, model in enumerate(models, 1):
        for _ in range(runs):
            model.run(1)
    families = list(text_string_to_metric_families(tenure.metrics()))
    for model in models:
        model.dispose()

    samples = [sample for family in families for sample in family.samples]
    assert len({(each.name, *sorted(each.labels.items())) for each in samples}) == len(samples)
    assert len({family.name for family in families}) == len(families)
    assert all(each.documentation and each.type in ("counter", "gauge") for each in families)
    runs = [each for each in samples if each.name == "tenure_model_runs_total"]
    assert sorted((each.value, each.labels["model"]) for each in runs) == list(enumerate(names, 1))


def test_a_model_becomes_prepared_by_itself_or_when_asked(tmp_path, monkeypatch):
    x = np.arange(512, dtype=np.float32)[None]
    with made("big", cache=tmp_path) as model:
        assert not model.prepared and "background" in model.unprepared
        model.run(x)
        eventually(lambda: model.prepared, 120)
        assert model.unprepared is None and any(tmp_path.iterdir())
        assert (model.run(x)["y"] == np.roll(x, 32)).all()
        assert min(model.memory.shared.now, tenure.memory().shared.now) > 60 * MIB

    monkeypatch.setenv("TENURE_CACHE", str(tmp_path))
    with made("big") as model, made("big", cache=False) as off:
        assert model.prepared and not off.prepared
        with pytest.raises(tenure.UnsupportedError, match="off"):
            off.prepare()
    data = path_of("big").read_bytes()
    with tenure.load(data, threads=1) as model:
        assert not model.prepared
    with tenure.load(data, threads=1, cache=True) as model:
        asyncio.run(model.prepare_async())
        assert model.prepared
    with pytest.raises(tenure.InvalidArgumentError, match="cache"):
        made("big", cache=1)


@pytest.mark.needs("time")
def test_idle_memory_goes_back_after_the_time_that_was_set():
    script("""
        tenure.set_idle_trim(None)
        with made("scratch") as model:
            model.run(np.ones(4096, np.float32))
            time.sleep(0.2)
            held = resident()
            tenure.set_idle_trim(0.01)
            model.run(np.ones(4096, np.float32))
            eventually(lambda: resident() < held - 12 * MIB, 8)
    """)
    with pytest.raises(tenure.InvalidArgumentError, match="idle time"):
        tenure.set_idle_trim(-1)
