using System.Diagnostics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Tenure.Tests;

static class SpanTests
{
    // Large enough for pages of its own, which fault once they are freed.
    static readonly float[] Many = [.. Enumerable.Range(0, 300_000).Select(i => (float)i)];

    static Func<Tensor>[] Makers(Model identity) =>
    [
        () => identity.Run(Many)[0], () => Tensor.From(Many), () => Tensor.Pin(Many.ToArray()),
        () => Tensor.Adopt(Block(Many), DType.Float32, [Many.Length]),
        () =>
        {
            var shared = Tensor.SharedZeros(DType.Float32, Many.Length);
            shared.AsView<float>().CopyFrom(Many);
            return shared;
        },
    ];

    [Test(Every)]
    public static void ASpanOutlivesDispose(string engine)
    {
        using Model model = Load("identity_float32", engine);
        foreach (Func<Tensor> make in Makers(model))
        {
            Tensor one = make(), other = make();
            Span<float> span = one.AsSpan<float>(), ofMemory = other.AsView<float>().DangerousGetMemory().Span;
            one.Dispose();
            other.Dispose();
            Compact();
            model.Run(new float[Many.Length]).Dispose();
            True(span.SequenceEqual(Many) && ofMemory.SequenceEqual(Many));
            span.Clear();
        }
        Equal(0, model.Memory.Tensors.Now);
    }

    [Test(Every)]
    public static void ASpanOutlivesItsForgottenTensorWhichIsFreed(string engine)
    {
        True(typeof(Tensor).Assembly.GetCustomAttribute<DebuggableAttribute>()?.IsJITOptimizerDisabled != true);
        using Model model = Load("identity_float32", engine);
        long pinned = PinnedObjects(), held = Runtime.Memory.Tensors.Now;
        foreach (Func<Tensor> make in Makers(model))
        {
            var weak = new WeakReference(null);
            Span<float> span = SpanOf(make, weak);
            True(Gone(weak));
            AtMost(held, Runtime.Memory.Tensors.Now);
            Eventually(() => PinnedObjects() <= pinned);
            True(span.SequenceEqual(Many));
        }
    }

    [Test(Alone = true)]
    public static void SpansLeaveNothingWithTheOperatingSystem()
    {
        double before = Settled();
        for (int i = 0; i < 100; i++)
        {
            Tensor tensor = Tensor.From(Many);
            tensor.AsSpan<float>().Fill(i);
            if (i % 2 == 0)
                tensor.Dispose();
        }
        Eventually(() => Settled() - before < 15);
    }

    [Test(Every)]
    public static void ASpanAndEveryOtherWayInSeeTheSameElements(string engine)
    {
        using Model model = Load("batch", engine);
        long pinned = PinnedObjects();
        using (Tensor x = Tensor.Zeros(DType.Float32, 1, 3), share = x.Share(), y = Tensor.Zeros(DType.Float32, 1, 3))
        {
            TensorView<float> view = x.AsView<float>();
            Span<float> input = x.AsSpan<float>(), output = y.AsSpan<float>();
            input.Fill(1);
            view[1] = 2;
            share.AsSpan<float>()[2] = 3;
            using (Tensor wide = x.ConvertTo(DType.Float64), imported = Tensor.FromDLPack(x.ToDLPack()))
            {
                Same([1.0, 2, 3], wide.ToArray<double>());
                input[0] = 4;
                Same([4f, 2, 3], imported.ToArray<float>());
            }
            x.Dispose();
            model.RunInto([share], [y]);
            Same([9f, 5, 7], output.ToArray());
            input[0] = 0;
            model.RunIntoAsync([share], [y]).Wait();
            Same([1f, 5, 7], output.ToArray());
            using Outputs outputs = model.Run(share);
            True(engine != "tensorflow" || outputs.CopiedInputs.Count == 0);
        }
        Eventually(() => PinnedObjects() <= pinned);
    }

    [Test]
    public static void AWriteReachesASequenceThatWasMadeBefore()
    {
        using Model model = Load("sequence", "onnx");
        using var item = Tensor.From(Floats(1, 2));
        using var sequence = Sequence.Of(item);
        item.AsSpan<float>()[0] = 9;
        using Outputs outputs = model.Run(("x", sequence), ("last", item));
        Same([9f, 2], ((Tensor)((Sequence)outputs.GetValue("y"))[0]).ToArray<float>());
    }

    [Test]
    public static void ASpanOfTheCallersPointerIsThatMemory()
    {
        nint block = Block(1, 2, 3);
        using (var tensor = Tensor.FromPointer(block, DType.Float32, [3]))
            tensor.AsSpan<float>().Clear();
        Equal(0, Marshal.ReadInt32(block));
        Marshal.FreeHGlobal(block);
    }

    [Test]
    public static void MemoryThatOthersSeeGivesAViewAndNoSpan()
    {
        nint block = Block(1, 2, 3);
        using Tensor owned = Tensor.FromPointer(block, DType.Float32, [3], new object()),
            exported = Tensor.From(Floats(1, 2, 3)), imported = Tensor.FromDLPack(exported.ToDLPack());
        foreach (Tensor tensor in new[] { owned, exported, imported })
        {
            Throws<InvalidOperationException>(() => tensor.AsSpan<float>(), "AsView");
            tensor.AsView<float>()[0]++;
        }
        Equal((2f, 3f), (owned.AsView<float>()[0], exported.AsView<float>()[0]));
        Marshal.FreeHGlobal(block);
    }

    [Test]
    public static void AFirstSpanLosesNoWriteInProgress()
    {
        using Model model = Load("slow", "onnx");
        using Outputs first = model.Run(Steps(1));
        Tensor y = first[0];
        y.AsView<float>().Write(_ => Throws<InvalidOperationException>(() => y.AsSpan<float>(), "writing"));
        using var stop = new CancellationTokenSource();
        Task endless = model.RunIntoAsync([Steps(int.MaxValue)], [y], null, stop.Token);
        try
        {
            Throws<InvalidOperationException>(() => y.AsSpan<float>(), "writing");
        }
        finally
        {
            stop.Cancel();
        }
        Throws<OperationCanceledException>(() => endless);
        model.RunInto([Steps(2)], [y]);
        Equal(2, y.AsSpan<float>()[0]);
    }

    [Test]
    public static void FirstSpansRaceWithRunsAndWrites()
    {
        using Model model = Load("batch", "onnx");
        for (int i = 0; i < 2000; i++)
        {
            using Tensor x = Tensor.From(Floats(1, 0, 0), 1, 3), share = x.Share();
            Parallel.Invoke(
                () => x.AsSpan<float>()[1] = 2, () => share.AsView<float>()[2] = 3, () => share.AsSpan<float>(),
                () => Equal(3, model.First<float>(x)[0]));
            Same([1f, 2, 3], x.ToArray<float>());
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Span<float> SpanOf(Func<Tensor> make, WeakReference weak)
    {
        Tensor tensor = make();
        weak.Target = tensor;
        return tensor.AsSpan<float>();
    }
}
