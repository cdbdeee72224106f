using System.Runtime.InteropServices;

namespace Tenure.Tests;

static class ExitTests
{
    const int OwnStatus = 42;

    static readonly string[] Ways = ["return", "exit", .. Windows ? ["ucrt", "ExitProcess"] : new[] { "libc" }];

    [Test(Every)]
    public static void TheProcessEndsItsOwnWayWithWorkInFlight(string engine)
    {
        foreach (string how in Ways)
        {
            (int status, string output, string errors) = Shell.Run(Shell.Self("--exit", how, engine));
            string complaints = string.Join('\n', errors.Split('\n').Where(IsComplaint));
            Equal((OwnStatus, how is "return" or "exit" ? "refused\n" : "", ""), (status, output, complaints));
        }
    }

    // Engines' greetings, which have no off switch.
    static bool IsComplaint(string line) => !line.StartsWith("INFO: ") && !line.Contains("DXGI factory")
        && !line.Contains("before absl::InitializeLog()") && !line.Contains("oneDNN custom operations are on");

    public static int Child(string how, string engine)
    {
        Runtime.Logged += _ => { };
        Model model = Load("slow", engine), idle = Load("batch", engine);
        Outputs outputs = idle.Run(Floats(1, 2, 3));
        var kept = Tensor.Adopt(Block(1), DType.Float32, [1]);
        // This comes after tenure's own hook, when the library has shut down.
        AppDomain.CurrentDomain.ProcessExit += (_, _) =>
        {
            Throws<Exception>(() => idle.Run(Floats(1, 2, 3)));
            Same([3f, 5, 7], outputs[0].ToArray<float>());
            idle.Dispose();
            kept.Dispose();
            Collect();
            Console.WriteLine("refused");
        };
        for (int i = 0; i < 20; i++)
        {
            nint block = Marshal.AllocHGlobal(4);
            Marshal.WriteInt32(block, 100);
            using var steps = Tensor.Adopt(block, DType.Int32, [1]);
            _ = model.RunAsync(steps);
        }
        new Thread(() => Throws<Exception>(() =>
        {
            while (true)
                model.Run(new[] { 20 });
        }))
        { IsBackground = true }.Start();
        Thread.Sleep(30);
        if (how == "exit")
            OnNewThread(() => Environment.Exit(OwnStatus));
        if (how == "libc")
            exit(OwnStatus);
        if (how == "ucrt")
            UcrtExit(OwnStatus);
        if (how == "ExitProcess")
            ExitProcess(OwnStatus);
        return OwnStatus;
    }

    [DllImport("libc")]
    static extern void exit(int status);

    [DllImport("ucrtbase", EntryPoint = "exit")]
    static extern void UcrtExit(int status);

    [DllImport("kernel32")]
    static extern void ExitProcess(int status);
}
