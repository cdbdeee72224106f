import os
import shutil
import sys
import time

import dask.array as da
import dask.bag as db
import numpy as np
import psutil
import pytest
import tenure
import tenure.dask
from distributed import Client, Event, fire_and_forget, get_worker
from support import LONG, MADE, MIB, REAL, ROOT, cluster, command, deploy, eventually, made, path_of

ROWS = np.arange(300, dtype=np.float32).reshape(100, 3)
LIMIT = 500 * MIB  # half of it holds three models of 64 MiB


@pytest.fixture(scope="module")
def workers():
    with cluster(memory_limit=LIMIT, silence_logs="CRITICAL") as local:
        yield local


@pytest.fixture
def client(workers):
    with Client(workers) as connected:
        connected.wait_for_workers(2)
        connected.register_plugin(tenure.dask.Plugin())
        yield connected
        connected.unregister_worker_plugin("tenure")


def on_workers(client, function):
    return sorted(client.run(function).values())


def live_models():
    return len(tenure.models())


def test_an_array_with_no_cluster(engine):
    with made("batch", engine) as model:
        for batch_size in (None, 4):
            x = da.from_array(ROWS, chunks=((7, 0, 93), 2))
            y = tenure.dask.map_array(model, x, batch_size=batch_size)["y"]
            assert (y.shape, y.dtype, y.chunks[0]) == ((100, 3), np.float32, (7, 0, 93))
            assert (y.compute() == 2 * ROWS + 1).all()


def test_fixed_batches_several_inputs_and_several_outputs():
    x = da.from_array(ROWS, chunks=(7, 3))
    with made("add") as model:
        total = tenure.dask.map_array(model, {"b": x, "a": x.rechunk(9) * 2})["sum"]
        assert (total.compute() == 3 * ROWS).all()
        with pytest.raises(tenure.InvalidArgumentError, match="rows"):
            tenure.dask.map_array(model, {"a": x, "b": x[:1]})
    with made("twelve", "tflite") as model:
        outputs = tenure.dask.map_array(model, x[:, :2], ["output_10", "output_2"])
        assert list(outputs) == ["output_10", "output_2"]
        assert (outputs["output_2"].compute() == ROWS[:, :2] + 102).all()
    with made("exclaim") as model:
        words = da.from_array(np.array(["a", "bc", "d"], object), chunks=2)
        assert tenure.dask.map_array(model, words)["y"].compute().tolist() == ["a!", "bc!", "d!"]


def test_what_cannot_be_mapped_by_row_is_refused():
    with made("classifier") as model:
        x = da.ones((4, 4), dtype=np.float32)
        with pytest.raises(tenure.InvalidArgumentError, match="output_probability.*map_bag"):
            tenure.dask.map_array(model, x)
        assert tenure.dask.map_array(model, x, "output_label")["output_label"].compute().size == 4
    with made("positives") as model, pytest.raises(tenure.InvalidArgumentError, match="shape"):
        tenure.dask.map_array(model, da.ones(4, dtype=np.float32))
    with made("counter", "tflite") as model, pytest.raises(tenure.StatefulError):
        tenure.dask.map_bag(model, ["x.npy"])


def test_a_bag_of_files_keeps_its_order(client, tmp_path):
    files = [tmp_path / f"{n}.npy" for n in range(20)]
    for n, file in enumerate(files):
        np.save(file, ROWS[: n + 1])
    with made("batch") as model:
        for given in (files, db.from_sequence(files, npartitions=3)):
            results = tenure.dask.map_bag(model, given).compute()
            assert [each["y"].tolist() for each in results] == [
                (2 * ROWS[: n + 1] + 1).tolist() for n in range(20)
            ]


def test_a_model_in_ordinary_tasks_is_loaded_once_per_worker(client):
    with made("batch") as model:
        futures = client.map(lambda n, model: model.run(ROWS + n)["y"], range(30), model=model)
        assert (client.gather(futures)[29] == 2 * (ROWS + 29) + 1).all()
        assert set(on_workers(client, live_models)) <= {0, 1} and tenure.models() == [model]


@pytest.mark.parametrize("kind", ["onnx", "tflite", "bytes", "external", "external_bytes"])
def test_workers_need_no_shared_disk(client, tmp_path, kind):
    shutil.copytree(MADE / "external", tmp_path / "gone")
    file, x, wanted = tmp_path / "gone/model.onnx", ROWS, 2 * ROWS + 1
    if kind.startswith("external"):
        x, wanted = np.zeros(512, np.float32), np.arange(512) % 256
    else:
        shutil.copy(path_of("batch", "onnx" if kind == "bytes" else kind), file)
    as_bytes = kind.endswith("bytes")
    model = tenure.load(file.read_bytes(), folder=file.parent) if as_bytes else tenure.load(file)
    y = tenure.dask.map_array(model, da.from_array(x, chunks=256 if x.ndim == 1 else 10))["y"]
    shutil.rmtree(tmp_path / "gone")
    assert (y.compute() == wanted).all()
    assert 1 in on_workers(client, live_models)

    tenure.dask.dispose(model)
    assert model.disposed and on_workers(client, live_models) == [0, 0]
    kept = client.run(lambda dask_worker: os.listdir(dask_worker.local_directory))
    assert not [name for names in kept.values() for name in names if name.startswith("tenure")]
    with pytest.raises(tenure.DisposedError):
        y.compute()


def test_ten_models_rotate_through_workers_that_fit_three(client, workers, monkeypatch):
    x = da.from_array(np.arange(4 * 512, dtype=np.float32).reshape(4, 512), chunks=(1, 512))
    assert on_workers(client, lambda: tenure.memory().limit) == [LIMIT // 2] * 2
    pids = on_workers(client, os.getpid)
    fetched = []

    def count(keys, **options):
        value = workers.scheduler.get_metadata(keys, **options)
        fetched.append(len(value) if isinstance(value, bytes | bytearray | memoryview) else 0)
        return value

    monkeypatch.setitem(workers.scheduler.handlers, "get_metadata", count)
    models, jobs = [], []
    for _ in range(10):
        models.append(made("big"))
        jobs.append(tenure.dask.map_array(models[-1], x)["y"])
        models[-1].dispose()
    for y in jobs * (2 if LONG else 1) + jobs[:2]:
        assert (y.compute() == np.roll(x, 32, axis=1).compute(scheduler="sync")).all()

    states = on_workers(client, lambda: [model.state for model in tenure.models()])
    assert all(0 < each.count("ready") <= 3 for each in states) and max(map(len, states)) >= 5
    assert on_workers(client, os.getpid) == pids
    # Once for each worker that has the model, however many tasks and rounds.
    assert sum(fetched) == sum(map(len, states)) * path_of("big").stat().st_size

    client.unregister_worker_plugin("tenure")
    assert on_workers(client, lambda: (live_models(), tenure.memory().limit)) == [(0, None)] * 2
    client.register_plugin(tenure.dask.Plugin())


def test_registering_again_leaves_a_running_job_alone(client, workers):
    def held_open(model):
        model.run(ROWS)
        Event("started").set()
        Event("registered").wait(60)
        return model.run(ROWS)["y"]

    with made("batch") as model:
        job = client.submit(held_open, model)
        assert Event("started").wait(60)
        with Client(workers, set_as_default=False) as second:
            second.register_plugin(tenure.dask.Plugin(0.1))
        Event("registered").set()
        assert (job.result() == 2 * ROWS + 1).all()
        assert on_workers(client, lambda: tenure.memory().limit) == [LIMIT // 2] * 2


def test_a_client_that_leaves_takes_its_models_once_its_tasks_end(client, workers, tmp_path):
    def late(block):
        Event("left").wait(60)
        return block

    def kept(dask_worker):
        folders = [name for name in os.listdir(dask_worker.local_directory) if "tenure-" in name]
        return live_models() + len(folders)

    x = da.from_array(ROWS)
    with Client(workers) as leaving, made("batch") as model:
        y = tenure.dask.map_array(model, x.map_blocks(late, meta=x._meta))["y"]
        fire_and_forget(leaving.submit(np.save, tmp_path / "y.npy", leaving.compute(y)))
        assert workers.scheduler.task_metadata["tenure"][leaving.id]
    eventually(lambda: leaving.id not in workers.scheduler.clients)
    Event("left", client).set()
    eventually(lambda: leaving.id not in workers.scheduler.task_metadata["tenure"])
    assert (np.load(tmp_path / "y.npy") == 2 * ROWS + 1).all()
    eventually(lambda: on_workers(client, kept) == [0, 0])


def test_a_model_that_two_clients_sent_stays_for_the_second(client, workers):
    with made("batch") as model:
        tenure.dask.map_array(model, ROWS)["y"].compute()
        with Client(workers) as leaving:
            tenure.dask.map_array(model, ROWS)
        eventually(lambda: leaving.id not in workers.scheduler.task_metadata["tenure"])
        assert 1 in on_workers(client, live_models)


def test_workers_in_the_clients_process_use_its_model_and_leave_it_alone():
    with made("batch") as model:
        with cluster(processes=False, protocol="tcp://") as local, Client(local) as client:
            client.register_plugin(tenure.dask.Plugin())
            y = tenure.dask.map_array(model, da.from_array(ROWS, chunks=10))["y"]
            assert (y.compute() == 2 * ROWS + 1).all() and tenure.models() == [model]
            assert tenure.memory().limit
        assert not model.disposed and tenure.memory().limit is None


def test_a_worker_killed_mid_job_loses_no_rows(client, tmp_path):
    def die_once(block):
        time.sleep(0.01)
        if block.size and tenure.models() and get_worker():
            try:
                os.close(os.open(tmp_path / "killed", os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return block
            psutil.Process().kill()
        return block

    pids = on_workers(client, os.getpid)
    with made("batch") as model:
        y = tenure.dask.map_array(model, da.from_array(ROWS, chunks=(2, 3)))["y"]
        assert (y.map_blocks(die_once, meta=y._meta).compute() == 2 * ROWS + 1).all()
    client.wait_for_workers(2)
    assert len(set(on_workers(client, os.getpid)) - set(pids)) == 1


@pytest.mark.parametrize("where", ["local", "given"])
def test_the_example_embeds_as_one_process_does(workers, tmp_path, where):
    import onnxruntime
    from tokenizers import Tokenizer

    sentences = [f"{n} {'big ' * (n % 3)}cats" for n in range(300)]
    (tmp_path / "in.txt").write_text("\n".join(sentences))
    files = (
        REAL / "minilm.onnx",
        REAL / "minilm_tokenizer.json",
        tmp_path / "in.txt",
        tmp_path / "out",
    )
    options = ["--workers=1"] if where == "local" else ["--scheduler", workers.scheduler_address]
    done = command(sys.executable, ROOT / "examples/python/embed.py", *files, *options)
    assert "100% Completed" in done.stdout

    embeddings = np.load(tmp_path / "out.npy")
    session = onnxruntime.InferenceSession(files[0])
    tokenizer = Tokenizer.from_file(str(files[1])).compile()
    assert embeddings.shape == (300, 384)
    for n in (0, 1, 255, 256, 299):
        ids = np.array([tokenizer.encode(sentences[n], padding=None).ids], np.int64)
        feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, feeds)[0][0].mean(axis=0)
        np.testing.assert_allclose(embeddings[n], mean / np.linalg.norm(mean), atol=1e-5)


def test_each_array_keeps_the_version_that_it_was_mapped_with(client, tmp_path):
    x = da.ones(8, dtype=np.float32, chunks=2)
    model = tenure.load(deploy("identity_float32.onnx", tmp_path), threads=1)
    old = tenure.dask.map_array(model, x)["y"]
    assert (old.compute() == 1).all()
    deploy("scratch.onnx", tmp_path)
    model.reload()
    new = tenure.dask.map_array(model, x)["y"]
    assert ((new - old).compute() == 1023).all()
    tenure.dask.dispose(model)
    assert on_workers(client, live_models) == [0, 0]


# Last, since the library stays in the worker and counts against its limit.
@pytest.mark.needs("tensorflow")
def test_a_saved_model_is_sent_with_its_assets(client, tmp_path):
    shutil.copytree(MADE / "lookup.savedmodel", tmp_path / "gone")
    with tenure.load(tmp_path / "gone") as model:
        words = da.from_array(np.array(["cherry", "plum", "apple"], object), chunks=3)
        ids = tenure.dask.map_array(model, words)["ids"]
        shutil.rmtree(tmp_path / "gone")
        assert ids.compute().tolist() == [2, -1, 0]
