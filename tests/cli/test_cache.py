import os
import shutil
import time

import pytest
from command import DEV, MADE, MIB, as_json, failure, new_user, tenure


@pytest.fixture
def env(tmp_path):
    """The engines, and a home with no settings."""
    engines = {name: os.environ[name] for name in ("TENURE_ONNXRUNTIME", "TENURE_TFLITE")}
    user = new_user(tmp_path, **engines)
    del user["TENURE_CACHE"]
    return user


def entries(env):
    return as_json("cache", env=env)["entries"]


@pytest.mark.plain
@pytest.mark.parametrize("flags", [(), ("--isolate",)])
def test_a_program_that_exits_at_once_still_gets_its_entry(env, tmp_path, flags):
    model = DEV / "models/hand_landmark_lite.tflite"
    first = as_json("run", model, "--random", *flags, env=env)
    deadline = time.monotonic() + 120
    while not entries(env):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert len(list((tmp_path / ".cache/tenure/prepared").iterdir())) == 1
    seen = as_json("inspect", model, env=env)
    assert (seen["prepared"], seen["unprepared"]) == (True, None)
    assert as_json("run", model, "--random", env=env) == first


def test_prepare_fills_the_cache_and_clear_empties_it(env, tmp_path):
    model = shutil.copy(MADE / "batch.tflite", tmp_path / 'a "name"\x1b')
    assert as_json("prepare", model, env=env)["prepared"]
    assert "was already prepared" in tenure("prepare", model, "--threads", "1", env=env).stdout
    (entry,) = entries(env)
    assert (entry["model"], entry["engine"], entry["refusal"]) == (str(model), "tflite", None)
    assert entry["bytes"] > 0 and abs(entry["used_ms"] / 1000 - time.time()) < 3600
    assert "\x1b" not in tenure("cache", env=env).stdout
    assert "is off" in as_json("inspect", model, "--no-cache", env=env)["unprepared"]
    assert tenure("cache", "clear", env=env).stdout.startswith("0 entries")
    assert not list((tmp_path / ".cache/tenure/prepared").iterdir())


def test_prepare_is_not_held_to_the_services_budget(env):
    model = DEV / "models/hand_landmark_lite.tflite"
    env["TENURE_BUDGET"] = "6M"
    assert "budget" in failure("inspect", model, env=env)
    assert as_json("prepare", model, env=env)["prepared"]


def test_what_cannot_be_done_is_told_why(env):
    model = MADE / "batch.onnx"
    assert "TENURE_CACHE turns" in failure("prepare", model, env={**env, "TENURE_CACHE": "0"})
    assert "cannot be written" in failure("prepare", model, "--cache", model / "x", env=env)
    assert "cache clear" in failure("cache", "empty", status=2)
    assert "takes one model" in failure("prepare", model, model, status=2)


@pytest.mark.plain
def test_memory_tells_shared_from_private(env):
    seen = as_json("memory", MADE / "big.onnx", env=env)
    steps = {step["step"]: step for step in seen["steps"]}
    assert seen["prepared"] and steps["ran"]["shared"] > 60 * MIB
    assert steps["ran"]["resident"] - steps["started"]["resident"] < 16 * MIB
    assert steps["suspended"]["shared"] == 0
