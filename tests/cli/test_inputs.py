import io

import numpy as np
import pytest
from command import BUILD, DEV, MADE, as_json, failure, outputs, tenure

MINILM = DEV / "models/minilm.onnx"
GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


def echo(dtype, text, *arguments):
    return outputs(f"identity_{dtype}.tflite", f"x={text}", *arguments)[0]["data"]


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


@pytest.fixture
def given(tmp_path):
    def write(content):
        path = tmp_path / "my dätä=1.npy"
        path.write_bytes(content if isinstance(content, bytes) else npy(content))
        return path

    return write


SAME_ARRAY = {
    "plain": npy(GRID),
    "fortran": npy(np.asfortranarray(GRID)),
    "big-endian": npy(GRID.astype(">f4")),
    "big-endian fortran float64": npy(np.asfortranarray(GRID.astype(">f8"))),
    "big-endian fortran int64, version 3": npy(np.asfortranarray(GRID.astype(">i8")), (3, 0)),
    "float16": npy(GRID.astype("f2")),
    "int64": npy(GRID.astype("i8")),
    "uint8": npy(GRID.astype("u1")),
    "version 2": npy(GRID, (2, 0)),
    "version 3": npy(GRID, (3, 0)),
    "python 2, unaligned": with_header(
        """{u'shape':(2L,3L),"fortran_order":False,'descr':'<f8'}""", GRID.astype("<f8").tobytes()
    ),
}


@pytest.mark.parametrize("form", SAME_ARRAY)
def test_every_form_of_an_npy_gives_the_same_answer(given, form):
    assert outputs("batch.tflite", f"x={given(SAME_ARRAY[form])}") == [
        {"name": "y", "dtype": "float32", "shape": [2, 3], "data": [1, 3, 5, 7, 9, 11]}
    ]


def test_an_npy_may_come_from_a_pipe():
    assert outputs("batch.tflite", "x=/dev/stdin", input=npy(GRID))[0]["shape"] == [2, 3]


def test_an_npy_of_another_rank_is_reshaped_only_on_request(given):
    x = f"x={given(GRID.ravel())}"
    assert "[6], but needs float32 [?, 3]. --shape" in failure("run", MADE / "batch.onnx", x)
    assert outputs("batch.onnx", x, "--shape", "x=2x3")[0]["shape"] == [2, 3]


def test_npy_strings_integers_and_complex_numbers(given):
    words = ["", "größe", "a\0b", "😀"]
    for array in np.array(words), np.array(words, ">U5"), np.array([w.encode() for w in words]):
        assert echo("string", given(array)) == words
    grid = np.asfortranarray([["a", "b"], ["c", "d"]])
    assert echo("string", given(grid), "--shape", "x=4") == ["a", "b", "c", "d"]
    assert echo("int32", given(np.array([-(2**31), 7]))) == [-(2**31), 7]
    assert echo("complex64", given(np.array([1 + 2j], ">c16"))) == [[1, 2]]
    assert outputs("identity_float32.onnx", f"x={given(np.zeros(0))}")[0]["shape"] == [0]
    assert outputs("scalar.tflite", f"x={given(np.array(2.0))}")[0]["data"] == [3]
    bfloat16 = np.array([0x3FC0], "<u2").view("V2")
    assert outputs("identity_bfloat16.onnx", f"x={given(bfloat16)}")[0]["data"] == [1.5]


BAD_FILES = {
    "is empty": b"",
    "not a .npy": b"1,2,3\n",
    ".npz": b"PK\3\4" + bytes(40),
    "PNG": b"\x89PNG\r\n\x1a\n" + bytes(40),
    "24 bytes of data, and 23": npy(GRID)[:-1],
    "more than one array": npy(GRID) * 2,
    "inside its header": npy(GRID)[:40],
    "version 9": b"\x93NUMPY\x09\x00" + npy(GRID)[8:],
    "pickled": npy(np.array([{}], object)),
    "named fields": npy(np.zeros(2, [("a", "f4")])),
    '"<M8[s]"': npy(np.zeros(2, "M8[s]")),
    "damaged": with_header("{'descr': '<f4', 'shape': (-1,)}"),
    "too large": with_header(str({"descr": "<f4", "fortran_order": False, "shape": (2**40,) * 2})),
    "32 dimensions": with_header(str({"descr": "<f4", "fortran_order": False, "shape": (1,) * 33})),
    "2147483648": npy(np.array([1, 2**31])),
    "1.5": npy(np.array([1.5])),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_bad_npy_gets_its_cause(given, words):
    message = failure("run", MADE / "identity_int32.tflite", f"x={given(BAD_FILES[words])}")
    assert 'Input "x"' in message and words in message


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3,4,5,6",
        " 1, 2 ,3,  4,5,6, ",
        "1 2\t3 4 5 6",
        "1;2;3;4;5;6",
        "1,\u00a02, 3, 4, 5, 6000e\u22123",
        "1,2,3\r4,5,6\r",
        "\ufeff1,2,3\r\n4,5,6\r\n",
        "[1, 2, 3, 4, 5, 6]",
        "[[1,2,3],[4,5,6]]",
        "[[1. 2. 3.]\n [4. 5. 6.]]",
        "((1, 2, 3), (4, 5, 6),)",
        "[1,2,3] [4,5,6]",
        "1e0,+2,.3E1,4.,5000e-3,6.0",
        '"1","2","3","4","5","6"',
    ],
)
def test_every_way_to_type_a_list_gives_the_same_answer(text):
    (y,) = outputs("batch.tflite", f"x={text}")
    assert (y["shape"], y["data"]) == ([2, 3], [3, 5, 7, 9, 11, 13])


@pytest.mark.parametrize(
    "dtype, text, data",
    [
        ("int64", "9007199254740993,-9223372036854775808", [2**53 + 1, -(2**63)]),
        ("int64", "9.007199254740993e15 1e18 2.0 2500e-2 -0", [2**53 + 1, 10**18, 2, 25, 0]),
        ("uint64", "18446744073709551615, 0xff, 0e999999999999", [2**64 - 1, 255, 0]),
        ("bool", "true,False,1,0", [True, False, True, False]),
        ("float32", "nan,inf,-Infinity,0.1", ["NaN", "Infinity", "-Infinity", 0.1]),
        ("float32", "-16777216 16777217.0 1e10", [-(2**24), 2**24, 1e10]),
        ("complex128", "1+2j, -3j, 4, 1e1-1e-1j", [[1, 2], [0, -3], [4, 0], [10, -0.1]]),
        ("string", "hello world,it's (a=b)", ["hello world", "it's (a=b)"]),
        ("string", r"""["a, b", '', "\u00e9\ud83d\ude00\x00\n"]""", ["a, b", "", "é😀\0\n"]),
        ("string", "[a, b]", ["a", "b"]),
    ],
)
def test_typed_values_are_exact(dtype, text, data):
    assert echo(dtype, text) == data


@pytest.mark.parametrize(
    "dtype, text, words",
    [
        ("float32", "", "no value"),
        ("float32", "1,,2", "Item 2 is missing"),
        ("float32", "1,two", '"two", is not a number'),
        ("float32", "1,5 2,5", "decimal point"),
        ("float32", "1,5;2,5", "decimal point"),
        ("float32", "1,000,2", "inside one number"),
        ("float32", "1 000", "inside one number"),
        ("float32", "1,-16777217", 'Item 2, "-16777217", would change as float32'),
        ("float16", "2049", "would change"),
        ("float64", "9007199254740993", "would change"),
        ("float32", "[[1,2],[3]]", "differ in length"),
        ("float32", "[[1],2]", "equally deep"),
        ("float32", "[[],1]", "equally deep"),
        ("float32", "[1,2", "do not match"),
        ("float32", "[1,2)", "do not match"),
        ("float32", "[" * 5000, "32 dimensions"),
        ("float32", "1e39", "1e+39"),
        ("float64", "1e999", "out of range"),
        ("float32", "nowhere.npy", "No such file"),
        ("int32", "1.5", "not a whole number"),
        ("int64", "1.00000000000000001", "not a whole number"),
        ("int64", "nan", "not a whole number"),
        ("int64", "9223372036854775808", "out of range"),
        ("uint64", "-1", "out of range"),
        ("uint8", "256", "256"),
        ("bool", "2", "2"),
        ("string", "Hello, world", "inside one string"),
        ("string", '"open', "closing quote"),
        ("string", r'"C:\dir"', "unknown escape"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_or_ambiguous_list_gets_its_cause(dtype, text, words):
    message = failure("run", MADE / f"identity_{dtype}.tflite", f"x={text}")
    assert 'Input "x"' in message and words in message


def test_a_typed_integer_is_not_rounded_to_an_8_bit_float():
    path = BUILD / "tests/onnx_models/float8.onnx"
    assert '"17", would change as float8_e4m3fn' in failure("run", path, "x=16,17")
    assert outputs(path, "x=18,17.0")[0]["data"] == [18, 16]


def test_shapes():
    def shape(*arguments):
        return outputs("any_rank.onnx", *arguments)[0]["shape"]

    assert shape("x=1") == []
    assert shape("x=[1]") == [1]
    assert shape("x=[[], []]") == [2, 0]
    for text in "1x2x2", "1,2,2", "[1, 2, 2]":
        assert shape("x=1,2,3,4", "--shape", f"x={text}") == [1, 2, 2]
    assert shape("--random", "--shape", "x=3x1") == [3, 1]
    assert "--shape" in failure("run", MADE / "any_rank.onnx", "--random")
    assert "needs 6" in failure("run", MADE / "any_rank.onnx", "x=1,2", "--shape", "x=2x3")
    assert "4" in failure("run", MADE / "batch.tflite", "x=1,2,3,4")
    assert "--shape" in failure("run", MINILM, "input_ids=1,2,3,4")


def test_a_scalar_may_come_in_an_array(given):
    sr = f"sr={given(np.array([8]))}"
    assert outputs("rate.onnx", "x=[[1, 2]]", sr)[0]["data"] == [8, 16]


def test_a_weight_is_replaced_only_on_request():
    assert outputs("override.onnx", "x=1,2", "gain=10")[0]["data"] == [10, 20]
    assert outputs("override.onnx", "x=1,2", "--random")[0]["data"] == [2, 4]
    described = as_json("inspect", MADE / "override.onnx")
    assert [[s["name"] for s in described[side]] for side in ("inputs", "weights")] == [
        ["x"],
        ["gain"],
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        "--shape input_ids=2x3",
        "--shape batch_size=2 --shape sequence_length=3",
        "token_type_ids=[[0,0,0],[0,0,0]]",
        "input_ids=1,2,3,4,5,6 --shape batch_size=2",
    ],
)
def test_a_size_carries_to_dimensions_of_the_same_name(arguments):
    assert outputs(MINILM, "--random", *arguments.split())[0]["shape"] == [2, 3, 384]


def test_named_sizes_in_the_measuring_commands_and_their_mistakes():
    tenure("bench", MINILM, "--shape", "input_ids=2x3", "--runs", "1")
    tenure("memory", MINILM, "--shape", "batch_size=2")
    assert "one size" in failure("run", MINILM, "--random", "--shape", "batch_size=2x3")
    assert "free dimension" in failure("run", MINILM, "--random", "--shape", "batch=2")


def test_a_random_attention_mask_is_all_ones_and_its_size_may_be_a_sum():
    (y,) = outputs("decoder.onnx", "--random", "--shape", "past=7")
    assert (y["shape"], y["data"]) == ([8], [1] * 8)


def test_missing_unknown_and_repeated_inputs():
    add = MADE / "add.tflite"
    assert '"b": It is missing, and needs float32 [2, 3]' in failure("run", add, "a=1,2,3,4,5,6")
    assert '"c"' in failure("run", add, "c=1", "--random")
    assert '"c"' in failure("run", add, "--shape", "c=1", "--random")
    assert "more than once" in failure("run", add, "a=1", "a=2", "--random")
    assert "quantized" in failure("run", MADE / "quantized.tflite", "x=0.5,1,1,1")


def test_random_is_seeded_and_fills_only_what_is_missing():
    first = outputs("add.tflite", "a=10,10,10,10,10,10", "--random")
    assert first == outputs("add.tflite", "a=10,10,10,10,10,10", "--random")
    assert len(set(first[0]["data"])) == 6 and all(10 <= v <= 11 for v in first[0]["data"])
    for dtype in "float16", "int64", "uint8", "bool", "complex64", "string":
        (y,) = outputs(f"identity_{dtype}.tflite", "--random", "--shape", "x=5")
        assert (y["dtype"], len(y["data"])) == (dtype, 5)


def test_sequences_maps_and_optionals_go_in():
    y, length = outputs("sequence.onnx", "x=1,2", "x=[3]", "last=4")
    assert [item["data"] for item in y["data"]] == [[1, 2], [3], [4]] and length["data"] == [3]
    assert outputs("map.onnx", "x=c,a", "x=3,1")[0]["data"] == [1, 0, 3]
    assert "twice" in failure("run", MADE / "map.onnx", "x=a")
    assert [output["data"] for output in outputs("optional.onnx")] == [[False], None]
    assert [output["data"] for output in outputs("optional.onnx", "x=1,2")] == [[True], [1, 2]]
