using System.Diagnostics;

namespace Tenure.Tests;

static class Shell
{
    public static ProcessStartInfo Self(params string[] arguments) => new(Environment.ProcessPath, arguments);

    public static (int Status, string Output, string Errors) Run(ProcessStartInfo start)
    {
        start.RedirectStandardOutput = start.RedirectStandardError = true;
        using var process = Process.Start(start);
        Task<string> output = process.StandardOutput.ReadToEndAsync(), errors = process.StandardError.ReadToEndAsync();
        if (!process.WaitForExit(TimeSpan.FromMinutes(Fixtures.Long ? 25 : 4)))
            process.Kill(entireProcessTree: true);
        process.WaitForExit();
        return (process.ExitCode, output.Result, errors.Result);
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
    public string Path { get; } = Directory.CreateTempSubdirectory("tenure dotnet é ").FullName;

    public string this[string name] => System.IO.Path.Join(Path, name);

    public void Dispose() => Directory.Delete(Path, recursive: true);
}
