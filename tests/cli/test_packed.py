import os
import subprocess

from command import BUILD, MADE, as_json, failure, tenure

MODEL = MADE / "packed/deflated.tflite"
ODD_NAME = "../größe \x1b.bin"
PRINT = [BUILD / "tenure", "inspect", MODEL, "--packed", ODD_NAME]


def test_inspect_lists_them_as_text():
    assert as_json("inspect", MODEL)["packed_files"] == [
        {"name": "labels.txt", "bytes": 8},
        {"name": ODD_NAME, "bytes": 256},
        {"name": "empty", "bytes": 0},
    ]
    assert "../größe \\x1b.bin  256 bytes\n" in tenure("inspect", MODEL).stdout


def test_one_is_printed_as_it_is_and_no_file_is_written(tmp_path):
    (tmp_path / "here").mkdir()
    assert subprocess.check_output(PRINT, cwd=tmp_path / "here") == bytes(range(256))
    assert [path.name for path in tmp_path.rglob("*")] == ["here"]


def test_a_terminal_gets_no_control_characters():
    ours, theirs = os.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
        subprocess.run(PRINT, stdout=terminal, check=True)
        assert screen.read(8) == b"\\x00\\x01"


def test_a_wrong_name_gets_the_right_ones():
    assert 'It has "labels.txt"' in failure("inspect", MODEL, "--packed", "labels")
