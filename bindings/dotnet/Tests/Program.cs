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

    /// <summary>Why the test is left out on Windows.</summary>
    public string NotOnWindows { get; init; }

    public bool OnlyOnWindows { get; init; }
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
        foreach ((string name, bool alone, string lack, Action run) in All())
        {
            if (arguments.Length > 0 && !arguments.Any(name.Contains))
                continue;
            if (lack is not null)
            {
                Console.WriteLine($"none {name}: {lack}");
                continue;
            }
            var clock = Stopwatch.StartNew();
            using var watchdog = new Timer(_ => Environment.FailFast($"{name} hangs"), null, Limit, Limit);
            Exception failure = Attempt(alone ? () => RunAlone(name) : run);
            Console.WriteLine($"{(failure is null ? "ok  " : "FAIL")} {name} ({clock.Elapsed.TotalSeconds:F1} s)");
            if (failure is not null)
                Console.WriteLine(failure);
            _ = failure is null ? passed++ : failed++;
        }
        Console.WriteLine($"{passed} passed, {failed} failed");
        return failed == 0 && passed > 0 ? 0 : 1;
    }

    // Its temporary files go after it has ended, since Windows cannot delete a library that is loaded.
    static void RunAlone(string name)
    {
        using var folder = new TemporaryFolder();
        ProcessStartInfo start = Shell.Self("--alone", name);
        start.Environment[Windows ? "TMP" : "TMPDIR"] = folder.Path;
        Console.Write(Shell.Succeed(start));
    }

    static IEnumerable<(string Name, bool Alone, string Lack, Action Run)> All() =>
        from type in typeof(Program).Assembly.GetTypes()
        from method in type.GetMethods(BindingFlags.Static | BindingFlags.Public)
        let test = method.GetCustomAttribute<TestAttribute>()
        where test is not null && (Windows || !test.OnlyOnWindows)
        from engine in test.Engines
        let lack = engine != "" && !Present.Contains(engine) ? $"Windows has no {engine}"
            : Windows ? test.NotOnWindows : null
        select ($"{type.Name}.{method.Name} {engine}".TrimEnd(), test.Alone, lack, new Action(() => Call(method, engine)));

    // Not through Invoke: under Wine, an exception that crosses its native frames spoils the registers.
    static void Call(MethodInfo test, string engine)
    {
        if (test.ReturnType == typeof(Task))
        {
            Task task = engine == "" ? test.CreateDelegate<Func<Task>>()()
                : test.CreateDelegate<Func<string, Task>>()(engine);
            task.GetAwaiter().GetResult();
        }
        else if (engine == "")
        {
            test.CreateDelegate<Action>()();
        }
        else
        {
            test.CreateDelegate<Action<string>>()(engine);
        }
    }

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
