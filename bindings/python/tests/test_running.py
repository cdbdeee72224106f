import array
import collections
import pickle
import sys
import types

import ml_dtypes
import numpy as np
import pytest
import tenure
from support import BATCH, MADE, REAL, STATEFUL_ENGINES, floats, made, recorded

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = A * 10


@pytest.mark.parametrize(
    "file, engine",
    [
        ("ocr_det.onnx", "onnx"),
        ("minilm.onnx", "onnx"),
        ("face_detection_short_range.tflite", "tflite"),
        ("face_detection_short_range.tflite", "litert"),
    ],
)
def test_real_models_agree_with_the_engines_own_packages(file, engine):
    inputs, expected = recorded(file.split(".")[0])
    with tenure.load(REAL / file, engine=engine, threads=1) as model:
        outputs = model.run(inputs)
    assert list(outputs) == list(expected)
    for name, wanted in expected.items():
        np.testing.assert_allclose(outputs[name], wanted, atol=1e-3 * np.abs(wanted).max())


def test_ways_to_give_inputs(engine):
    pair = collections.namedtuple("pair", "a b")
    with made("add", engine) as model:
        for inputs in (
            {"b": B, "a": A},
            types.MappingProxyType({"a": A, "b": B}),
            {model.inputs[0].tensor_name: A, "b": B},
            (A, B),
            [A, B.tolist()],
            pair(A, B),
        ):
            assert (model.run(inputs)["sum"] == A + B).all()


def test_outputs_keep_the_authors_order(engine):
    with made("twelve", engine) as model:
        outputs = model.run([[0, 1]])
        assert list(outputs) == [f"output_{n}" for n in range(12)]
        assert [value[0, 0] for value in outputs.values()] == list(range(100, 112))
        assert outputs[10] is outputs["output_10"]
        assert list(model.run([[0, 1]], ["output_9", "output_2"])) == ["output_9", "output_2"]
        assert model.run([[0, 1]], "output_3")[0].tolist() == [[103, 104]]
        with pytest.raises(tenure.InvalidArgumentError, match="output_12"):
            model.run([[0, 1]], ["output_12"])
    assert list(pickle.loads(pickle.dumps(outputs))) == list(outputs)
    with pytest.raises(KeyError):
        outputs["nothing"]


def test_the_graphs_order():
    with made("twelve", "tflite", order="graph") as model:
        outputs = model.run([[0, 1]])
        assert list(outputs) == [spec.name for spec in model.outputs]
    assert list(outputs) != [f"output_{n}" for n in range(12)]
    assert all(outputs[f"output_{n}"][0, 0] == 100 + n for n in range(12))


def test_odd_names(engine):
    with made("odd_names", engine) as model:
        assert model.run({"in/put:0": [0, 1]})['größe "1"'].tolist() == [4, 5]


def test_sizes_change_from_run_to_run_and_old_outputs_do_not(engine):
    with made("batch", engine) as model:
        kept = [model.run(BATCH[:rows] + rows)["y"] for rows in (1, 3, 1)]
    for y, rows in zip(kept, (1, 3, 1), strict=True):
        np.testing.assert_array_equal(y, 2 * (BATCH[:rows] + rows) + 1, strict=True)
    with made("positives", engine) as model:
        for x in ([1, -1, 2], [-1, -2, -3], [5]):
            assert model.run(x)["y"].tolist() == [n for n in x if n > 0]


def test_any_layout_gives_the_same_answer_and_its_copy_is_reported(engine):
    wide = np.arange(48, dtype=np.float32).reshape(8, 6)
    misaligned = np.frombuffer(b"." + BATCH.tobytes(), np.float32, offset=1).reshape(4, 3)
    layouts = [BATCH.T.copy().T, wide[::2, ::-2], BATCH.astype(">f4"), misaligned]
    with made("batch", engine) as model:
        for x in [*layouts, np.broadcast_to(floats(1, 2, 3), (4, 3))]:
            outputs = model.run(x)
            assert (outputs["y"] == 2 * x + 1).all() and "x" in outputs.copied


def test_nothing_is_copied_where_the_engine_allows():
    with made("add") as model:
        outputs = model.run((A, np.frombuffer(B.tobytes(), np.float32).reshape(2, 3)))
    y = outputs["sum"]
    assert outputs.copied == () and not y.flags.owndata and y.flags.writeable
    assert np.from_dlpack(y).ctypes.data == y.ctypes.data


def test_an_output_is_fed_as_it_now_looks():
    with made("batch") as model:
        y = model.run(BATCH)["y"]
        assert (model.run(y)["y"] == 4 * BATCH + 3).all()
        assert (model.run(y[:2])["y"] == 4 * BATCH[:2] + 3).all()
        y.shape = (2, 6)
        with pytest.raises(tenure.InvalidArgumentError, match="6"):
            model.run(y)


def test_outputs_into_the_callers_arrays(engine):
    with made("twelve", engine) as model:
        mine, ours = np.zeros((1, 2), np.float32), tenure.zeros((1, 2))
        outputs = model.run([[0, 1]], into={"output_5": mine, "output_0": ours})
        assert outputs["output_5"] is mine and outputs[0] is ours and len(outputs) == 12
        assert (mine.tolist(), ours.tolist()) == ([[105, 106]], [[100, 101]])
        frozen = np.frombuffer(bytes(8), np.float32).reshape(1, 2)
        sliced = np.zeros((1, 4), np.float32)[:, ::2]
        for wrong in (frozen, sliced, [[0, 0]], np.zeros((1, 2)), np.zeros((1, 3), np.float32)):
            with pytest.raises(tenure.InvalidArgumentError, match="output_5"):
                model.run([[0, 1]], into={"output_5": wrong})


def test_zeros():
    x = tenure.zeros((5, 3), "int16")
    assert (x.shape, x.dtype, x.any(), x.ctypes.data % 64) == ((5, 3), np.int16, False, 0)
    assert tenure.zeros(3, ml_dtypes.bfloat16).dtype == ml_dtypes.bfloat16
    for shape, dtype in (((-1,), "float32"), ((1,) * 33, "float32"), (1, object), (1, "M8[s]")):
        with pytest.raises(tenure.InvalidArgumentError):
            tenure.zeros(shape, dtype)


class Producer:
    """Offers DLPack alone, as a framework's tensor might."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_dlpack_is_read_in_place_and_given_back(producer):
    x = BATCH.copy()
    references = sys.getrefcount(x)
    with made("batch") as model:
        outputs = model.run(producer(x))
        assert (outputs["y"] == 2 * x + 1).all() and "x" not in outputs.copied
        assert sys.getrefcount(x) == references
        outputs = model.run(producer(x[::2]))
        assert (outputs["y"] == 2 * x[::2] + 1).all() and "x" in outputs.copied
        with pytest.raises(tenure.InvalidArgumentError):
            model.run(producer(x.T))
        assert sys.getrefcount(x) == references


def test_buffers_and_lists(engine):
    class Table:
        def __array__(self, dtype=None, copy=None):
            return BATCH

    flat = BATCH.ravel()
    buffers = [memoryview(BATCH), array.array("f", flat), flat.tobytes(), bytearray(flat)]
    with made("batch", engine) as model:
        for x in [*buffers, Table(), BATCH.tolist(), list(BATCH), flat.tolist(), range(12)]:
            np.testing.assert_array_equal(model.run({"x": x})["y"], 2 * BATCH + 1, strict=True)


@pytest.mark.parametrize(
    "inputs, says",
    [
        ({"a": A, "b": B.astype(np.float64)}, ["b", "float64", "float32"]),
        ({"a": A, "b": B[:1]}, ["b", "1", "2"]),
        ({"a": A, "b": B.tobytes()[:-1]}, ["'b'", "23 bytes", "float32"]),
        ({"a": A, "b": B.tobytes() + b"."}, ["'b'", "25 bytes"]),
        ({"a": A, "b": [1, 2, 3, 4, 5]}, ["b", "5"]),
        ({"a": A, "b": [[1, 2, 3], [4]]}, ["'b'"]),
        ({"a": A, "b": [["1", "2", "3"]] * 2}, ["'b'", "text"]),
        ({"a": A, "b": [[1e300] * 3] * 2}, ["'b'", "float32"]),
        ({"a": A, "b": np.zeros((2, 3), "M8[s]")}, ["'b'", "datetime64"]),
        ({"a": A, "b": np.zeros((2, 3), "f4,f4")}, ["'b'", "float32"]),
        ({"a": A, "b": object()}, ["'b'", "object"]),
        ({"a": A, "b": None}, ["b"]),
        ({"a": A}, ["b"]),
        ({"a": A, "b": B, "c": B}, ["c"]),
        ({"a": A, "b": B, "c": [1]}, ["c"]),
        ({"a": A, "b\0": B}, ["NUL"]),
        ({"a": A, 1: B}, ["str"]),
        ((A, B, B), ["2"]),
        ((A, B, [1]), ["2"]),
        ({f"x{n}": A for n in range(40)}, []),
    ],
)
def test_wrong_inputs_are_named_and_the_model_goes_on(inputs, says, engine):
    with made("add", engine) as model:
        with pytest.raises(tenure.InvalidArgumentError) as caught:
            model.run(inputs)
        assert all(word in str(caught.value) for word in says), caught.value
        assert (model.run((A, B))["sum"] == A + B).all()


def test_wrong_arguments():
    with made("scalar") as model:
        for options in ({"timeout": -1}, {"timeout": "1"}, {"token": 1}, {"into": [1]}):
            with pytest.raises(tenure.InvalidArgumentError, match=next(iter(options))):
                model.run(1, **options)
        for arguments, options in (((1,), {"inputs": 1}), ((1,), {"x": 1}), ((1, None, None), {})):
            with pytest.raises(TypeError):
                model.run(*arguments, **options)


def test_an_input_that_empties_the_dict_while_it_is_read():
    class Thief:
        def __array__(self, dtype=None, copy=None):
            inputs.clear()
            return A

    inputs = {"a": Thief(), "b": B.copy()}
    with made("add") as model:
        assert (model.run(inputs)["sum"] == A + B).all()


def test_a_failure_inside_the_engine(engine):
    with made("fails", engine) as model:
        with pytest.raises(tenure.EngineFailedError):
            model.run({"index": [-100], "x": [5, 6, 7, 8]})
        assert model.run({"index": [2], "x": [5, 6, 7, 8]})["y"].tolist() == [7]


def samples(engine):
    names = "float32 float64 float16 int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
    for name in names:
        limits = (np.finfo if "float" in name else np.iinfo)(name)
        yield np.array([limits.min, 1, limits.max], name)
    yield np.array([True, False])
    yield np.array([1.5, -3e38], ml_dtypes.bfloat16)
    if engine != "onnx":
        yield np.array([1 + 2j, -3j], np.complex64)
    if engine not in ("onnx", "litert"):
        yield np.array([1 + 2j, -3j], np.complex128)


def test_every_dtype_makes_the_round_trip(engine):
    for x in samples(engine):
        with made(f"identity_{x.dtype.name}", engine) as model:
            assert model.inputs[0].dtype == x.dtype
            for given, wanted in ((x, x), (x.tolist(), x), (x[:0], x[:0]), ([], x[:0])):
                y = model.run(given)["y"]
                assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, wanted.shape, wanted.tobytes())


def test_integers_never_change_their_value():
    with made("identity_int64") as model:
        assert model.run([2**53 + 1, 2.0])["y"].tolist() == [2**53 + 1, 2]
        assert model.run(np.array([7], np.longlong))["y"].tolist() == [7]
        for wrong in ([1.5], [2**63], [2**63, -1], [2**70], [float("nan")], [2**53 + 1, 0.5]):
            with pytest.raises(tenure.InvalidArgumentError, match="'x'"):
                model.run(wrong)
    with made("identity_uint8") as model, pytest.raises(tenure.InvalidArgumentError, match="256"):
        model.run([255, 256])


@pytest.mark.parametrize("code", "bhilqpBHILQP")
def test_each_of_cs_integers_is_the_dtype_of_its_size(code):
    x = np.array([np.iinfo(code).min, np.iinfo(code).max], code)
    with made(f"identity_{x.dtype.name}") as model:
        np.testing.assert_array_equal(model.run(x)["y"], x, strict=True)


def test_strings(engine):
    texts = ["", "größe ✓", "a\0b", "end\0"]
    with made("identity_string", engine) as model:
        for x in (
            texts,
            np.array(texts, object),
            np.array(texts, "T"),
            [t.encode() for t in texts],
        ):
            assert model.run({"x": x})["y"].tolist() == texts
        assert model.run(np.array(texts[:3]))["y"].tolist() == texts[:3]
        assert model.run("one")["y"].tolist() == ["one"]
        assert model.run([])["y"].shape == (0,)
        (binary,) = model.run([b"\xff\xfe"])["y"]
        assert binary.encode(errors="surrogateescape") == b"\xff\xfe"
        with pytest.raises(tenure.InvalidArgumentError, match="'x'.*int"):
            model.run(["a", 1])


def test_scalars(engine):
    with made("scalar", engine) as model:
        for x in (2, 2.0, np.float32(2), np.array(2, np.float32)):
            y = model.run(x)["y"]
            assert (y.shape, y.item()) == ((), 3)


@pytest.mark.needs("tensorflow")
def test_types_narrower_than_a_byte():
    values = [-8, 7, -1, 0, 3]
    with tenure.load(MADE / "rare.pb") as model:
        narrow = np.array(values, ml_dtypes.int4)
        for x in (values, narrow, list(narrow)):
            assert model.run({"int4:0": x, "qint8:0": [1]}, "widened:0")[0].tolist() == values
        with pytest.raises(tenure.InvalidArgumentError, match="'int4:0'.* 8, which int4"):
            model.run({"int4:0": [8]}, "widened:0")


def from_list(numbers, dtype):
    """What a model with an input of this dtype would be fed."""
    spec = types.SimpleNamespace(kind="tensor", _element=dtype.name, dtype=dtype)
    return tenure._values.unpack(tenure._values.pack(numbers, spec)[0])


@pytest.mark.parametrize(
    "name",
    "bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float4_e2m1fn".split(),
)
def test_lists_round_to_narrow_floats_as_ml_dtypes_does_and_never_overflow(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = ml_dtypes.finfo(dtype).bits
    every = np.arange(2 ** (bits - 1), dtype=f"u{dtype.itemsize}").view(dtype).astype(np.float32)
    exact = every[np.isfinite(every)].astype(float)
    between = [exact[:-1] + np.diff(exact) * share for share in (0.25, 0.5, 0.75)]
    numbers = np.concatenate([exact, *between])
    for signed in (numbers, -numbers):
        assert from_list(signed.tolist(), dtype).tobytes() == signed.astype(dtype).tobytes()
    for past in (1.25 * exact[-1], -1e300):
        with pytest.raises(tenure.InvalidArgumentError, match=f"{name} cannot hold"):
            from_list([1.0, past], dtype)


def test_sequences_maps_and_optionals():
    with made("sequence") as model:
        outputs = model.run({"x": [floats(1, 2), [3]], "last": [4, 5]})
        assert [item.tolist() for item in outputs["y"]] == [[1, 2], [3], [4, 5]]
        assert model.run({"x": [], "last": [1]})["length"] == 1
    with made("map") as model:
        assert model.inputs[0].item.dtype == np.float32
        assert model.run({"x": {"c": 3, "a": 1.5}})["y"].tolist() == [[1.5, 0, 3]]
        with pytest.raises(tenure.InvalidArgumentError, match="dict"):
            model.run({"x": [1]})
    with made("optional") as model:
        assert model.run({"x": [1, 2]})["y"].tolist() == [1, 2]
        for outputs in (model.run({"x": None}), model.run()):
            assert not outputs["has"] and outputs["y"] is None


def test_a_scikit_learn_classifier():
    with made("classifier") as model:
        labels, odds = model.run([[5.1, 3.5, 1.4, 0.2], [6.3, 3.3, 6, 2.5]]).values()
    assert labels.tolist() == [0, 2] and list(odds[0]) == [0, 1, 2]
    assert odds[0][0] > 0.9 and odds[1][2] > 0.9


@pytest.mark.parametrize("engine", STATEFUL_ENGINES)
def test_state_survives_a_trim_and_goes_only_when_asked(engine):
    with made("counter", engine) as model:
        assert model.stateful and model.run([2])["total"] == 2
        model.trim()
        with pytest.raises(tenure.StatefulError):
            model.suspend()
        assert model.run([3])["total"] == 5
        model.reset()
        assert model.run([1])["total"] == 1
        model.suspend(drop_state=True)
        assert model.run([7])["total"] == 7
