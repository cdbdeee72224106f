using System.IO.Compression;
using System.Runtime.InteropServices;

namespace Tenure.Tests;

static class LoadingTests
{
    public static void Copy(string from, string to)
    {
        if (File.Exists(from))
        {
            File.Copy(from, to);
            return;
        }
        Directory.CreateDirectory(to);
        foreach (string entry in Directory.GetFileSystemEntries(from))
            Copy(entry, Path.Join(to, Path.GetFileName(entry)));
    }

    static byte[] Zip(string member)
    {
        using var bytes = new MemoryStream();
        using (var archive = new ZipArchive(bytes, ZipArchiveMode.Create))
            archive.CreateEntry(member);
        return bytes.ToArray();
    }

    static string OneFile(string engine) => engine == "tensorflow" ? Made("frozen.pb") : Made("batch", engine);

    [Test(Every)]
    public static void AFileThatIsNoModelIsToldWhatItIs(string engine)
    {
        using var folder = new TemporaryFolder();
        byte[] whole = File.ReadAllBytes(OneFile(engine));
        (byte[], string)[] strangers =
        [
            ([], "empty"), (whole[..(whole.Length / 2)], "damaged"), ([.. "<!DOCTYPE html>"u8], "web page"),
            ([.. "version https://git-lfs.github.com/spec/v1\n"u8], "Git LFS"), ([0x1f, 0x8b, 8, 0], "gzip"),
            (Zip("model"), "zip"), (Zip("model.weights.h5"), "Keras"), (Zip("archive/data.pkl"), "PyTorch"),
        ];
        foreach ((byte[] bytes, string what) in strangers)
        {
            File.WriteAllBytes(folder["model"], bytes);
            Fails(Status.BadModel, () => Model.Load(bytes, On(engine)), what);
            Fails(Status.BadModel, () => Model.LoadAsync(folder["model"], On(engine)), what);
        }
    }

    [Test(Every)]
    public static async Task BytesAreCopiedAndMayLieAnywhere(string engine)
    {
        byte[] bytes = [0, .. File.ReadAllBytes(OneFile(engine))];
        using var model = Model.Load(bytes.AsSpan(1), On(engine) with { Name = "größe" });
        Task<Model> loading = Model.LoadAsync(bytes.AsMemory(1), On(engine));
        Array.Clear(bytes);
        using Model later = await loading, again = Model.FromRecipe(model.GetRecipe());
        model.Suspend();
        Array.ForEach([model, later, again], Works);
        Equal(("größe", null), (again.Name, again.Path));
    }

    [Test(Every)]
    public static void APathMayHoldSpacesAndAnyLetters(string engine)
    {
        using var folder = new TemporaryFolder();
        Copy(Made("batch", engine), folder["modèle 模型"]);
        using var model = Model.Load(folder["modèle 模型"], On(engine));
        Works(model);
        Equal(folder["modèle 模型"], model.Path);
    }

    [Test(Alone = true)]
    public static void ExternalDataIsFoundBesideTheModelAndNowhereElse()
    {
        using var folder = new TemporaryFolder();
        Copy(Made("external"), folder["copy"]);
        Environment.CurrentDirectory = folder.Path;
        byte[] bytes = File.ReadAllBytes("copy/model.onnx");
        using Model byPath = Model.Load("copy/model.onnx"), byBytes = Model.Load(bytes, new() { Folder = "copy" });
        Environment.CurrentDirectory = "/";
        Runtime.SuspendAll();
        Equal((255f, 255f), (byPath.First<float>(new float[256])[^1], byBytes.First<float>(new float[256])[^1]));

        Throws<TenureException>(() => Model.Load(bytes), "weights.bin");
        Throws<TenureException>(() => Model.Load(Made("external/escape.onnx")), "outside its folder");
        File.Delete(folder["copy/weights.bin"]);
        Fails(Status.NotFound, () => Model.Load(folder["copy/model.onnx"]), "weights.bin");
    }

    [Test(Alone = true)]
    public static void AnotherCopyOfAnEngineMayBeInTheProcess()
    {
        var folder = new TemporaryFolder();
        foreach (string engine in Present.Except(["tensorflow"]))
        {
            string library = engine switch
            {
                "onnx" => Directory.GetFiles(
                    Variable("TENURE_ONNXRUNTIME"), Windows ? "onnxruntime.dll" : "libonnxruntime.so*").Single(),
                "litert" => Variable("TENURE_LITERT") + "/libLiteRt.so",
                _ => Variable("TENURE_TFLITE"),
            };
            string copy = folder[Path.GetFileName(library)];
            File.Copy(library, copy);
            NativeLibrary.Load(copy);
            using Model model = Load("batch", engine);
            Works(model);
        }
    }

    [Test(Every)]
    public static void AnAbsentDelegateIsSkippedUnlessItIsRequired(string engine)
    {
        Model With(ModelDelegate one) => Model.Load(Made("batch", engine), On(engine) with { Delegates = [one] });
        using Model model = With("gpu");
        Works(model);
        Same([], model.Delegates);
        Fails(Status.Unsupported, () => With(new("gpu", Required: true)), "gpu");
    }

    [Test]
    public static void ADelegateThatFailsIsDeletedOnceAndLeftOut()
    {
        string plugin = Path.Join(AppContext.BaseDirectory, Windows ? "plugin.dll" : "plugin.so");
        nint journal = NativeLibrary.GetExport(NativeLibrary.Load(plugin), "journal");
        Model With(string name, string mode) => Model.Load(Made(name + ".tflite"), On("tflite") with
        {
            Delegates = [new(plugin, Settings: new Dictionary<string, string> { ["mode"] = mode })],
        });

        // The letters are those of the plug-in's journal.h.
        string events = "";
        foreach ((string mode, string more) in new[] { ("absent", ""), ("refuse", "CD"), ("bad_kernel", "CkfD") })
        {
            using (Model model = With("metadata", mode))
            {
                Same([2f, 3], model.First<float>(Floats(1, 2)));
                Same([], model.Delegates);
            }
            Equal(events += more, Marshal.PtrToStringUTF8(journal));
        }
        Fails(Status.Unsupported, () => With("missing_op", ""), "NoSuchOp");
        Equal(events + "CD", Marshal.PtrToStringUTF8(journal));
    }
}
