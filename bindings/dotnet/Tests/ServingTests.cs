using System.Collections.Concurrent;
using System.Text.RegularExpressions;

namespace Tenure.Tests;

/// <summary>Reloading, counts, the cache, and memory that goes back by itself.</summary>
static class ServingTests
{
    /// <summary>Renames one of the made files over the folder's model.</summary>
    static string Deploy(string file, TemporaryFolder folder)
    {
        File.Copy(Made(file), folder["new"]);
        File.Move(folder["new"], folder["model"], overwrite: true);
        return folder["model"];
    }

    [Test]
    public static async Task AReloadRenewsAllThatDescribesTheModel()
    {
        using var folder = new TemporaryFolder();
        using var model = Model.Load(Deploy("batch.onnx", folder));
        Works(model);
        var events = new ConcurrentQueue<MemoryEvent>();
        Runtime.MemoryChanged += events.Enqueue;

        Deploy("metadata.onnx", folder);
        model.Reload();
        Same([2f, 3], model.First<float>(Floats(1, 2)));
        Same([2L], model.Inputs[0].Shape);
        Eventually(() => events.Any(each => each.Kind == MemoryEventKind.Reloaded && each.ModelId == model.Id));
        Runtime.MemoryChanged -= events.Enqueue;

        Deploy("override.onnx", folder);
        await model.ReloadAsync();
        Same([10f, 20], model.First<float>(("x", Floats(1, 2)), ("gain", 10)));

        Deploy("add.onnx", folder);
        Throws<TenureException>(model.Reload);
        Throws<TenureException>(() => model.ReloadAsync());
        Same([2f, 4], model.First<float>(Floats(1, 2)));
        Equal(2, model.Stats.Reloads);
    }

    [Test]
    public static async Task RunsThatRaceReloadsEachGetOneVersionsAnswer()
    {
        using var folder = new TemporaryFolder();
        using var model = Model.Load(Deploy("override.onnx", folder), On("onnx"));
        var reloading = Task.Run(() =>
        {
            for (int i = 0; i < 20; i++)
            {
                Deploy(i % 2 == 0 ? "metadata.onnx" : "override.onnx", folder);
                model.Reload();
            }
        });
        while (!reloading.IsCompleted)
            True(model.First<float>(Floats(1, 2)) is [2, 3 or 4]);
        await reloading;
    }

    [Test]
    public static void CountsForAModelAndTheProcess()
    {
        long before = Runtime.Stats.Runs;
        using var model = Model.Load(Made("fails.onnx"), new() { Name = "größe" });
        model.Suspend();
        for (int i = 0; i < 3; i++)
            model.Run(("index", i), ("x", new float[4])).Dispose();
        for (int i = 0; i < 2; i++)
            Fails(Status.EngineFailed, () => model.Run(("index", -100), ("x", new float[4])));
        Stats stats = model.Stats;
        Equal(new Stats(5, 2, 1, 0, 0, stats.Running, stats.Waiting), stats);
        True(stats is { Running.TotalSeconds: > 1e-6 and < 60, Waiting.TotalSeconds: > 1e-6 and < 60 });
        Equal(before + 5, Runtime.Stats.Runs);
        True(Regex.IsMatch(Runtime.GetMetrics(), """(?m)^tenure_model_runs_total\{.*"größe".*\} 5$"""));
    }

    [Test]
    public static async Task AModelIsPreparedInTheFolderThatItWasGiven()
    {
        using var folder = new TemporaryFolder();
        LoadOptions options = On("onnx") with { CacheFolder = folder.Path };
        using var model = Model.Load(Made("big.onnx"), options);
        True(!model.IsPrepared);
        await model.PrepareAsync();
        True(model.IsPrepared && model.Unprepared is null && Directory.EnumerateFileSystemEntries(folder.Path).Any());
        True(Math.Min(model.Memory.Shared.Now, Runtime.Memory.Shared.Now) > 60 << 20);

        using var off = Model.Load(Made("big.onnx"), options with { Cache = false });
        Fails(Status.Unsupported, off.Prepare, off.Unprepared);
    }

    [Test(Alone = true)]
    public static async Task ACancelledLoadLeavesTheQueueForRoom()
    {
        using Model slow = Load("slow", "onnx");
        using var stop = new CancellationTokenSource();
        slow.Trim();
        Runtime.SetBudget(32 << 20);
        Task<Outputs> running = slow.RunAsync([Steps(int.MaxValue)], null, stop.Token);
        True(SpinWait.SpinUntil(() => slow.Memory.Scratch.Now > 0, TimeSpan.FromSeconds(60)));
        using var soon = new CancellationTokenSource(100);
        Throws<OperationCanceledException>(() => Model.LoadAsync(Made("big.onnx"), null, soon.Token));
        (await Model.LoadAsync(Made("add.onnx"))).Dispose();
        await stop.CancelAsync();
        Throws<OperationCanceledException>(() => running);
    }

    [Test(Alone = true)]
    public static void IdleMemoryGoesBackAfterTheTimeThatWasSet()
    {
        Runtime.SetIdleTrim(null);
        using Model model = Load("scratch", "onnx");
        model.Run(new float[4096]).Dispose();
        Thread.Sleep(200);
        double held = Resident();
        Runtime.SetIdleTrim(TimeSpan.FromMilliseconds(10));
        model.Run(new float[4096]).Dispose();
        True(SpinWait.SpinUntil(() => Resident() < held - 12, TimeSpan.FromSeconds(8)));
        Throws<ArgumentOutOfRangeException>(() => Runtime.SetIdleTrim(TimeSpan.FromSeconds(-1)));
    }
}
