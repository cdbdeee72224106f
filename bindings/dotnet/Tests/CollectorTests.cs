using System.Collections.Concurrent;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Tenure.Tests;

static class CollectorTests
{
    [Test(Every)]
    public static void ASpanOutlivesItsUnreachableTensor(string engine)
    {
        True(typeof(Tensor).Assembly.GetCustomAttribute<DebuggableAttribute>()?.IsJITOptimizerDisabled != true);
        var logs = new ConcurrentQueue<LogEvent>();
        Runtime.Logged += logs.Enqueue;
        float[] x = [.. Enumerable.Range(0, 300_000).Select(i => (float)i)];
        var weak = new WeakReference(null);
        using Model model = Load("identity_float32", engine);
        Span<float> span = SpanOf(() => model.Run(x)[0], weak);
        True(Gone(weak));
        model.Run(new float[x.Length]).Dispose();
        model.Dispose();
        True(span.SequenceEqual(x));
        Eventually(() => logs.Any(log => log.Message.Contains("was not disposed")));
        Runtime.Logged -= logs.Enqueue;
    }

    [Test]
    public static void ASpanFollowsItsArrayOnceThatIsUnpinned()
    {
        long before = PinnedObjects();
        var weak = new WeakReference(null);
        Span<float> span = SpanOf(() => Tensor.Pin(Floats(1, 2, 3)), weak);
        Eventually(() => Gone(weak) && PinnedObjects() == before);
        Compact();
        Same([1f, 2, 3], span.ToArray());
    }

    [Test]
    public static void FinalizersReleaseOnceAndNeverWaitForTheCallersCode()
    {
        using var stuck = new ManualResetEventSlim();
        int frees = 0;
        WeakReference owner = Apart(() =>
        {
            Tensor.Adopt(64, DType.UInt8, [1], _ =>
            {
                Interlocked.Increment(ref frees);
                stuck.Wait();
            });
            object kept = new();
            Tensor.FromPointer(64, DType.UInt8, [1], kept);
            return new WeakReference(kept);
        });
        Collect();
        Eventually(() => frees == 1);
        Collect();
        stuck.Set();
        Eventually(() => Gone(owner));
        Equal(1, frees);
    }

    [Test(Every)]
    public static void AnUnreachableModelFinishesItsRunsAndIsThenFreed(string engine)
    {
        (ulong id, Task<Outputs>[] runs) = Apart(() =>
        {
            Model model = Load("slow", engine);
            return (model.Id, Enumerable.Range(0, 4).Select(_ => model.RunAsync(Steps(30))).ToArray());
        });
        Collect();
        foreach (Outputs outputs in Task.WhenAll(runs).Result)
        {
            Same([30f], outputs[0].ToArray<float>());
            outputs.Dispose();
        }
        Eventually(() =>
        {
            Collect();
            return Apart(() => Runtime.Models.All(model => model.Id != id));
        });
    }

    [Test(Every)]
    public static void ConstantCompactionChangesNoAnswer(string engine)
    {
        using Model model = Load("add", engine);
        using var stop = new CancellationTokenSource();
        Task collector = Task.Factory.StartNew(() =>
        {
            for (; !stop.IsCancellationRequested; Thread.Sleep(1))
                GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
        }, TaskCreationOptions.LongRunning);
        for (int i = 0, enough = GC.CollectionCount(1) + 200; GC.CollectionCount(1) < enough; i++)
        {
            float[] a = [i, 1, 2, 3, 4, 5];
            Same([2f * i, 2, 4, 6, 8, 10], model.First<float>(("a", a), ("b", Tensor.Pin(a.ToArray(), 2, 3))));
        }
        stop.Cancel();
        collector.Wait();
        Collect();
    }

    [Test(Alone = true)]
    public static void DroppedModelsAndTensorsPressTheCollector()
    {
        Load("batch", "tflite").Dispose();
        double before = Resident(), peak = 0;
        // Without the collector, each of the first two loops would hold over 1 GiB.
        for (int i = 0; i < 300; i++, peak = Math.Max(peak, Resident() - before))
            Tensor.FromSpan<byte>(Large);
        for (int i = 0; i < 16; i++, peak = Math.Max(peak, Resident() - before))
            Load("big", "tflite");
        for (int i = 0; i < 10_000; i++, peak = i % 500 == 0 ? Math.Max(peak, Resident() - before) : peak)
            Load("batch", "tflite");
        Console.WriteLine($"     peak {peak:F0} MiB");
        AtMost(700, peak);
        Eventually(() => Settled() - before < 30);
    }

    static readonly byte[] Large = new byte[4 << 20];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Span<float> SpanOf(Func<Tensor> make, WeakReference weak)
    {
        Tensor tensor = make();
        weak.Target = tensor;
        return tensor.AsSpan<float>();
    }
}
