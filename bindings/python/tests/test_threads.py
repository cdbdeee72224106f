import asyncio
import ctypes
import gc
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure
from support import (
    BATCH,
    FOREVER,
    LONG,
    MIB,
    WINDOWS,
    eventually,
    in_use,
    made,
    path_of,
    script,
    stays_flat,
)


def test_threads_share_a_model(engine):
    with made("batch", engine) as model, ThreadPoolExecutor(4) as pool:
        batches = [BATCH[: 1 + n % 4] + n for n in range(200)]
        for x, outputs in zip(batches, pool.map(model.run, batches), strict=True):
            assert (outputs["y"] == 2 * x + 1).all()


def test_replacing_the_model_that_four_threads_run(engine):
    current, done = [made("batch", engine)], threading.Event()

    def serve():
        answers = 0
        while not done.is_set() or not answers:
            try:
                assert (current[0].run(BATCH)["y"] == 2 * BATCH + 1).all()
                answers += 1
            except tenure.DisposedError:
                pass

    def replace(times):
        for _ in range(times):
            old, current[0] = current[0], made("batch", engine)
            old.dispose()
        return in_use()

    with ThreadPoolExecutor(4) as pool:
        servers = [pool.submit(serve) for _ in range(4)]
        try:
            before, after = replace(100 if LONG else 5), replace(1000 if LONG else 15)
        finally:
            done.set()
    current[0].dispose()
    assert [server.result() for server in servers] and after - before < 8 * MIB


def until_running():
    """Until the process has burnt more time than only the `slow` model would."""
    start = time.process_time()
    eventually(lambda: time.process_time() - start > 0.1)


def test_a_thread_that_is_terminated_mid_run_leaves_no_model(engine):
    idents = []

    def work():
        with made("slow", engine) as own:
            idents.append(threading.get_ident())
            while True:
                own.run([50])

    with made("slow", engine) as other, ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        eventually(lambda: idents)
        until_running()
        terminate = ctypes.pythonapi.PyThreadState_SetAsyncExc
        assert terminate(ctypes.c_ulong(idents[0]), ctypes.py_object(SystemExit)) == 1
        assert isinstance(working.exception(), SystemExit)
        assert tenure.models() == [other] and other.run([2])["y"] == 2


def others_ran_during(call, other=lambda: None):
    """With no forced switches, another thread runs only if the call lets go of the GIL."""
    gate, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (ran.append(gate.wait()), other()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.set()
        call()
        return bool(ran)
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_the_gil_is_released():
    # Below the public calls, whose own Python code may release it too.
    model = tenure.Model._blank()
    options = tenure._options.native_options(path_of("big"), {"threads": 1})
    assert others_ran_during(lambda: model._load(options, None))
    model.dispose()
    steps = np.array([200], np.int32)
    with made("slow") as model, ThreadPoolExecutor(1) as pool:
        assert others_ran_during(lambda: model.run(steps))
        token = tenure.Token()
        pool.submit(model.run, FOREVER, token=token)
        until_running()
        assert others_ran_during(model.dispose, token.cancel)


def soon(action):
    timer = threading.Thread(target=lambda: (until_running(), action()))
    timer.start()
    return timer


def interrupt():
    if WINDOWS:  # where kill() would end the process
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)


@pytest.fixture
def default_interrupts():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("token", [None, tenure.Token()], ids=["plain", "with_token"])
@pytest.mark.parametrize("engine", ["onnx", "tflite", "litert"])
def test_ctrl_c_cancels_a_run(engine, token, default_interrupts):
    with made("slow", engine) as model:
        for _ in range(2):
            signal.signal(signal.SIGINT, signal.default_int_handler)  # as notebooks do
            with pytest.raises(KeyboardInterrupt):
                soon(interrupt)
                model.run(FOREVER, token=token)
            assert model.run([2], token=token)["y"] == 2


def test_ctrl_c_ends_a_wait_for_room_and_other_threads_go_on(default_interrupts):
    x = np.zeros((1, 512), np.float32)
    with made("big", cache=False) as big, made("slow") as slow, ThreadPoolExecutor(1) as pool:
        big.run(x)
        big.suspend()
        tenure.set_budget(big.memory.total.peak)
        slow.trim()
        assert not slow.memory.scratch.now
        pool.submit(slow.run, FOREVER)
        try:
            eventually(lambda: slow.memory.scratch.now)
            with pytest.raises(KeyboardInterrupt):
                soon(interrupt)
                big.run(x)
            assert (big.state, big.stats.resumes) == ("suspended", 0)
        finally:
            slow.dispose(cancel=True)
        tenure.set_budget(None)
        assert not big.run(x)["y"].any()


def test_a_load_that_is_given_up_leaves_the_queue_for_room(default_interrupts):
    with made("slow") as slow, ThreadPoolExecutor(1) as pool:
        slow.trim()
        tenure.set_budget(32 * MIB)
        pool.submit(slow.run, FOREVER)
        try:
            eventually(lambda: slow.memory.scratch.now)
            with pytest.raises(KeyboardInterrupt):
                soon(interrupt)
                made("big")
            with pytest.raises(TimeoutError):
                asyncio.run(asyncio.wait_for(tenure.load_async(path_of("big")), 0.1))
            made("add").dispose()
        finally:
            slow.dispose(cancel=True)


@pytest.mark.needs("tensorflow")
def test_ctrl_c_is_not_lost_where_the_engine_cannot_stop(default_interrupts):
    with made("slow", "tensorflow") as model:
        with pytest.raises(KeyboardInterrupt):
            soon(interrupt)
            while True:
                model.run([100])
        assert model.run([2])["y"] == 2


def test_a_handler_that_does_not_raise_is_called_and_the_run_goes_on(default_interrupts):
    token = tenure.Token()
    with made("slow") as model:
        model.run([0])
        signal.signal(signal.SIGINT, lambda *_: soon(token.cancel))
        soon(interrupt)
        with pytest.raises(tenure.CancelledError):
            model.run(FOREVER, token=token)
        assert token.cancelled and model.run([2])["y"] == 2


def test_ctrl_c_between_runs_or_on_other_threads_cancels_nothing(default_interrupts):
    with made("slow") as model, ThreadPoolExecutor(1) as pool:
        model.run([0])
        running = pool.submit(model.run, [300])
        with pytest.raises(KeyboardInterrupt):
            interrupt()
            time.sleep(30)
        assert running.result()["y"] == 300 and model.run([2])["y"] == 2


@pytest.mark.parametrize("engine", ["onnx", "tflite", "litert"])
def test_tokens_timeouts_and_dispose_end_a_run(engine):
    with made("slow", engine) as model, ThreadPoolExecutor(1) as pool:
        for run in (model.run, lambda *a, **k: pool.submit(model.run, *a, **k).result()):
            token = tenure.Token()
            soon(token.cancel)
            for _ in range(2):
                with pytest.raises(tenure.CancelledError):
                    run(FOREVER, token=token)
            assert token.cancelled and run([2])["y"] == 2
        with pytest.raises(TimeoutError):
            model.run(FOREVER, timeout=0.05)
        timer = soon(lambda: model.dispose(cancel=True))
        with pytest.raises((tenure.CancelledError, tenure.DisposedError)):
            model.run(FOREVER)
        timer.join()


def test_awaited_runs(engine):
    async def main():
        async with await tenure.load_async(path_of("batch", engine), engine=engine) as model:
            results = await asyncio.gather(*(model.run_async(BATCH + n) for n in range(50)))
            mine = np.zeros_like(BATCH)
            assert (await model.run_async(BATCH.tolist(), into={"y": mine}))["y"] is mine
            assert (mine == 2 * BATCH + 1).all()
            with pytest.raises(tenure.InvalidArgumentError, match="x"):
                await model.run_async(BATCH.T)
        with pytest.raises(tenure.DisposedError):
            await model.run_async(BATCH)
        await model.dispose_async()
        with pytest.raises(tenure.NotFoundError):
            await tenure.load_async(path_of("nothing"))
        return results

    for n, outputs in enumerate(asyncio.run(main())):
        assert (outputs["y"] == 2 * (BATCH + n) + 1).all()


def test_an_awaited_runs_input_may_change_right_after_the_call(engine):
    with made("batch", engine) as model:
        x, data = BATCH.copy(), bytearray(BATCH)
        runs = [model.run_async(x), model.run_async(data), model.run_async(x + 0, copy=False)]
        x[:] = -1
        x.resize(0)
        data.clear()
        gc.collect()
        results = [asyncio.run(run) for run in runs]
    assert all((outputs["y"] == 2 * BATCH + 1).all() for outputs in results)
    assert all("x" in outputs.copied for outputs in results[:2])
    assert engine != "onnx" or "x" not in results[2].copied


def test_an_input_that_is_read_in_place_cannot_be_resized_until_the_run_ends():
    with made("batch") as model:
        data = bytearray(BATCH)
        run = model.run_async(data, copy=False)
        with pytest.raises(BufferError):
            data.clear()
        assert (asyncio.run(run)["y"] == 2 * BATCH + 1).all()
        data.clear()


def test_the_loop_turns_during_load_run_and_dispose():
    async def turns_during(work):
        task, turns = asyncio.ensure_future(work), 0
        while not task.done():
            await asyncio.sleep(0)
            turns += 1
        return turns, task.result()

    async def main():
        turns, big = await turns_during(tenure.load_async(path_of("big")))
        big.dispose()
        assert turns > 10
        model = made("slow")
        assert (await turns_during(model.run_async([200])))[0] > 10
        running = asyncio.ensure_future(model.run_async([600]))
        await asyncio.to_thread(until_running)
        assert (await turns_during(model.dispose_async()))[0] > 10
        assert (await running)["y"] == 600

    asyncio.run(main())


def test_cancelling_a_task_cancels_its_run_or_drops_its_load():
    async def main():
        with made("slow") as model:  # whose dispose would wait for ever
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(model.run_async(FOREVER), 0.1)
        loading = asyncio.ensure_future(tenure.load_async(path_of("big")))
        await asyncio.sleep(0)
        loading.cancel()

    loads = len(tenure._model.by_id)
    asyncio.run(main())
    eventually(lambda: sum(isinstance(each, tenure.Model) for each in gc.get_objects()) <= loads)
    eventually(lambda: not tenure.models())


@pytest.mark.needs("time")
def test_awaited_runs_leave_memory_flat():
    async def runs():
        for _ in range(10):
            await asyncio.gather(*(model.run_async(x) for _ in range(10)))

    x = np.ones((200, 3), np.float32)
    with made("batch") as model:
        assert stays_flat(lambda: asyncio.run(runs()), 30, MIB)


def test_dispose_without_waiting():
    with made("slow") as model, ThreadPoolExecutor(1) as pool:
        token = tenure.Token()
        running = pool.submit(model.run, FOREVER, token=token)
        until_running()
        model.dispose(wait=False)
        assert model.disposed
        token.cancel()
        assert isinstance(running.exception(), tenure.CancelledError | tenure.DisposedError)


@pytest.mark.needs("time")
def test_dispose_without_waiting_frees_and_starts_no_python_thread():
    done = script("""
        import threading
        model = made("big")
        held = resident()
        model.dispose(wait=False)
        eventually(lambda: held - resident() > 48 * MIB)
        print(model.state, threading.active_count())
    """)
    assert done.stdout == "disposed 1\n"


def test_reading_delegates_does_not_disturb_another_threads_run():
    with made("batch") as model, ThreadPoolExecutor(2) as pool:
        done = threading.Event()

        def read():
            while not done.is_set():
                assert model.delegates == ()

        interval = sys.getswitchinterval()
        sys.setswitchinterval(1e-6)
        reader = pool.submit(read)
        try:
            for _ in range(3000):
                assert model.run([[1, 2, 3]])["y"].tolist() == [[3, 5, 7]]
        finally:
            done.set()
            sys.setswitchinterval(interval)
        reader.result()
