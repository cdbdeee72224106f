using System.Collections.Concurrent;
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text.Json;

namespace Tenure.Tests;

static class ModelTests
{
    [Test(Every)]
    public static void AModelDescribesItself(string engine)
    {
        using Model model = Load("batch", engine), described = Load("metadata", engine);
        Equal((engine, Made("batch", engine), 1), (model.Engine, model.Path, model.Threads));
        Equal(Engines.Start(engine).Version, model.EngineVersion);
        True(Engines.Names.Contains(engine) && !model.IsStateful && !model.IsIsolated);
        Equal("x: float32[-1, 3]", model.Inputs.Single().ToString());
        Same([engine == "onnx" ? "batch" : "", ""], model.Inputs[0].DimensionNames);
        Equal((ValueKind.Tensor, DType.Float32), (model.Outputs[0].Kind, model.Outputs[0].DType));
        Equal(engine, JsonDocument.Parse(model.ToJson()).RootElement.GetProperty("engine").GetString());
        True(described.Metadata.Single(entry => entry.Key == "labels") is { Text: "cat,dog", IsCustom: true });
    }

    [Test("tflite litert")]
    public static void BinaryMetadataCrosses(string engine)
    {
        using Model described = Load("metadata", engine);
        Same<byte>([0, 1, 255], described.Metadata.Single(entry => entry.Key == "blob").Bytes.ToArray());
    }

    [Test]
    public static void AFailedLoadSaysWhy()
    {
        using var folder = new TemporaryFolder();
        Fails(Status.NotFound, () => Model.LoadAsync(folder["gone.onnx"]), folder["gone.onnx"]);
        Throws<ArgumentException>(() => Model.Load(Made("add.onnx") + "\0.txt"), "NUL");
        Throws<ArgumentOutOfRangeException>(() => Model.Load(Made("add.onnx"), new() { Threads = -1 }));
        var settings = new Dictionary<string, string> { ["onnx.nonsense"] = "1" };
        Fails(
            Status.InvalidArgument, () => Model.Load(Made("add.onnx"), new() { Settings = settings }), "onnx.nonsense");
        using Model batch = Load("batch", "onnx");
        Fails(
            Status.InvalidArgument, () => batch.Run([Floats(1, 2, 3)], new() { Settings = settings }), "onnx.nonsense");
        foreach (string engine in Present)
            Throws<TenureException>(() => Load("missing_op", engine).Run(Floats(1, 2)), "NoSuchOp");
    }

    [Test]
    public static void FilesAreFoundAndCheckedAgain()
    {
        using var folder = new TemporaryFolder();
        File.Copy(Made("batch.tflite"), folder["modèle 1"]);
        using Model model = Model.Load(folder["modèle 1"]),
            mapped = Model.Load(Made("batch.tflite"), new() { MapFiles = true });
        Works(model);
        Works(mapped);
        True(ThisProcess.Maps(Made("batch.tflite")));
        Equal((folder.Path, "modèle 1"), (model.Folder, model.Files.Single()));
        using var moved = Model.FromRecipe(model.GetRecipe(), Made("batch.tflite"));
        Equal(Made("batch.tflite"), moved.Path);
        model.Suspend();
        File.Copy(Made("add.tflite"), folder["modèle 1"], overwrite: true);
        if (Windows)
            Works(model); // from the copy that it keeps there
        else
            Fails(Status.ModelChanged, () => model.Resume());
    }

    [Test]
    public static void OnlyDelegatesInUseAreListed()
    {
        using var model = Model.Load(Made("add.tflite"), On("tflite") with { Delegates = ["gpu", "xnnpack"] });
        Same(["xnnpack"], model.Delegates);
        static Model With(ModelDelegate one) => Model.Load(Made("add.tflite"), On("tflite") with { Delegates = [one] });
        ModelDelegate unknown = new("xnnpack", true, new Dictionary<string, string> { ["nonsense"] = "1" });
        Throws<TenureException>(() => With(unknown), "nonsense");
    }

    [Test]
    public static void AProfileIsWritten()
    {
        using var folder = new TemporaryFolder();
        var settings = new Dictionary<string, string> { ["onnx.profile"] = folder["profile"] };
        using var model = Model.Load(Made("batch.onnx"), new() { Settings = settings });
        Works(model);
        True(File.ReadAllText(model.EndProfiling()).Contains("model_run"));
    }

    [Test("tflite litert tensorflow")]
    public static async Task StateIsKeptUntilItIsDroppedOrReset(string engine)
    {
        using Model model = Load("counter", engine);
        float Count() => model.First<float>(("x", 1))[0];
        True(model.IsStateful);
        Equal(1, Count());
        model.Trim();
        await model.TrimAsync();
        Fails(Status.Stateful, () => model.Suspend());
        Equal(2, Count());
        model.Reset();
        Equal(1, Count());
        await model.ResetAsync();
        Equal(1, Count());
        await model.SuspendAsync(dropState: true);
        Equal(1, Count());
    }

    [Test(Every)]
    public static async Task SuspendingAndResumingAreSeenAsEvents(string engine)
    {
        var events = new ConcurrentQueue<MemoryEvent>();
        Runtime.MemoryChanged += events.Enqueue;
        using Model model = Load("batch", engine);
        model.Suspend();
        Equal(ModelState.Suspended, model.Memory.State);
        Works(model);
        await model.SuspendAsync(hold: true);
        Equal(ModelState.Held, model.Memory.State);
        Fails(Status.Suspended, () => Works(model));
        model.Resume(lazy: true);
        Equal(ModelState.Suspended, model.Memory.State);
        await model.ResumeAsync();
        Equal(ModelState.Ready, model.Memory.State);

        IEnumerable<string> seen =
            events.Where(each => each.ModelId == model.Id).Select(each => $"{each.Kind} {each.Cause}");
        Eventually(() => seen.Count() >= 4);
        Same(["Suspended request", "Resumed run", "Suspended request", "Resumed request"], seen);
        Runtime.MemoryChanged -= events.Enqueue;
    }

    [Test]
    public static async Task LiveModelsAreListedAndSteeredTogether()
    {
        Model[] models = [.. Enumerable.Range(0, 20).Select(_ => Load("batch", "tflite"))];
        Same(models, Apart(() => Runtime.Models.Intersect(models).ToArray()));
        Collect();
        Runtime.TrimAll();
        await Runtime.TrimAllAsync();
        Runtime.SuspendAll(hold: true);
        True(models.All(model => model.Memory.State == ModelState.Held));
        await Runtime.ResumeAllAsync(lazy: true);
        Works(models[0]);
        await Runtime.SuspendAllAsync();
        Runtime.ResumeAll();
        True(models.All(model => model.Memory.State == ModelState.Ready));
        foreach (Model listed in Runtime.Models.Intersect(models))
            listed.Dispose();
        True(models.All(model => model.IsDisposed));
        Throws<ObjectDisposedException>(() => Works(models[0]), "Model was disposed!");
    }

    [Test]
    public static void AnIdleModelIsSuspendedAndAHandlerMayDisposeIt()
    {
        LoadOptions idle = On("onnx") with { IdleTimeout = TimeSpan.FromMilliseconds(30) };
        using Model pinned = Model.Load(Made("batch.onnx"), idle with { Pinned = true }),
            model = Model.Load(Made("batch.onnx"), idle);
        void DisposeIdle(MemoryEvent happened)
        {
            if (happened.ModelId == model.Id && happened.Cause == "idle")
                model.Dispose();
        }
        Runtime.MemoryChanged += DisposeIdle;
        if (model.Memory.State == ModelState.Suspended)
            model.Resume();
        Eventually(() => model.IsDisposed);
        Runtime.MemoryChanged -= DisposeIdle;
        Equal(ModelState.Ready, pinned.Memory.State);
    }

    [Test(Alone = true)]
    public static void BudgetsAndCapsShedBeforeTheyRefuse()
    {
        Runtime.SetBudget(170 << 20);
        Equal(170 << 20, Runtime.Memory.Limit);
        Model[] models = [.. Enumerable.Range(0, 3).Select(_ => Load("big", "onnx"))];
        Equal((ModelState.Suspended, ModelState.Ready), (models[0].Memory.State, models[2].Memory.State));
        True(models[2].Memory.Weights.Now > 60 << 20 && Runtime.Memory.Resident.Basis == MemoryBasis.Measured);
        Runtime.SetBudget(10 << 20);
        Fails(Status.OverBudget, () => models[0].Resume());
        Runtime.SetBudgetShare(0.9);
        True(Runtime.Memory.Limit > 170 << 20);
        Throws<ArgumentOutOfRangeException>(() => Runtime.SetBudget(0));
        Throws<ArgumentOutOfRangeException>(() => Runtime.SetBudgetShare(0));
        Runtime.SetBudget(null);
        Runtime.SetHeapTrim(false);
        Equal(null, Runtime.Memory.Limit);

        using var capped = Model.Load(Made("scratch.onnx"), On("onnx") with { MemoryCap = 16 << 20 });
        Fails(Status.OverBudget, () => capped.Run(new float[20_000]));
        Same([1023f], capped.First<float>(new float[1]));
    }

    [Test(Alone = true)]
    public static void EnginesComeFromWhereTheAppSays()
    {
        Engines.Register("tflite", NativeLibrary.Load(Variable("TENURE_TFLITE")));
        Equal("", Engines.Start("tflite").Library);
        using Model model = Load("batch", "tflite");
        Works(model);
        Fails(Status.InvalidArgument, () => Engines.Start("torch"), "torch");
        True(Path.IsPathRooted(Engines.CacheFolder));
        Equal(typeof(Model).Assembly.GetName().Version.ToString(3), Runtime.Version);
    }

    [Test(Alone = true)]
    public static void TheCopyOfTheLibraryThatIsAlreadyLoadedIsUsed()
    {
        string name = Windows ? "libtenure.dll" : "libtenure.so", copy = new TemporaryFolder()[name];
        File.Copy(Directory.GetFiles(AppContext.BaseDirectory, name, SearchOption.AllDirectories).Single(), copy);
        NativeLibrary.Load(copy);
        Tensor.Scalar(1).Dispose();
        using var self = Process.GetCurrentProcess();
        Same([copy], self.Modules.Cast<ProcessModule>().Where(each => each.ModuleName == name)
            .Select(each => each.FileName).Distinct());
    }

    [Test(Every)]
    public static async Task AnIsolatedModelRunsInAWorker(string engine)
    {
        await using var model = Model.Load(Made("batch", engine), On(engine) with { Isolate = true });
        True(model.IsIsolated);
        Works(model);
        using Tensor x = Tensor.SharedZeros(DType.Float32, 1, 3), pinned = Tensor.Pin(new float[1, 3]);
        using Outputs shared = model.Run(x), copied = await model.RunAsync(pinned);
        Same([1f, 1, 1], shared[0].ToArray<float>());
        Same([1f, 1, 1], copied[0].ToArray<float>());
        Same(["x"], copied.CopiedInputs);
    }

    [Test(Alone = true)]
    public static void AWorkersDeathIsAnExceptionAndTheModelGoesOn()
    {
        var model = Model.Load(Made("slow.onnx"), On("onnx") with { Isolate = true });
        using var worker = Process.GetProcessById(ThisProcess.Children().Single());
        TimeSpan idle = worker.TotalProcessorTime;
        Task<Outputs> endless = model.RunAsync(Steps(int.MaxValue));
        Eventually(() => worker.TotalProcessorTime > idle + TimeSpan.FromMilliseconds(50));
        worker.Kill();
        Fails(Status.Crashed, () => endless, Windows ? "worker" : "SIGKILL");
        Same([2f], model.First<float>(Steps(2)));
        model.Dispose();
        Same([], ThisProcess.Children());
    }
}
