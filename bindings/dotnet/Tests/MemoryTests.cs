using System.Runtime.InteropServices;

namespace Tenure.Tests;

/// <summary>Each of these is judged by the operating system's figures, in a process of its own.</summary>
static class MemoryTests
{
    /// <summary>In MiB. A working set also has code, and pages of .NET's own that come and go.</summary>
    static readonly double Noise = Windows ? 3 : 0;

    /// <summary>Runs the work once to warm up, and then again, after which nothing may have grown.</summary>
    static void StaysFlat(int rounds, Action<int> work, double slackMiB = 3)
    {
        work(Math.Max(rounds / 5, 1));
        // The pool, its timers and the files that they open come with their first use.
        Task.WaitAll(Task.Delay(1), Task.Run(Settled));
        (double memory, int threads, int files) = (Settled(), ThisProcess.Threads(), ThisProcess.Handles());
        work(rounds);
        double grown = Settled() - memory;
        AtMost(files + (Windows ? 100 : 0), ThisProcess.Handles()); // .NET's locks and threads count there
        Console.WriteLine($"     {rounds} rounds: {grown:F1} MiB, {ThisProcess.Threads() - threads} threads");
        AtMost(slackMiB + Noise, grown);
        // Pools may start their last threads late.
        AtMost(threads + Environment.ProcessorCount + (Windows ? 4 : 0), ThisProcess.Threads());
    }

    static void GivesBack(string engine, bool threeThreads)
    {
        (double held, _, double left, int collections) = HeldAndLeft(engine, threeThreads);
        Console.WriteLine($"     held {held:F1} MiB, left {left:F2}: {1 - left / held:P2} back");
        True(held > 60);
        Equal(0, collections);
        AtMost(held * (engine == "tensorflow" ? 0.05 : 0.01) + Noise, left);
    }

    [Test(Every, Alone = true)]
    public static void DisposeGivesTheMemoryBackWithNoCollection(string engine) => GivesBack(engine, false);

    [Test(Every, Alone = true)]
    public static void AndSoItDoesAcrossThreeThreads(string engine) => GivesBack(engine, true);

    [Test(Every, Alone = true)]
    public static void LargeModelsFailuresAndListsLeaveNothing(string engine)
    {
        StaysFlat(Long ? 10 : 2, rounds =>
        {
            for (int i = 0; i < rounds; i++)
            {
                using Model big = Load("big", engine);
                big.Run(new float[512]).Dispose();
            }
        }, slackMiB: 8);

        using Model model = Load("fails", engine);
        List<float> x = [1, 2, 3, 4];
        StaysFlat(Long ? 100_000 : 500, rounds =>
        {
            for (int i = 0; i < rounds; i++)
            {
                Throws<TenureException>(() => model.Run(("x", x), ("index", 0.5)));
                Throws<TenureException>(() => model.Run(("x", new float[4]), ("index", new long[1])));
                Throws<TenureException>(() => model.Run(("x", x), ("index", -100)));
                Throws<TenureException>(() => model.RunAsync(("x", x), ("index", -100)));
                Same([3f], model.First<float>(("x", x), ("index", 2)));
            }
        });

        using Model numbers = Load("identity_float32", engine), strings = Load("identity_string", engine);
        List<float> list = [.. new float[256]];
        string[] words = [new('x', 5000)];
        StaysFlat(Long ? 1_000_000 : 5000, rounds =>
        {
            for (int i = 0; i < rounds; i++)
            {
                numbers.Run(("x", list)).Dispose();
                strings.Run(words).Dispose();
            }
        });
    }

    [Test(Every, Alone = true)]
    public static void OnlyWhatIsStillInUseIsHeld(string engine)
    {
        Load("batch", engine).Dispose();
        using Model scratch = Load("scratch", engine);
        float[] large = new float[30_000];
        Same([1023f], scratch.First<float>(new float[1]));
        double before = Settled();
        scratch.Run(large).Dispose();
        for (int i = 0; i < 3; i++)
            Same([1023f], scratch.First<float>(new float[1]));
        AtMost(8, Settled() - before); // of 117 MiB

        Model big = Load("big", engine);
        using Outputs kept = big.Run(Enumerable.Repeat(1f, 512).ToArray());
        big.Dispose();
        AtMost(8, Settled() - before); // of 64 MiB
        Equal(512, kept[0].ToArray<float>().Sum());
    }

    [Test(Every, Alone = true)]
    public static void EightThreadsRaceDisposeAndTheCollector(string engine)
    {
        const int Runners = 8;
        using var barrier = new Barrier(Runners + 1);
        (Model Model, Tensor Pinned, Tensor Adopted, float Sum) current = default;
        long answers = 0, refusals = 0, made = 0, frees = 0;
        Exception fault = null;
        for (int runner = 0; runner < Runners; runner++)
        {
            bool waits = runner % 2 == 0;
            new Thread(() =>
            {
                for (; ; barrier.SignalAndWait())
                {
                    barrier.SignalAndWait();
                    (Model model, Tensor pinned, Tensor adopted, float sum) = current;
                    for (int i = 0; i < 3; i++)
                        Race(model, [pinned, i == 0 ? Floats(1, 1, 1, 1, 1, 1) : adopted], sum, waits);
                }
            })
            { IsBackground = true }.Start();
        }

        void Race(Model model, Feed[] inputs, float sum, bool waits)
        {
            try
            {
                using Outputs outputs = waits ? model.Run(inputs) : model.RunAsync(inputs).GetAwaiter().GetResult();
                Same([sum, sum, sum, sum, sum, sum], outputs["sum"].ToArray<float>());
                Interlocked.Increment(ref answers);
            }
            catch (ObjectDisposedException)
            {
                Interlocked.Increment(ref refusals);
            }
            catch (Exception exception)
            {
                fault = exception;
            }
        }

        // Waiting runners would otherwise make the pool grow, which is not tenure's doing.
        True(ThreadPool.SetMaxThreads(Environment.ProcessorCount, Environment.ProcessorCount));
        long pins = PinnedObjects();
        var random = new Random(7);
        int modelEvery = engine == "tensorflow" ? 10 : 1; // its loads are that much slower
        StaysFlat(Long ? 10_000 : 300, rounds =>
        {
            for (int round = 0; round < rounds && fault is null; round++, made++)
            {
                var adopted = Tensor.Adopt(Block(1, 1, 1, 1, 1, 1), DType.Float32, [2, 3], block =>
                {
                    Marshal.WriteInt64(block, -1);
                    Marshal.FreeHGlobal(block);
                    Interlocked.Increment(ref frees);
                });
                var pinned = Tensor.Pin(Enumerable.Repeat((float)round, 6).ToArray(), 2, 3);
                Model model = current.Model is { IsDisposed: false } kept ? kept : Load("add", engine);
                current = (model, pinned, adopted, round + 1);
                Action[] blows = [Compact, pinned.Dispose, adopted.Dispose];
                if ((round + 1) % modelEvery == 0)
                    blows = [.. blows, model.Dispose];
                random.Shuffle(blows);
                long head = answers + random.Next(2 * Runners);
                barrier.SignalAndWait();
                SpinWait.SpinUntil(() => Interlocked.Read(ref answers) >= head || fault is not null);
                Array.ForEach(blows, blow => blow());
                barrier.SignalAndWait();
            }
        }, slackMiB: engine == "tensorflow" ? 8 : 3);
        Equal(null, fault);
        Console.WriteLine($"     {answers} answers, {refusals} refusals");
        True(answers > 0 && refusals > 0);
        Eventually(() => frees == made && PinnedObjects() == pins);
    }
}
