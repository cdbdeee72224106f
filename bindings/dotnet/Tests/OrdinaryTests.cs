namespace Tenure.Tests;

/// <summary>Ordinary models and inputs, which the engines' own packages take.</summary>
static class OrdinaryTests
{
    const string Both = "tflite litert";

    [Test(Both)]
    public static void PackedFiles(string engine)
    {
        using Model model = Load("packed/deflated", engine);
        Same([new("labels.txt", 8), new("../größe \e.bin", 256), new PackedFile("empty", 0)], model.PackedFiles);
        Same([.. "cat\ndog\n"u8], model.ReadPacked("labels.txt"));
        Same([.. Enumerable.Range(0, 256).Select(i => (byte)i)], model.ReadPacked(model.PackedFiles[1].Name));
        Same([], model.ReadPacked("empty"));
        Fails(Status.NotFound, () => model.ReadPacked("missing"), "It has");
    }

    [Test]
    public static void OneElementForAScalar()
    {
        using Model model = Load("scalar", "onnx");
        using Tensor tensor = Tensor.From(Floats(2));
        foreach (object x in new object[] { 2, Floats(2), new List<float> { 2 }, tensor })
            Same([3f], model.First<float>(("x", x)));
    }

    [Test]
    public static void AWeightIsFedByNameAlone()
    {
        using Model model = Load("override", "onnx");
        Same(["gain"], model.GetSignature().Weights.Select(spec => spec.Name));
        Same([10f, 20], model.First<float>(("gain", 10), ("x", Floats(1, 2))));
        Same([10f, 20], model.First<float>(Floats(1, 2), ("gain", Floats(10))));
        Same([2f, 4], model.First<float>(Floats(1, 2)));
        Fails(Status.InvalidArgument, () => model.Run(Floats(1, 2), Floats(10)), "Too many");
    }

    [Test(Both)]
    public static void Resize(string engine)
    {
        (string Name, Feed[] Feeds)[] cases =
        [
            ("add", [("a", new float[,] { { 1, 2, 3 } }), ("b", new[] { Floats(1, 1, 1) })]),
            ("metadata", [Floats(1, 2, 3)]),
            ("metadata", [("x", Floats(1, 2, 3).AsMemory())]),
        ];
        LoadOptions options = On(engine) with { Settings = new Dictionary<string, string> { ["tflite.resize"] = "1" } };
        foreach ((string name, Feed[] feeds) in cases)
        {
            using Model strict = Load(name, engine), resizing = Model.Load(Made(name, engine), options);
            Fails(Status.InvalidArgument, () => strict.Run(feeds), "tflite.resize");
            Same([2f, 3, 4], resizing.First<float>(feeds));
        }
    }

    [Test]
    public static void ASignatureWithNoOutputsGivesTheGraphs()
    {
        using Model model = Load("empty_signature", "tflite");
        Same([6f], model.First<float>(Floats(1, 1, 1)));
    }

    [Test]
    public static void DetectionsHaveShapesFromTheLoad()
    {
        using Model model = Load("detect", "tflite");
        Same(["1,2,4", "1,2", "1,2", "1"], model.Outputs.Select(spec => string.Join(',', spec.Shape)));
    }
}
