import pytest
from command import MADE, MIB, as_json, outputs


@pytest.mark.parametrize("model", ["batch.onnx", "batch.tflite"])
def test_an_isolated_model_gives_the_same_answer(model):
    (y,) = outputs(model, "x=1,2,3", "--isolate")
    assert y == {"name": "y", "dtype": "float32", "shape": [1, 3], "data": [3, 5, 7]}
    assert as_json("inspect", MADE / model, "--isolate")["isolated"]


@pytest.mark.plain
def test_memory_counts_the_worker_and_gets_all_of_it_back():
    seen = as_json("memory", MADE / "big.onnx", "--isolate")
    resident = {step["step"]: step["resident"] for step in seen["steps"]}
    start = resident["started"]
    assert seen["isolated"]
    for step in "loaded", "ran", "trimmed", "resumed":
        assert resident[step] - start > 60 * MIB
    for step in "suspended", "disposed":
        assert resident[step] - start < MIB
