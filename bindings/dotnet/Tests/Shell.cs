using System.Diagnostics;

namespace Tenure.Tests;

static class Shell
{
    public static ProcessStartInfo Self(params string[] arguments) =>
        Fixtures.Windows ? App(typeof(Shell).Assembly.Location, arguments) : new(Environment.ProcessPath, arguments);

    /// <summary>On Windows the programs have no launcher of their own, which Linux's SDK cannot make.</summary>
    public static ProcessStartInfo App(string assembly, params string[] arguments) =>
        new(Environment.ProcessPath, [assembly, .. arguments]);

    public static (int Status, string Output, string Errors) Run(ProcessStartInfo start)
    {
        start.RedirectStandardOutput = start.RedirectStandardError = true;
        using var process = Process.Start(start);
        Task<string> output = process.StandardOutput.ReadToEndAsync(), errors = process.StandardError.ReadToEndAsync();
        if (!process.WaitForExit(TimeSpan.FromMinutes(Fixtures.Long ? 25 : 4)))
            process.Kill(entireProcessTree: true);
        process.WaitForExit();
        return (process.ExitCode, output.Result.Replace("\r\n", "\n"), errors.Result.Replace("\r\n", "\n"));
    }

    public static string Succeed(ProcessStartInfo start)
    {
        (int status, string output, string errors) = Run(start);
        return status == 0 ? output : throw new InvalidOperationException(
            $"{start.FileName} {string.Join(' ', start.ArgumentList)} ended with {status}:\n{output}{errors}");
    }
}

sealed class TemporaryFolder : IDisposable
{
    public string Path { get; } = Directory.CreateTempSubdirectory("tenure é 模 ").FullName;

    public string this[string name] => System.IO.Path.Join(Path, name);

    public void Dispose() => Directory.Delete(Path, recursive: true);
}
