using System.Runtime.InteropServices;

namespace Tenure.Tests;

static class RunTests
{
    /// <summary>So many runs that the last is still queued when the test goes on.</summary>
    static readonly int Crowd = 50 * Environment.ProcessorCount;

    static float[] Read(string file) => MemoryMarshal.Cast<byte, float>(File.ReadAllBytes(file)).ToArray();

    [Test("onnx tflite litert")]
    public static void ARealModelAgreesWithTheEnginesOwnPackage(string engine)
    {
        string file = engine == "onnx" ? "ocr_rec.onnx" : "face_detection_short_range.tflite";
        string folder = Made("expected/" + Path.GetFileNameWithoutExtension(file));
        var rows = File.ReadLines(folder + "/index.tsv").Select(line => line.Split('\t')).Select(row => (
            Input: row[0].StartsWith("input"), Name: row[1], Data: Read($"{folder}/{row[0]}.bin"),
            Shape: row[3].Split(',').Select(long.Parse).ToArray())).ToLookup(row => row.Input);
        using var model = Model.Load(Real(file), On(engine));
        using var x = Tensor.Pin(rows[true].Single().Data, rows[true].Single().Shape);
        using Outputs outputs = model.Run(x);
        Same([.. rows[false].Select(row => row.Name)], outputs.Names);
        foreach (var row in rows[false])
        {
            Same(row.Shape, outputs[row.Name].Shape);
            double error = row.Data.Zip(outputs[row.Name].ToArray<float>(), (a, b) => Math.Abs(a - b)).Max();
            AtMost(1e-3 * row.Data.Max(Math.Abs), error);
        }
    }

    [Test(Every)]
    public static void OutputsHaveTheAuthorsNamesAndOrder(string engine)
    {
        using Model model = Load("twelve", engine), odd = Load("odd_names", engine);
        using Outputs all = model.Run(Floats(0, 0));
        Same([.. Enumerable.Range(0, 12).Select(i => $"output_{i}")], all.Select(pair => pair.Key));
        for (int i = 0; i < all.Count; i++)
        {
            Equal(100f + i, all[i].AsView<float>()[0]);
            True(all[i] == all[$"output_{i}"] && all[i] == all[model.Outputs[i].TensorName]);
        }
        Throws<KeyNotFoundException>(() => all["scores"], "scores", "output_11");
        Throws<ArgumentOutOfRangeException>(() => all[12]);
        Throws<InvalidCastException>(() => all[0].AsView<int>().Length, "float32");

        using Outputs some = model.Run([Floats(0, 0)], new() { Outputs = ["output_10", "output_2"] });
        Same([110f, 102], some.Select(pair => ((Tensor)pair.Value).ToArray<float>()[0]));
        Fails(Status.InvalidArgument, () => model.Run([Floats(0, 0)], new() { Outputs = ["scores"] }), "scores");

        using var raw = Model.Load(Made("twelve", engine), On(engine) with { Order = ValueOrder.Graph });
        Equal(engine == "onnx", raw.Outputs.Select(spec => spec.Name).SequenceEqual(all.Names));
        using Outputs strange = odd.Run(("in/put:0", Floats(0, 1)));
        Same([4f, 5], strange["größe \"1\""].ToArray<float>());
    }

    [Test(Every)]
    public static void EachRunHasItsOwnShapesAndOutputsOutliveTheModel(string engine)
    {
        Model batch = Load("batch", engine);
        Outputs[] runs = [batch.Run(Floats(1, 1, 1)), batch.Run(new float[3, 3]), batch.Run(Floats(2, 2, 2))];
        batch.Dispose();
        Same([1L, 3, 1], runs.Select(run => run[0].Shape[0]));
        Same([3f, 1, 5], runs.Select(run => run[0].ToArray<float>().Distinct().Single()));
        Array.ForEach(runs, run => run.Dispose());

        using Model positives = Load("positives", engine);
        Same([1f, 3], positives.First<float>(Floats(1, -2, 3)));
        Same([], positives.First<float>(Floats(-1)));
    }

    [Test("tflite litert tensorflow")]
    public static void SignaturesAreChosenByKey(string engine)
    {
        using Model model = Load("signatures", engine), undecided = Load("no_default", engine);
        Same(["double", "serving_default", "square"], model.Signatures.Select(each => each.Key).Order());
        Same([4f, 5], model.First<float>(Floats(3, 4)));
        using Outputs squares = model.Run([Floats(3, 4)], new() { Signature = "square" });
        Same([9f, 16], squares["y"].ToArray<float>());
        Throws<TenureException>(() => model.Run([Floats(3, 4)], new() { Signature = "cube" }), "cube", "square");
        Throws<TenureException>(() => undecided.Run(Floats(3, 4)), "double", "square");
    }

    [Test(Every)]
    public static async Task ReusedTensorsAllocateNothing(string engine)
    {
        using Model model = Load("add", engine);
        float[] sum = new float[6], loose = new float[6];
        using Tensor a = Tensor.From(Floats(1, 2, 3, 4, 5, 6), 2, 3), into = Tensor.Pin(sum, 2, 3);
        var options = new RunOptions { Timeout = TimeSpan.FromMinutes(1) };
        long Allocated()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int i = 0; i < 500; i++)
            {
                model.RunInto([("a", a), ("b", a)], [("sum", into)]);
                model.RunInto([a, a], [into], options);
                into.AsView<float>().CopyTo(loose);
                into.AsView<float>().Read(static span => span[0]);
            }
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        Allocated();
        Equal(0, Allocated());
        Same([2f, 4, 6, 8, 10, 12], sum);

        await model.RunIntoAsync([a, into], [loose]);
        Same([3f, 6, 9, 12, 15, 18], loose);
        Fails(Status.InvalidArgument, () => model.RunInto([a, a], [("sum", new List<float>())]), "sum");
        Fails(Status.InvalidArgument, () => model.RunInto([a, a], [("sum", new ReadOnlyMemory<float>(loose))]), "sum");
        Fails(Status.InvalidArgument, () => model.RunInto([a, a], [new int[6]]), "sum");
    }

    [Test(Every)]
    public static async Task AnAsyncRunTakesItsArraysAsTheyWereAtTheCall(string engine)
    {
        await using Model model = await Model.LoadAsync(Made("slow", engine), On(engine));
        int[] steps = [0];
        var runs = new List<Task<Outputs>>();
        for (steps[0] = 1; steps[0] <= 12; steps[0]++)
            runs.Add(model.RunAsync(steps));
        Compact();
        Outputs[] results = await Task.WhenAll(runs);
        Same([.. Enumerable.Range(1, 12).Select(i => (float)i)], results.Select(each => each[0].ToArray<float>()[0]));
        Same(["steps"], results[0].CopiedInputs);
        Array.ForEach(results, each => each.Dispose());
    }

    [Test(Every)]
    public static void RunsCanBeCancelledOrTimeOut(string engine)
    {
        using Model model = Load("slow", engine);
        // A token cannot stop TensorFlow's run in progress, but it stops the ones queued behind it.
        bool stops = engine != "tensorflow";
        Feed[] slow = [Steps(stops ? 1_000_000 : 150)];
        using var source = new CancellationTokenSource();
        Task<Outputs>[] runs =
            [.. Enumerable.Range(0, stops ? 1 : Crowd).Select(_ => model.RunAsync(slow, source.Token))];
        source.CancelAfter(20);
        Equal(source.Token, Throws<OperationCanceledException>(() => runs[^1]).CancellationToken);
        True(runs[^1].IsCanceled);
        Throws<OperationCanceledException>(() => model.Run(slow, null, source.Token));
        Throws<OperationCanceledException>(() => Model.LoadAsync(Made("slow", engine), null, source.Token));
        if (stops)
        {
            using var soon = new CancellationTokenSource(20);
            Throws<OperationCanceledException>(() => model.Run(slow, null, soon.Token));
        }
        Fails(Status.TimedOut, () => model.Run([Steps(1_000_000)], new() { Timeout = TimeSpan.FromMilliseconds(20) }));
        Same([2f], model.First<float>(Steps(2)));
    }

    [Test(Every)]
    public static async Task DisposeAsyncRefusesAtOnceAndEndsAfterTheRuns(string engine)
    {
        Model model = Load("slow", engine);
        Task<Outputs>[] runs = [.. Enumerable.Range(0, Crowd).Select(_ => model.RunAsync(Steps(50)))];
        ValueTask disposing = model.DisposeAsync();
        Throws<ObjectDisposedException>(() => model.Run(Steps(1)), "Model was disposed!");
        await disposing;
        True(!Runtime.Models.Contains(model));
        Throws<ObjectDisposedException>(() => runs[^1], "Model was disposed!");
        foreach (Task<Outputs> run in runs)
        {
            await ((Task)run).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            using Outputs outputs = run.Exception?.InnerException is ObjectDisposedException ? null : run.Result;
            True(outputs is null || outputs[0].ToArray<float>()[0] == 50);
        }
    }

    [Test(Every)]
    public static async Task DisposeCanStopRuns(string engine)
    {
        foreach (bool blocking in new[] { true, false })
        {
            Model model = Load("slow", engine);
            Task<Outputs> endless = model.RunAsync(Steps(int.MaxValue));
            await Task.Delay(30);
            if (blocking)
                model.CancelAndDispose();
            else
                await model.CancelAndDisposeAsync();
            True(Throws<Exception>(() => endless) is ObjectDisposedException or OperationCanceledException);
        }
    }
}
