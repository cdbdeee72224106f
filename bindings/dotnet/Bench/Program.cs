// Prints rows of language, measure, peer, value, spread and target. `dev bench tiny` stops after Tiny.
using System.Diagnostics;
using System.Runtime.InteropServices;
using Tenure;
using Tenure.Tests;

const string Peer = "tenure's C call";

if (args is ["--memory", string alone, string setting])
{
    (double held, double peak, double left, _) = HeldAndLeft(alone, threeThreads: setting == "three threads");
    string what = $"{HeavyName(alone)}, {setting}";
    if (setting == "main thread")
    {
        Row($"{what}: held after runs (MiB)", "", $"{held:F1}", "", "");
        Row($"{what}: peak (MiB)", "", $"{peak:F1}", "", "");
    }
    string target = setting == "jemalloc" ? "" : alone == "tensorflow" ? ">= 95%" : ">= 99%";
    Row($"{what}: memory back on dispose", "", $"{100 * (1 - left / held):F2}%", "", target);
    return;
}

using (var tiny = Model.Load(Real("tiny.onnx"), On("onnx")))
{
    using Tensor x = Prepare(tiny, [3, 4, 5]), y = Tensor.Zeros(DType.Float32, 3, 4, 5),
        sum = Tensor.Zeros(DType.Float32, 3, 4, 5);
    void Reusing(int times)
    {
        for (int i = 0; i < times; i++)
            tiny.RunInto([("x", x), ("y", y)], [("sum", sum)]);
    }
    void Fresh(int times)
    {
        for (int i = 0; i < times; i++)
            tiny.Run(("x", x), ("y", y)).Dispose();
    }
    Compare("Tiny, reused tensors: time", Reusing, InC(tiny, reuse: true), 1000, 201, "<= 1.3");
    Compare("Tiny, new outputs: time", Fresh, InC(tiny, reuse: false), 1000, 201, "<= 1.3");
    Compare("Tiny, control: time", InC(tiny, reuse: true), InC(tiny, reuse: true), 1000, 201, "");

    long before = GC.GetAllocatedBytesForCurrentThread();
    Reusing(10_000);
    long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
    Row("Tiny, reused tensors: managed bytes a run", "", $"{allocated / 10_000.0}", "", "0");
}
if (args is ["tiny"])
    return;

foreach (string engine in new[] { "onnx", "tflite" })
{
    (string path, long[] shape) = Heavy(engine);
    using var model = Model.Load(path, On(engine));
    using Tensor input = Prepare(model, shape);
    Compare($"{HeavyName(engine)}: time", _ => model.Run(input).Dispose(), InC(model, reuse: false), 1, 31, "");
}
foreach (string engine in Every.Split(' '))
{
    foreach (string each in new[] { "main thread", "three threads", "jemalloc" })
    {
        ProcessStartInfo child = Shell.Self("--memory", engine, each);
        if (each == "jemalloc")
            child.Environment["LD_PRELOAD"] = "libjemalloc.so.2";
        Console.Write(Shell.Succeed(child));
    }
}

static string HeavyName(string engine) =>
    $"{engine switch { "onnx" => "OCR", "tensorflow" => "64 MiB", _ => "Pose" }} on {engine}";

static void Row(string measure, string peer, string value, string spread, string target) =>
    Console.WriteLine(string.Join('\t', ".NET", measure, peer, value, spread, target));

static void Compare(string measure, Action<int> ours, Action<int> theirs, int times, int pairs, string target)
{
    double Time(Action<int> work)
    {
        double start = peer_cpu_microseconds();
        work(times);
        return (peer_cpu_microseconds() - start) / times;
    }
    // Long enough for the runtime to compile the hot path for good.
    for (var warming = Stopwatch.StartNew(); warming.ElapsedMilliseconds < 1500;)
        _ = Time(ours) + Time(theirs);

    var samples = new List<(double Ours, double Theirs)>();
    for (int i = 0; i < pairs; i++)
    {
        double first = Time(i % 2 == 0 ? ours : theirs), second = Time(i % 2 == 0 ? theirs : ours);
        samples.Add(i % 2 == 0 ? (first, second) : (second, first));
    }
    double[] ratios = [.. samples.Select(sample => sample.Ours / sample.Theirs).Order()];
    Row(measure, Peer, $"{ratios[pairs / 2]:F2}", $"{ratios[pairs / 4]:F2}-{ratios[pairs * 3 / 4]:F2}", target);
    Console.Error.WriteLine(
        $"{measure}: {samples.Min(each => each.Ours):F2} µs at best, against {samples.Min(each => each.Theirs):F2}");
}

static Tensor Prepare(Model model, long[] shape)
{
    var input = Tensor.Zeros(DType.Float32, shape);
    Require(peer_prepare(model.Id, shape, shape.Length, (nuint)input.AsBytes().Length));
    return input;
}

static Action<int> InC(Model model, bool reuse) => times => Require(peer_run(model.Id, times, reuse ? 1 : 0));

static void Require(Status status)
{
    if (status != Status.Ok)
        throw new TenureException(status, $"The peer failed: {status}");
}

[DllImport("peer")] static extern Status peer_prepare(ulong model, long[] shape, int rank, nuint bytes);

[DllImport("peer")] static extern double peer_cpu_microseconds();

[DllImport("peer")] static extern Status peer_run(ulong model, int times, int reuse);
