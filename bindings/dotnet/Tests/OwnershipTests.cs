using System.Buffers;
using System.Collections.Concurrent;
using System.Runtime.InteropServices;

namespace Tenure.Tests;

static class OwnershipTests
{
    static readonly float[] X = [1, 2, 3], Y = [3, 5, 7];

    delegate void Deleter(nint managed);

    /// <summary>Native memory behind a Memory, at an offset from an aligned address.</summary>
    sealed unsafe class NativeFloats(int offset) : MemoryManager<float>
    {
        readonly byte* block = (byte*)NativeMemory.AlignedAlloc(256, 64);
        public int Pins, Unpins;

        public nint Address => (nint)block + offset;

        public NativeFloats Filled()
        {
            X.CopyTo(GetSpan());
            return this;
        }

        public override Span<float> GetSpan() => new((void*)Address, 3);

        public override MemoryHandle Pin(int elementIndex = 0)
        {
            Pins++;
            return new((float*)Address + elementIndex, default, this);
        }

        public override void Unpin() => Unpins++;

        protected override void Dispose(bool disposing) => NativeMemory.AlignedFree(block);
    }

    /// <summary>Feeds it in every way, sees that it is untouched, and disposes it twice.</summary>
    static void FeedThenDispose(Model model, Tensor x, AllocationType type, Action whileAlive = null)
    {
        for (int i = 0; i < 2; i++)
        {
            Same(Y, model.First<float>(("x", x)));
            using Outputs later = model.RunAsync(("x", x)).Result;
            Same(Y, later["y"].ToArray<float>());
            Fails(Status.InvalidArgument, () => model.Run(("x", x), ("nothing", x)));
            Equal(type, x.AllocationType);
            Same(X, x.ToArray<float>());
        }
        whileAlive?.Invoke();
        x.Dispose();
        x.Dispose();
        Equal(AllocationType.None, x.AllocationType);
        Throws<ObjectDisposedException>(() => model.Run(("x", x)), "Tensor was disposed!");
    }

    [Test(Every)]
    public static void APinnedArrayIsUnpinnedOnce(string engine)
    {
        using Model model = Load("batch", engine);
        long before = PinnedObjects();
        (WeakReference array, Tensor tensor) = Apart(() =>
        {
            float[] pixels = [.. X];
            return (new WeakReference(pixels), Tensor.Pin(pixels, 1, 3));
        });
        FeedThenDispose(model, tensor, AllocationType.GCHandle, () => Equal(before + 1, PinnedObjects()));
        Equal(before, PinnedObjects());
        True(Gone(array));
        GC.KeepAlive(tensor);
    }

    [Test(Every)]
    public static void ABlockIsFreedOnceAlignedOrNot(string engine)
    {
        using Model model = Load("batch", engine);
        foreach (int offset in new[] { 0, 4, 1 })
        {
            using NativeFloats memory = new NativeFloats(offset).Filled();
            var freed = new List<nint>();
            Tensor x = Tensor.Adopt(memory.Address, DType.Float32, [1, 3], freed.Add);
            FeedThenDispose(model, x, AllocationType.Marshal, () => Equal(0, freed.Count));
            Same([memory.Address], freed);
            Collect();
            Equal(1, freed.Count);
        }
        FeedThenDispose(model, Tensor.Adopt(Block(X), DType.Float32, [1, 3]), AllocationType.Marshal);
    }

    [Test(Every)]
    public static void APointerIsLeftAloneAndItsOwnerDropped(string engine)
    {
        using Model model = Load("batch", engine);
        foreach (int offset in new[] { 0, 4 })
        {
            using NativeFloats memory = new NativeFloats(offset).Filled();
            (WeakReference owner, Tensor x) = Apart(() =>
            {
                object kept = new();
                return (new WeakReference(kept), Tensor.FromPointer(memory.Address, DType.Float32, [1, 3], kept));
            });
            FeedThenDispose(model, x, AllocationType.FromPointer, () => True(!Gone(owner)));
            True(Gone(owner));
            GC.KeepAlive(x);

            FeedThenDispose(
                model, Tensor.Pin(memory.Memory, 1, 3), AllocationType.FromPointer, () => Equal(0, memory.Unpins));
            Equal((1, 1), (memory.Pins, memory.Unpins));
            Same(X, memory.GetSpan().ToArray());
        }
    }

    [Test(Every)]
    public static void ACopyAndAnOutputAreFreedNatively(string engine)
    {
        using Model model = Load("batch", engine);
        float[] source = [.. X];
        var copy = Tensor.From(source, 1, 3);
        source[0] = 99;
        FeedThenDispose(model, copy, AllocationType.Engine);

        using Model identity = Load("identity_float32", engine);
        var large = Tensor.From(new float[8 << 20]);
        Outputs outputs = identity.Run(large);
        Equal(AllocationType.Engine, outputs[0].AllocationType);
        identity.Dispose();
        double before = Resident();
        large.Dispose();
        outputs.Dispose();
        AtMost(-30, Resident() - before);
    }

    [Test("tensorflow")]
    public static void TensorFlowsCopyOfAMisalignedBufferIsReported(string engine)
    {
        using Model model = Load("batch", engine);
        float[] array = GC.AllocateArray<float>(64, pinned: true);
        int aligned = (int)(-Marshal.UnsafeAddrOfPinnedArrayElement(array, 0) & 63) / sizeof(float);
        foreach ((int offset, string[] copied) in new (int, string[])[] { (0, []), (1, ["x"]) })
        {
            using NativeFloats memory = new NativeFloats(offset * sizeof(float)).Filled();
            X.CopyTo(array, aligned + offset);
            int frees = 0;
            Tensor[] tensors =
            [
                Tensor.Adopt(memory.Address, DType.Float32, [1, 3], _ => frees++),
                Tensor.FromPointer(memory.Address, DType.Float32, [1, 3]),
                Tensor.Pin(array.AsMemory(aligned + offset, 3), 1, 3),
            ];
            foreach (Tensor x in tensors)
            {
                AllocationType type = x.AllocationType;
                using Outputs now = model.Run(x), later = model.RunAsync(x).Result;
                Same(copied, now.CopiedInputs);
                Same(copied, later.CopiedInputs);
                bool[] report = new bool[2];
                model.RunInto([x], [new float[3]], copied: report);
                Equal(offset != 0, report[0]);
                FeedThenDispose(model, x, type, () => Equal(x == tensors[0] ? 0 : 1, frees));
            }
            Equal(1, frees);
        }
    }

    [Test(Every)]
    public static void AnOutputNeverHoldsOrAliasesItsInput(string engine)
    {
        using Model model = Load("identity_float32", engine);
        using NativeFloats memory = new NativeFloats(0).Filled();
        int frees = 0;
        var x = Tensor.Adopt(memory.Address, DType.Float32, [3], _ => frees++);
        using Outputs outputs = model.Run(x);
        x.Dispose();
        Equal(1, frees);
        memory.GetSpan().Clear();
        Same(X, outputs[0].ToArray<float>());
    }

    [Test(Every)]
    public static void ARunUnpinsItsTemporariesAsItReturns(string engine)
    {
        using Model model = Load("add", engine);
        using NativeFloats memory = new NativeFloats(0).Filled();
        using Model batch = Load("batch", engine);
        long before = PinnedObjects();
        float[] a = new float[6];
        model.Run(("a", a), ("b", new float[2, 3])).Dispose();
        Fails(Status.InvalidArgument, () => model.Run(("a", a), ("b", new int[6])));
        Fails(Status.InvalidArgument, () => model.Run(("a", a), ("b", new object())));
        Fails(Status.InvalidArgument, () => batch.Run(("x", memory.Memory), ("nothing", new object())));
        Same(Y, batch.First<float>(("x", memory.Memory)));
        Equal((2, 2), (memory.Pins, memory.Unpins));
        Equal(before, PinnedObjects());
    }

    [Test]
    public static void AFailedCreationReleasesBeforeItThrows()
    {
        int frees = 0;
        long before = PinnedObjects();
        Fails(Status.InvalidArgument, () => Tensor.Adopt(64, DType.Float32, [-1], _ => frees++));
        Fails(Status.InvalidArgument, () => Tensor.Adopt(64, DType.Float32, [long.MaxValue, 4], _ => frees++));
        Throws<ArgumentException>(() => Tensor.Adopt(64, DType.String, [1], _ => frees++));
        Equal(3, frees);
        Fails(Status.InvalidArgument, () => Tensor.Pin(new float[5], 2, 3));
        Fails(Status.InvalidArgument, () => Tensor.FromPointer(0, DType.Float32, [3]));
        Throws<ArgumentException>(() => Tensor.Pin(new string[1]));
        Throws<ArgumentException>(() => Tensor.Pin(new char[1]));
        Equal(before, PinnedObjects());
    }

    [Test(Every)]
    public static async Task MemoryThatARunStillUsesIsNotReleased(string engine)
    {
        using Model model = Load("slow", engine);
        int frees = 0;
        nint block = Marshal.AllocHGlobal(4);
        Marshal.WriteInt32(block, 20);
        var steps = Tensor.Adopt(block, DType.Int32, [1], address =>
        {
            Marshal.WriteInt32(address, 0);
            Interlocked.Increment(ref frees);
        });
        // Behind these, the run has not read its input yet when that is disposed.
        Task<Outputs>[] ahead = [.. Enumerable.Range(0, 8).Select(_ => model.RunAsync(Steps(20)))];
        Task<Outputs> running = model.RunAsync(steps);
        steps.Dispose();
        Equal(AllocationType.None, steps.AllocationType);
        Compact();
        using Outputs outputs = await running;
        Same([20f], outputs[0].ToArray<float>());
        Eventually(() => frees == 1);
        Marshal.FreeHGlobal(block);
        Array.ForEach(await Task.WhenAll(ahead), each => each.Dispose());
    }

    [Test]
    public static void EachDisposeReleasesOnItsOwnThreadBeforeItReturns()
    {
        static void Churn()
        {
            for (int i = 0; i < 30_000; i++)
            {
                int thread = 0;
                Tensor.Adopt(64, DType.UInt8, [1], _ => thread += Environment.CurrentManagedThreadId).Dispose();
                Equal(Environment.CurrentManagedThreadId, thread);
            }
        }
        Task.WaitAll(Enumerable.Range(0, 8).Select(_ => Task.Factory.StartNew(Churn, TaskCreationOptions.LongRunning)));
    }

    [Test]
    public static void AReleaseMayThrowOrDisposeOtherTensors()
    {
        var logs = new ConcurrentQueue<LogEvent>();
        Runtime.Logged += logs.Enqueue;
        int frees = 0;
        var inner = Tensor.Adopt(64, DType.UInt8, [1], _ => frees++);
        Tensor.Adopt(64, DType.UInt8, [1], _ => inner.Dispose()).Dispose();
        Equal(1, frees);
        Tensor.Adopt(64, DType.UInt8, [1], _ => throw new IOException("no such pool")).Dispose();
        Eventually(() => logs.Any(log => log.Message.Contains("no such pool")));
        Runtime.Logged -= logs.Enqueue;
    }

    [Test(Every)]
    public static void AViewStaysValidOrThrows(string engine)
    {
        // Large enough for pages of its own, which fault once they are freed.
        float[] x = [.. Enumerable.Range(0, 300_000).Select(i => (float)i)];
        using Model model = Load("identity_float32", engine);
        Outputs read = model.Run(x), written = model.Run(x);
        Tensor tensor = read[0];
        TensorView<float> view = tensor.AsView<float>();
        True(view.Read(span =>
        {
            OnNewThread(read.Dispose);
            return span.SequenceEqual(x);
        }));
        written[0].AsView<float>().Write(span =>
        {
            written.Dispose();
            span.Clear();
        });
        Equal(0, model.Memory.Tensors.Now);
        Action[] uses =
        [
            () => _ = view[0], () => view[0] = 1, () => view.Read(_ => { }), () => view.Write(_ => { }),
            () => view.CopyTo(x), () => view.CopyFrom(x), () => tensor.AsSpan<float>(),
            () => view.DangerousGetMemory(),
        ];
        Array.ForEach(uses, use => Throws<ObjectDisposedException>(use, "Tensor was disposed!"));
    }

    [Test]
    public static void AViewChecksItsBoundsAndLetsGoWhenItThrows()
    {
        float[] array = new float[3];
        long before = PinnedObjects();
        Tensor tensor = Tensor.Pin(array), readOnly = Tensor.Pin(new ReadOnlyMemory<float>(array));
        TensorView<float> view = tensor.AsView<float>(), fixedView = readOnly.AsView<float>();
        view.CopyFrom(X);
        view[0] = 9;
        Same([9f, 2, 3], fixedView.Read(span => span.ToArray()));
        Throws<IndexOutOfRangeException>(() => view[3]);
        Throws<ArgumentException>(() => view.CopyTo(new float[2]));
        Throws<ArgumentException>(() => view.CopyFrom(new float[2]));
        Throws<IOException>(() => view.Write(_ => throw new IOException()));
        Action[] writes =
        [
            () => fixedView[0] = 1, () => fixedView.Write(_ => { }), () => fixedView.CopyFrom(X),
            () => readOnly.AsSpan<float>(), () => fixedView.DangerousGetMemory(),
        ];
        Array.ForEach(writes, write => Throws<InvalidOperationException>(write, "read-only"));
        tensor.Dispose();
        readOnly.Dispose();
        Equal(before, PinnedObjects());
    }

    [Test]
    public static unsafe void SharesPinsAndExportsEachHoldTheMemory()
    {
        int frees = 0;
        var tensor = Tensor.Adopt(Block(X), DType.Float32, [3], block =>
        {
            Marshal.FreeHGlobal(block);
            frees++;
        });
        Memory<float> view = tensor.AsView<float>().DangerousGetMemory()[1..];
        Same([2f, 3f], view.ToArray());
        MemoryHandle pin = view.Pin(), sameHandle = pin;
        Tensor share = tensor.Share();
        nint exported = tensor.ToDLPack();
        tensor.Dispose();

        Throws<ObjectDisposedException>(() => view.ToArray());
        Equal(2f, *(float*)pin.Pointer);
        pin.Dispose();
        sameHandle.Dispose();
        using (var imported = Tensor.FromDLPack(exported))
        {
            Equal(AllocationType.Marshal, imported.AllocationType);
            Same(X, imported.ToArray<float>());
        }
        Equal((AllocationType.Marshal, 0), (share.AllocationType, frees));
        share.Dispose();
        Equal(1, frees);
    }

    [Test]
    public static unsafe void ADLPackDeleterRunsOnceAndNeverOnTheFinalizersThread()
    {
        var threads = new ConcurrentQueue<bool>();
        using var source = Tensor.From(X);
        nint exported = source.ToDLPack();
        nint* slot = (nint*)exported + 2;
        nint own = *slot;
        Deleter deleter = managed =>
        {
            threads.Enqueue(Thread.CurrentThread.IsThreadPoolThread);
            ((delegate* unmanaged<nint, void>)own)(managed);
        };
        *slot = Marshal.GetFunctionPointerForDelegate(deleter);
        Same(X, Apart(() => Tensor.FromDLPack(exported).ToArray<float>()));
        Collect();
        Eventually(() => !threads.IsEmpty);
        Same([true], threads);

        // One of a major version that is unknown.
        exported = source.ToDLPack();
        *(int*)exported = 99;
        ((nint*)exported)[2] = Marshal.GetFunctionPointerForDelegate(deleter);
        Throws<TenureException>(() => Tensor.FromDLPack(exported));
        Equal(2, threads.Count);
        GC.KeepAlive(deleter);
    }

    [Test]
    public static void EveryDisposedObjectThrows()
    {
        Model model = Load("batch", "onnx");
        Outputs outputs = model.Run(X);
        Tensor y = outputs[0];
        outputs.Dispose();
        model.Dispose();
        model.Dispose();
        Func<object>[] onModel =
        [
            () => model.Run(X), () => model.RunAsync(X), () => model.Inputs, () => model.Signatures, () => model.Memory,
            () => model.Metadata, () => model.Delegates, model.ToJson, model.GetRecipe, model.TrimAsync,
            model.EndProfiling,
        ];
        foreach (Func<object> use in onModel)
            Throws<ObjectDisposedException>(use, "Model was disposed!");
        foreach (Action use in new[] { model.Trim, model.Reset, () => model.Suspend(), () => model.Resume() })
            Throws<ObjectDisposedException>(use, "Model was disposed!");
        Func<object>[] onValues =
        [
            () => outputs[0], () => outputs["y"], () => outputs.Count, () => y.AsView<float>(), () => y.Shape,
            () => y.AsBytes(), y.ToArray<float>, y.Share, () => y.ToDLPack(),
            () => y.ConvertTo(DType.Float64), () => Sequence.Of(y),
        ];
        foreach (Func<object> use in onValues)
            Throws<ObjectDisposedException>(use);
        True(model.IsDisposed && y.IsDisposed);
        model.DisposeAsync().AsTask().Wait();
    }
}
