using System.Diagnostics;
using System.Reflection;

namespace Tenure.Tests;

/// <summary>A test. With engines named, it is run once for each, which it takes as its argument.</summary>
[AttributeUsage(AttributeTargets.Method)]
sealed class TestAttribute(string engines = "") : Attribute
{
    public string[] Engines { get; } = engines.Split(' ');

    /// <summary>Runs in a process of its own, whose memory nothing else has touched.</summary>
    public bool Alone { get; init; }
}

static class Program
{
    static readonly TimeSpan Limit = TimeSpan.FromMinutes(Long ? 30 : 5);

    static int Main(string[] arguments)
    {
        if (arguments is ["--exit", string how, string engine])
            return ExitTests.Child(how, engine);
        if (arguments is ["--alone", string only])
        {
            Exception failure = Attempt(All().Single(test => test.Name == only).Run);
            Console.Error.Write(failure);
            return failure is null ? 0 : 1;
        }

        int passed = 0, failed = 0;
        foreach ((string name, bool alone, Action run) in All())
        {
            if (arguments.Length > 0 && !arguments.Any(name.Contains))
                continue;
            var clock = Stopwatch.StartNew();
            using var watchdog = new Timer(_ => Environment.FailFast($"{name} hangs"), null, Limit, Limit);
            Exception failure = Attempt(alone ? () => Console.Write(Shell.Succeed(Shell.Self("--alone", name))) : run);
            Console.WriteLine($"{(failure is null ? "ok  " : "FAIL")} {name} ({clock.Elapsed.TotalSeconds:F1} s)");
            if (failure is not null)
                Console.WriteLine(failure);
            _ = failure is null ? passed++ : failed++;
        }
        Console.WriteLine($"{passed} passed, {failed} failed");
        return failed == 0 && passed > 0 ? 0 : 1;
    }

    static IEnumerable<(string Name, bool Alone, Action Run)> All() =>
        from type in typeof(Program).Assembly.GetTypes()
        from method in type.GetMethods(BindingFlags.Static | BindingFlags.Public)
        let test = method.GetCustomAttribute<TestAttribute>()
        where test is not null
        from engine in test.Engines
        select ($"{type.Name}.{method.Name} {engine}".TrimEnd(), test.Alone, new Action(() =>
            (method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, engine == "" ? [] : [engine], null) as Task)
                ?.GetAwaiter().GetResult()));

    static Exception Attempt(Action run)
    {
        try
        {
            run();
            return null;
        }
        catch (Exception exception)
        {
            return exception;
        }
    }
}
