"""Ordinary models and inputs, which the engines' own packages take."""

import numpy as np
import pytest
import tenure
from support import floats, made

on_both = pytest.mark.parametrize("engine", ["tflite", "litert"])


@on_both
def test_packed_files(engine):
    with made("packed/deflated", engine) as model:
        assert model.packed_files == {"labels.txt": 8, "../größe \x1b.bin": 256, "empty": 0}
        contents = [model.read_packed(name) for name in model.packed_files]
        assert contents == [b"cat\ndog\n", bytes(range(256)), b""]
        with pytest.raises(tenure.NotFoundError, match="It has"):
            model.read_packed("missing")


@pytest.mark.parametrize("x", [2, [2], floats(2)])
def test_one_element_for_a_scalar(x):
    with made("scalar") as model:
        assert model.run(x)["y"].item() == 3


def test_a_weight_is_fed_by_name_alone():
    with made("override") as model:
        assert [spec.name for spec in model.signatures[""].weights] == ["gain"]
        for gain in ([10], floats(10)):
            assert model.run({"gain": gain, "x": [1, 2]})["y"].tolist() == [10, 20]
        assert model.run([1, 2])["y"].tolist() == [2, 4]
        with pytest.raises(tenure.InvalidArgumentError, match="Too many"):
            model.run((floats(1, 2), floats(10)))


@pytest.mark.needs("time")
def test_dask_gives_every_run_the_whole_weight():
    import dask.array as da
    from tenure.dask import map_array

    with made("override") as model:
        x = da.from_array(floats(1, 2, 3, 4, 5), chunks=3)
        y = map_array(model, {"x": x, "gain": [10]})["y"]
        assert y.compute(scheduler="sync").tolist() == [10, 20, 30, 40, 50]


@on_both
def test_resize(engine):
    feed = {"a": [[1, 2, 3]], "b": np.ones((1, 3), np.float32)}
    resize = {"tflite.resize": True}
    with made("add", engine) as model, pytest.raises(tenure.Error, match=r"tflite\.resize"):
        model.run(feed)
    with made("add", engine, settings=resize) as model:
        assert model.run(feed)["sum"].tolist() == [[2, 3, 4]]
    with made("metadata", engine, settings=resize) as model:
        assert model.run([1, 2, 3])["y"].tolist() == [2, 3, 4]


def test_a_signature_with_no_outputs_gives_the_graphs():
    with made("empty_signature", "tflite") as model:
        assert model.run([1, 1, 1])[0].item() == 6


def test_detections_have_shapes_from_the_load():
    with made("detect", "tflite") as model:
        assert [spec.shape for spec in model.outputs] == [(1, 2, 4), (1, 2), (1, 2), (1,)]
