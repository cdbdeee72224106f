"""Real libraries, unchanged, on the drop-in and on the real package."""

import pickle
import sys
import textwrap
from pathlib import Path

import pytest
from clients import assert_same
from support import command

PROGRAM = """
import pickle, sys
sys.path += [{here!r}, {here!r} + "/.."]
import clients, support, tenure
clients.find_libraries()

if __name__ == "__main__":
    work = clients.{client}()
    answers, models = work(), len(tenure.models())
    del work
    real = support.real_is_loaded()
    with open("result", "wb") as result:
        pickle.dump((answers, models, len(tenure.models()), real), result)
"""


def outcome(folder, program, *launcher):
    (folder / "program.py").write_text(textwrap.dedent(program))
    done = command(sys.executable, "-Wd", *launcher, "program.py", cwd=folder)
    return *pickle.loads((folder / "result").read_bytes()), done.stderr


@pytest.mark.needs("time")
@pytest.mark.parametrize("client", ["fastembed()", "piper()"])
def test_a_library_gives_the_same_answers_and_frees_its_model(client, tmp_path):
    program = PROGRAM.format(here=str(Path(__file__).parent), client=client)
    theirs, *said = outcome(tmp_path, program)
    assert said[:3] == [0, 0, True]
    ours, *said_here = outcome(tmp_path, program, "-m", "tenure.onnxruntime")
    assert said_here == [1, 0, False, said[3]]
    assert_same(ours, theirs)
