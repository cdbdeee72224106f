using System.Collections.Concurrent;

namespace Tenure.Tests;

/// <summary>What the library decides, so that it is the same in every language.</summary>
static class SharedRuleTests
{
    [Test]
    public static void ATimeOfZeroIsTheShortestAndOnlyInfinityIsNever()
    {
        using Model model = Load("slow", "onnx");
        Fails(Status.TimedOut, () => model.Run([Steps(1_000_000)], new() { Timeout = TimeSpan.Zero }));
        model.Run([Steps(20)], new() { Timeout = Timeout.InfiniteTimeSpan }).Dispose();
        model.Run([Steps(20)], new() { Timeout = TimeSpan.MaxValue }).Dispose();
        Throws<ArgumentOutOfRangeException>(() => model.Run([Steps(1)], new() { Timeout = TimeSpan.FromSeconds(-1) }));
        using var idle = Model.Load(Made("batch.onnx"), new() { IdleTimeout = TimeSpan.Zero });
        Eventually(() => idle.Memory.State == ModelState.Suspended);
    }

    [Test]
    public static void ABooleanIsASwitchAndTheLastOfARepeatedKeyCounts()
    {
        static Model With(params bool[] values) => Model.Load(Made("batch.onnx"), new()
        {
            Settings = [.. values.Select(
                value => KeyValuePair.Create("onnx.config.session.disable_cpu_ep_fallback", $"{value}"))],
        });
        Throws<TenureException>(() => With(true), "fallback");
        Throws<TenureException>(() => With(false, true), "fallback");
        using Model model = With(true, false);
        Works(model);
    }

    [Test]
    public static void EveryCopyOfAnInputIsNamed()
    {
        using Model batch = Load("batch", "onnx"), scalar = Load("scalar", "onnx");
        using Model append = Load("sequence", "onnx"), lookup = Load("map", "onnx");
        static string[] Copied(Model model, params Feed[] inputs)
        {
            using Outputs outputs = model.Run(inputs);
            return [.. outputs.CopiedInputs];
        }
        Same([], Copied(batch, Floats(1, 2, 3)));
        Same(["x"], Copied(batch, ("x", Floats(1, 2, 3).ToList())));
        Same(["x"], Copied(scalar, ("x", 2.0)));
        Same(["x"], Copied(lookup, ("x", new Dictionary<string, double> { ["a"] = 1 })));
        Same(["x"], Copied(append, ("x", new[] { Floats(1).ToList() }), ("last", Floats(3))));
    }

    [Test(Alone = true)]
    public static void EventsBehindAStuckHandlerAreCapped()
    {
        const int Most = 10_000;
        using ManualResetEventSlim entered = new(), free = new();
        var seen = new ConcurrentQueue<ulong>();
        Runtime.MemoryChanged += _ => throw new IOException("which stops no other handler");
        Runtime.MemoryChanged += happened =>
        {
            entered.Set();
            free.Wait();
            seen.Enqueue(happened.ModelId);
        };
        Runtime.SetHeapTrim(false);
        byte[] bytes = File.ReadAllBytes(Made("batch.tflite"));
        using Model model = Model.Load(bytes, On("tflite") with { Delegates = ["cpu"] });
        using Model last = Load("batch", "tflite");
        model.Suspend();
        entered.Wait();
        for (int i = 0; i < (Most / 2) + 50; i++)
        {
            model.Resume();
            model.Suspend();
        }
        free.Set();
        Eventually(() => seen.Count > Most);
        last.Suspend();
        Eventually(() => seen.Contains(last.Id));
        Equal(1 + Most + 1, seen.Count);
    }
}
