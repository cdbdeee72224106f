import faulthandler
import gc

import pytest
import tenure
from support import ENGINES


@pytest.fixture(params=ENGINES)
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
