import shutil

import pytest
from user import User


@pytest.fixture
def user(tmp_path):
    yield User(tmp_path / "my home")
    shutil.rmtree(tmp_path)  # it holds an engine, and pytest keeps its folders
