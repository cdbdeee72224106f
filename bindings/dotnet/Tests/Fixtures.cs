using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Tenure.Tests;

/// <summary>
/// The models of tests/models/README.md, and measures of memory. Shared with the benchmark.
/// </summary>
static class Fixtures
{
    public const string Every = "onnx tflite litert tensorflow";

    public static readonly bool Windows = OperatingSystem.IsWindows();

    /// <summary>The engines that this system has.</summary>
    public static readonly string[] Present = Windows ? ["onnx", "tflite"] : Every.Split(' ');

    public static readonly bool Long = Environment.GetEnvironmentVariable("TENURE_LONG") == "1";

    public static readonly string Dev = Path.GetFullPath(Variable("TENURE_DEV"));

    public static string Root => Variable("TENURE_ROOT");

    public static string Variable(string name) =>
        Environment.GetEnvironmentVariable(name) ?? throw new InvalidOperationException(
            $"{name} is not set: use `dev`.");

    public static string Made(string file) => Path.GetFullPath(Path.Join(Dev, "made", file));

    public static string Made(string name, string engine) =>
        Made(name + engine switch { "onnx" => ".onnx", "tensorflow" => ".savedmodel", _ => ".tflite" });

    public static string Real(string file) => Path.Join(Dev, "models", file);

    public static LoadOptions On(string engine) => new() { Engine = engine, Threads = 1 };

    public static Model Load(string name, string engine) => Model.Load(Made(name, engine), On(engine));

    /// <summary>A model of over 60 MiB, with the shape of its one input.</summary>
    public static (string Path, long[] Shape) Heavy(string engine) => engine switch
    {
        "onnx" => (Real("ocr_det.onnx"), [1, 3, 960, 960]),
        "tensorflow" => (Made("big", engine), [1, 512]),
        _ => (Real("pose_landmark_heavy.tflite"), [1, 256, 256, 3]),
    };

    public static T[] First<T>(this Model model, params ReadOnlySpan<Feed> inputs)
    {
        using Outputs outputs = model.Run(inputs);
        return outputs[0].ToArray<T>();
    }

    public static float[] Floats(params float[] values) => values;

    public static Feed Steps(int count) => ("steps", count);

    public static nint Block(params float[] values)
    {
        nint block = Marshal.AllocHGlobal(values.Length * sizeof(float));
        Marshal.Copy(values, 0, block, values.Length);
        return block;
    }

    /// <summary>Runs in a frame of its own, so that nothing it made stays reachable from the caller's.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static T Apart<T>(Func<T> action) => action();

    public static void Compact() => GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);

    public static void Collect()
    {
        for (int i = 0; i < 2; i++)
        {
            Compact();
            GC.WaitForPendingFinalizers();
        }
    }

    public static bool Gone(WeakReference reference)
    {
        Collect();
        return !reference.IsAlive;
    }

    public static bool IsCollected(ulong model)
    {
        Collect();
        return Apart(() => Runtime.Models.All(each => each.Id != model));
    }

    public static long PinnedObjects()
    {
        Collect();
        return GC.GetGCMemoryInfo(GCKind.FullBlocking).PinnedObjectsCount;
    }

    public static double Resident() => ThisProcess.Resident();

    /// <summary>
    /// What is resident once the collector has given back what it can, which leaves the native side to be seen.
    /// </summary>
    public static double Settled()
    {
        Collect();
        GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        return Resident();
    }

    public static void OnNewThread(Action action) =>
        Task.Factory.StartNew(action, TaskCreationOptions.LongRunning).GetAwaiter().GetResult();

    /// <summary>The MiB that a heavy model holds after runs and at most, and leaves as Dispose returns.</summary>
    public static (double Held, double Peak, double Left, int Collections) HeldAndLeft(string engine, bool threeThreads)
    {
        Action<Action> step = threeThreads ? OnNewThread : action => action();
        (double, double, double, int) Cycle(string path, long[] shape)
        {
            using var input = Tensor.Zeros(DType.Float32, shape);
            input.AsView<float>().Write(span => span.Fill(0.5f));
            Model model = null;
            double before = Resident();
            step(() => model = Model.Load(path, On(engine)));
            for (int i = 0; i < 2; i++)
                step(() => model.Run(input).Dispose());
            double held = Resident() - before, peak = held + ThisProcess.BelowPeak();
            int collections = GC.CollectionCount(0);
            step(model.Dispose);
            return (held, peak, Resident() - before, GC.CollectionCount(0) - collections);
        }
        Cycle(Made("batch", engine), [1, 3]);
        (string path, long[] shape) = Heavy(engine);
        return Cycle(path, shape);
    }
}
