import faulthandler
import gc
import sys

import pytest
import tenure
from support import LACKS, SUFFIXES, WINDOWS

if WINDOWS:  # Wine lacks this, and shutil can do without
    vars(sys.modules["_winapi"]).pop("CopyFile2", None)

collect_ignore = ["test_dask.py"] if "time" in LACKS else []  # even its imports are slow there


def pytest_collection_modifyitems(items):
    """Leaves out a test that is marked as needing what Windows lacks, or has it as a parameter."""
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        needs = [what for mark in item.iter_markers("needs") for what in mark.args]
        for what in (*needs, given.get("engine"), given.get("method")):
            if what in LACKS:
                item.add_marker(pytest.mark.skip(LACKS[what]))


@pytest.fixture(params=SUFFIXES)
def engine(request):
    return request.param


@pytest.fixture(autouse=True)
def leaves_nothing_alive():
    faulthandler.dump_traceback_later(300, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()
    tenure.set_budget(None)
    if tenure.models():
        gc.collect()
    left = tenure.models()
    for model in left:
        model.dispose(cancel=True)
    assert left == []
