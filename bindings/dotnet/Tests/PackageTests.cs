using System.Diagnostics;
using System.Text.RegularExpressions;

namespace Tenure.Tests;

/// <summary>New programs outside the checkout, made from docs/dotnet.md and examples/dotnet.</summary>
static class PackageTests
{
    const string NeedsSdk = "it needs the SDK, and WindowsTests runs what that published";

    static string Project => Path.Join(Root, "bindings/dotnet/Tenure");

    static string[] Blocks(string language) =>
    [
        .. Regex.Matches(
            File.ReadAllText(Path.Join(Root, "docs/dotnet.md")), $"```{language}\n(.*?)```", RegexOptions.Singleline)
            .Select(match => match.Groups[1].Value),
    ];

    static void NewApp(string folder)
    {
        Directory.CreateDirectory(folder);
        File.Copy(Path.Join(Root, "bindings/dotnet/nuget.config"), Path.Join(folder, "nuget.config"));
        File.WriteAllText(Path.Join(folder, "App.csproj"), """
            <Project Sdk="Microsoft.NET.Sdk">
              <PropertyGroup>
                <OutputType>Exe</OutputType>
                <TargetFramework>net10.0</TargetFramework>
                <ImplicitUsings>enable</ImplicitUsings>
                <Nullable>enable</Nullable>
                <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
                <RunAnalyzers>false</RunAnalyzers>
              </PropertyGroup>
            </Project>
            """);
    }

    static void AddToProject(string folder, string xml)
    {
        string file = Path.Join(folder, "App.csproj");
        File.WriteAllText(file, File.ReadAllText(file).Replace("</Project>", xml + "</Project>"));
    }

    [Test(NotOnWindows = NeedsSdk)]
    public static void TheManualsExamplesRunThroughAProjectReference()
    {
        using var app = new TemporaryFolder();
        NewApp(app.Path);
        AddToProject(app.Path, Blocks("xml")[1].Replace("path/to/tenure", Root));
        string[] examples = Blocks("csharp");
        File.WriteAllText(app["Program.cs"], "using System.Runtime.InteropServices;\nusing Tenure;\n"
            + string.Concat(examples.Select(example => $"{{\n{example.Replace("using Tenure;", "")}}}\n")));
        foreach (string model in new[] { "batch.onnx", "batch.tflite", "batch.savedmodel", "classifier.onnx" })
            File.CreateSymbolicLink(app[model], Made(model));

        Shell.Succeed(new("dotnet", ["build", "-c", "Release", "-m:1"]) { WorkingDirectory = app.Path });
        string output = Shell.Succeed(new(app["bin/Release/net10.0/App"]) { WorkingDirectory = app.Path });
        // Each line that prints says what, in a comment.
        string[] promised = [.. Regex.Matches(string.Concat(examples), @"Console\.WriteLine.*// (.*)").Select(
            match => match.Groups[1].Value)];
        True(promised.Length >= examples.Length);
        Same(promised, output.TrimEnd().Split('\n'));
    }

    [Test(NotOnWindows = NeedsSdk)]
    public static void APackageFromALocalFeedRunsWithItsVendoredEngine()
    {
        using var folder = new TemporaryFolder();
        string app = folder["app"], engines = Path.Join(app, "engines"), published = folder["published"];
        NewApp(app);
        File.Copy(Path.Join(Root, "examples/dotnet/Program.cs"), Path.Join(app, "Program.cs"));
        AddToProject(app, Blocks("xml")[0]);
        Shell.Succeed(new("dotnet", ["pack", Project, "--no-build", "-m:1", "-o", folder["feed"]]));

        ProcessStartInfo Bare(string program, params string[] arguments)
        {
            var start = new ProcessStartInfo(program, arguments) { WorkingDirectory = app };
            foreach (string name in start.Environment.Keys.Where(name => name.StartsWith("TENURE_")).ToArray())
                start.Environment.Remove(name);
            start.Environment["XDG_CACHE_HOME"] = folder["cache"];
            start.Environment["NUGET_PACKAGES"] = folder["packages"];
            return start;
        }
        Directory.CreateDirectory(Path.Join(engines, "tflite"));
        File.Copy(Variable("TENURE_TFLITE"), engines + "/tflite/liblitert-lm.so");
        Shell.Succeed(Bare("dotnet", "publish", "-m:1", "--source", folder["feed"], "-o", published));
        Directory.Delete(engines, recursive: true);
        Directory.Delete(folder["packages"], recursive: true);

        string program = Path.Join(published, "App");
        True(Shell.Succeed(Bare(program, Made("batch.tflite"))).Contains("y: float32[-1, 3] starts with 1, 1, 1"));
        True(Shell.Succeed(Bare(program, Made("batch.tflite"), "--isolate")).Contains("starts with 1, 1, 1"));
        string command = Directory.GetFiles(published, "tenure", SearchOption.AllDirectories).Single();
        True(Shell.Succeed(Bare(command, "--version")).Contains(Runtime.Version));

        (int status, _, string errors) = Shell.Run(Bare(program, Made("batch.onnx")));
        True(status == 1 && errors.Contains(" engines install onnx`"), errors);
    }
}
