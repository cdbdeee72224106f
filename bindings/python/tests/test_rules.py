"""What holds alike in every language, and what a cancelled await must leave alone."""

import asyncio
import math
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
import tenure
from support import BATCH, FOREVER, MADE, made


def test_a_time_of_zero_is_the_shortest_and_infinity_is_never():
    with made("slow") as model:
        with pytest.raises(tenure.TimedOutError):
            model.run([2000], timeout=0)
        assert model.run([5], timeout=math.inf)["y"] == 5
        with pytest.raises(tenure.InvalidArgumentError, match="timeout"):
            model.run(FOREVER, timeout=-1)
    suspended = threading.Event()
    with tenure.listen(lambda _: suspended.set(), "suspended"), made("scalar", idle_timeout=0):
        assert suspended.wait(30)


def test_amounts_are_rounded_up_and_a_limit_of_zero_is_refused():
    with made("scalar", threads=1.5, memory_cap=math.inf) as model:
        assert (model.threads, model.memory.limit) == (2, None)
    made("scalar", threads=0).dispose()
    with pytest.raises(tenure.InvalidArgumentError, match="memory_cap"):
        made("scalar", memory_cap=0)
    for zero in ("bytes", "share"):
        with pytest.raises(tenure.InvalidArgumentError, match="above 0"):
            tenure.set_budget(**{zero: 0})


@pytest.mark.parametrize(("on", "off"), [(True, False), ("true", "false")])
def test_a_switch_reaches_the_engines_own_configuration(on, off):
    key = "onnx.config.session.disable_cpu_ep_fallback"
    made("scalar", settings={key: off}).dispose()
    with pytest.raises(tenure.Error, match="fallback"):
        made("scalar", settings={key: on})


@pytest.mark.needs("tensorflow")
def test_a_repeated_key_adds_to_a_list_and_otherwise_the_last_counts():
    settings = {"tensorflow.feed": "x:0", "tensorflow.fetch": ["hidden:0", "y:0"]}
    with tenure.load(MADE / "frozen.pb", settings=settings) as model:
        assert len(model.outputs) == 2
    made("scalar", settings={"onnx.config.session.disable_cpu_ep_fallback": [1, 0]}).dispose()


def test_copies_of_our_own_are_reported():
    with made("batch") as model:
        mine = np.zeros_like(BATCH)
        assert model.run(BATCH, into={"y": mine}).copied == ()
        assert model.run(BATCH.tolist(), into={"y": mine}).copied == ("x",)
        assert asyncio.run(model.run_async(BATCH, into={"y": mine}, copy=False)).copied == ("y",)


def test_a_stuck_listener_holds_up_no_await_and_only_so_many_events_wait():
    events, stuck, free = [], threading.Event(), threading.Event()

    def listener(event):
        events.append(event)
        stuck.set()
        free.wait(120)

    with made("scalar") as model, tenure.listen(listener, "trimmed"):
        model.trim()
        assert stuck.wait(30)
        try:
            for _ in range(10_050):
                model.trim()
            assert asyncio.run(asyncio.wait_for(model.run_async(1), 30))["y"] == 2
        finally:
            free.set()
    assert len(events) == 1 + 10_000


@pytest.mark.parametrize("how", ["cancel", "twice", "timeout"])
@pytest.mark.needs("tensorflow")
def test_nothing_is_written_once_a_cancelled_await_has_ended(how):
    async def main():
        task = asyncio.ensure_future(model.run_async([300], into={"y": mine}))
        await asyncio.sleep(0.03)
        if how == "timeout":
            task = asyncio.wait_for(task, 0.001)
        for _ in range({"cancel": 1, "twice": 2}.get(how, 0)):
            task.cancel()
            await asyncio.sleep(0)
        with pytest.raises((asyncio.CancelledError, TimeoutError)):
            await task
        mine[:] = -1

    mine = np.zeros(1, np.float32)
    with made("slow", "tensorflow") as model:  # which cannot stop, so dispose waits for the run
        model.run([0])
        asyncio.run(main())
    assert mine == -1


def test_a_pickle_from_the_first_release_opens():
    with pickle.loads((Path(__file__).parent / "released.pickle").read_bytes()) as model:
        assert (model.name, model.threads) == ("stored", 1)
        assert (model.run(BATCH)["y"] == 2 * BATCH + 1).all()
