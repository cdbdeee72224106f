namespace Tenure.Tests;

static class CollectorTests
{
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
        Eventually(() => IsCollected(id));
    }

    [Test(Every)]
    public static void AListedModelIsHeldUntilItIsDropped(string engine)
    {
        ulong id = Apart(() =>
        {
            Model listed = Apart(() =>
            {
                Model loaded = Load("batch", engine);
                return Runtime.Models.Single(loaded.Equals);
            });
            Collect();
            Works(listed);
            return listed.Id;
        });
        Eventually(() => IsCollected(id));
    }

    [Test(Every)]
    public static void AViewKeepsItsTensorAndLetsItBeCollected(string engine)
    {
        using Model model = Load("batch", engine);
        Apart(() =>
        {
            TensorView<float> view = Apart(() => model.Run(Floats(1, 2, 3))[0].AsView<float>());
            Collect();
            Equal(7, view[2]);
            True(model.Memory.Tensors.Now > 0);
            return 0;
        });
        Collect();
        Equal(0, model.Memory.Tensors.Now);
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

    [Test(Every, Alone = true)]
    public static void DroppedModelsAndTensorsPressTheCollector(string engine)
    {
        Load("batch", engine).Dispose();
        double before = Resident(), peak = 0;
        // Without the collector, each of the first two loops would hold over 600 MiB. The first needs no engine.
        for (int i = 0; engine == "tflite" && i < 300; i++, peak = Math.Max(peak, Resident() - before))
            Tensor.FromSpan<byte>(Large);
        for (int i = 0; i < 10; i++, peak = Math.Max(peak, Resident() - before))
            Load("big", engine);
        int small = Long ? 10_000 : Windows || engine == "tensorflow" ? 20 : 300;
        for (int i = 0; i < small; i++, peak = i % 50 == 0 ? Math.Max(peak, Resident() - before) : peak)
            Load("batch", engine);
        Console.WriteLine($"     peak {peak:F0} MiB");
        AtMost(500, peak);
        Eventually(() => Settled() - before < 30);
    }

    static readonly byte[] Large = new byte[4 << 20];
}
