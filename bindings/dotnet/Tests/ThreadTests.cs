using System.Collections.Concurrent;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

namespace Tenure.Tests;

static class ThreadTests
{
    [Test(Every)]
    public static void ThreadsThatShareAModelEachGetTheirOwnAnswer(string engine)
    {
        using Model model = Load("identity_float32", engine);
        void Ask(int thread)
        {
            for (int i = 0; i < 200; i++)
            {
                float[] x = [.. Enumerable.Repeat(thread * 1000f + i, thread + 1)];
                using Outputs outputs = thread % 2 == 0 ? model.Run(x) : model.RunAsync(x).Result;
                Same(x, outputs[0].ToArray<float>());
            }
        }
        Task.WaitAll(Enumerable.Range(0, 4).Select(
            thread => Task.Factory.StartNew(() => Ask(thread), TaskCreationOptions.LongRunning)));
    }

    [Test(Every)]
    public static void AnAsyncLoadOrDisposeLeavesTheWorkToOtherThreads(string engine)
    {
        // Of the processor time that the work took, the share that the caller spent before it had its task.
        static double CallersShare(Func<Task> start)
        {
            double all = ThisProcess.Spent(), own = ThisProcess.SpentByThisThread();
            Task work = start();
            own = ThisProcess.SpentByThisThread() - own;
            work.Wait();
            return own / (ThisProcess.Spent() - all);
        }
        (double Load, double Dispose) Cycle(string name)
        {
            Task<Model> loading = null;
            return (CallersShare(() => loading = Model.LoadAsync(Made(name, engine), On(engine))),
                CallersShare(() => loading.Result.DisposeAsync().AsTask()));
        }
        Cycle("batch"); // compiles the calls
        (double load, double dispose) = Cycle("big");
        Console.WriteLine($"     load {load:P1}, dispose {dispose:P1}");
        AtMost(0.5, load);
        if (!Windows) // whose clocks step by more than a dispose takes
            AtMost(0.5, dispose);
    }

    // .NET cannot end a thread, or fork. A plug-in that is unloaded and a child process come nearest.
    [Test(Every)]
    public static void APluginIsUnloadedMidRunAndItsModelIsFreed(string engine)
    {
        var pluginsModel = new StrongBox<object>();
        using Model own = Load("batch", engine);
        (ulong Id, Task<float> Run) Start()
        {
            var plugin = new AssemblyLoadContext("plug-in", isCollectible: true);
            plugin.LoadFromAssemblyPath(typeof(Model).Assembly.Location);
            object started = plugin.LoadFromAssemblyPath(typeof(ThreadTests).Assembly.Location)
                .GetType(typeof(ThreadTests).FullName).GetMethod(nameof(Plugin)).Invoke(null, [engine, pluginsModel]);
            plugin.Unload();
            return ((ulong, Task<float>))started;
        }
        ulong id = Apart(() =>
        {
            (ulong theirs, Task<float> run) = Start();
            Model listed = Runtime.Models.Single(model => model.Id == theirs);
            Equal("child\n", Shell.Succeed(Windows ? new("cmd", "/c echo child") : new("echo", "child")));
            Works(own);
            Equal(100, run.Result);
            // The plug-in has its own copy of the package, so only the list's hold keeps the model now.
            pluginsModel.Value = null;
            Collect();
            Same([2f], listed.First<float>(Steps(2)));
            return theirs;
        });
        Eventually(() => IsCollected(id));
    }

    public static (ulong, Task<float>) Plugin(string engine, StrongBox<object> kept)
    {
        True(typeof(Model).Assembly.IsCollectible);
        Model model = Load("slow", engine);
        kept.Value = model;
        return (model.Id, model.RunAsync(Steps(100)).ContinueWith(run => run.Result[0].AsView<float>()[0]));
    }

    [Test(Alone = true)]
    public static void OnOneCoreTheDefaultIsOneThreadWithNoWarning()
    {
        using var self = Process.GetCurrentProcess();
        if (OperatingSystem.IsLinux() || OperatingSystem.IsWindows())
            self.ProcessorAffinity &= -self.ProcessorAffinity;
        var logs = new ConcurrentQueue<LogEvent>();
        Runtime.Logged += logs.Enqueue;
        foreach (string engine in Present)
        {
            using var model = Model.Load(Made("batch", engine), new() { Engine = engine });
            Equal(1, model.Threads);
            Works(model);
        }
        // Events come in order, so this one marks the end.
        Model.Load(Made("batch.onnx"), new() { Delegates = ["last"] }).Dispose();
        Eventually(() => logs.Any(log => log.Message.Contains("\"last\"")));
        Same([], logs.Where(log => log.Severity >= LogSeverity.Warning).SkipLast(1));
    }
}
