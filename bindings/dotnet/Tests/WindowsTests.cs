using System.Diagnostics;
using System.IO.Compression;

namespace Tenure.Tests;

/// <summary>The apps that build-for-windows has published, where no variable names an engine.</summary>
static class WindowsTests
{
    static string OnnxRuntime => Path.GetFullPath("onnxruntime.dll", Variable("TENURE_ONNXRUNTIME"));

    sealed class App : IDisposable
    {
        readonly TemporaryFolder folder = new();

        public App(string published)
        {
            LoadingTests.Copy(Path.Join(AppContext.BaseDirectory, "..", published), folder["app"]);
            Native = folder[published == "portable" ? @"app\runtimes\win-x64\native" : "app"];
        }

        public string Native { get; }

        public string this[string name] => folder[name];

        public ProcessStartInfo Start => Bare(Shell.App(folder[@"app\App.dll"], Real("ocr_cls.onnx")));

        public ProcessStartInfo Bare(ProcessStartInfo start)
        {
            foreach (string name in start.Environment.Keys.Where(name => name.StartsWith("TENURE_")).ToArray())
                start.Environment.Remove(name);
            start.Environment.Remove("XDG_CACHE_HOME");
            start.Environment["LOCALAPPDATA"] = folder["cache"];
            return start;
        }

        /// <summary>It prints whether the model is prepared and isolated, and the answer, for three loads.</summary>
        public void Answers()
        {
            using var model = Model.Load(Real("ocr_cls.onnx"));
            float[] pixels = [.. Enumerable.Range(0, 3 * 48 * 192).Select(i => i % 16 / 16f)];
            using var x = Tensor.Pin(pixels, 1, 3, 48, 192);
            float[] expected = model.First<float>(x);
            string[][] lines = [.. Shell.Succeed(Start).TrimEnd().Split('\n').Select(line => line.Split(' '))];
            Same(["False False", "True False", "True True"], lines.Select(line => $"{line[0]} {line[1]}"));
            foreach (string[] line in lines)
                Same([true, true], line[2..].Zip(expected, (a, b) => Math.Abs(float.Parse(a) - b) < 1e-4));
        }

        public void Dispose() => folder.Dispose();
    }

    // Microsoft.ML.OnnxRuntime has its library in runtimes/win-x64/native, so it lands beside ours.
    [Test(OnlyOnWindows = true)]
    public static void APublishedAppUsesTheEngineOfMicrosoftsPackage()
    {
        foreach (string published in new[] { "portable", "win-x64" })
        {
            using var app = new App(published);
            File.Copy(OnnxRuntime, Path.Join(app.Native, "onnxruntime.dll"));
            app.Answers();
            Shell.Succeed(app.Bare(new(Path.Join(app.Native, "tenure.exe"), ["inspect", Made("batch.onnx")])));
        }
    }

    [Test(OnlyOnWindows = true)]
    public static void AnAppsOwnCommandInstallsTheEngineThatItLacks()
    {
        using var app = new App("portable");
        (int status, _, string errors) = Shell.Run(app.Start);
        True(status == 1 && errors.Contains("native") && errors.Contains(" engines install onnx`"), errors);

        string site = Path.GetFullPath(@"..\..\..", OnnxRuntime);
        string about = Directory.GetDirectories(site, "onnxruntime-*.dist-info").Single();
        string wheel = app[Path.GetFileNameWithoutExtension(about) + "-cp311-cp311-win_amd64.whl"];
        using (ZipArchive zip = ZipFile.Open(wheel, ZipArchiveMode.Create))
        {
            foreach (string file in new[] { OnnxRuntime, about + @"\METADATA", about + @"\WHEEL" })
            {
                zip.CreateEntryFromFile(
                    file, Path.GetRelativePath(site, file).Replace('\\', '/'), CompressionLevel.NoCompression);
            }
        }
        Shell.Succeed(
            app.Bare(new(Path.Join(app.Native, "tenure.exe"), ["engines", "install", "onnx", "--from", wheel])));
        app.Answers();
    }

    [Test(OnlyOnWindows = true)]
    public static void APathMayBeLongAndItsFileReplacedWhileTheModelIsLoaded()
    {
        using var folder = new TemporaryFolder();
        string path = Path.Join(Directory.CreateDirectory(folder[new('a', 240)]).FullName, "модель 🙂");
        foreach (string engine in Present)
        {
            File.Copy(Made("batch", engine), path);
            using var model = Model.Load(path, On(engine));
            Equal(path, model.Path);
            File.Copy(Made("add", engine), path, overwrite: true);
            File.Delete(path);
            Works(model);
        }
    }

    [Test(OnlyOnWindows = true)]
    public static void TheEnginesThatWindowsLacksSaySo()
    {
        Throws<TenureException>(() => Load("batch", "litert"), "Use the engine \"tflite\"");
        Throws<TenureException>(() => Load("batch", "tensorflow"), "Python");
    }
}
