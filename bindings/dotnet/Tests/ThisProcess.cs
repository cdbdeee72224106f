using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Tenure.Tests;

/// <summary>What Linux or Windows says of this process. Shared with the benchmark.</summary>
static unsafe class ThisProcess
{
    const double MiB = 1 << 20;
    const nint Self = -1, ThisThread = -2;

    /// <summary>In MiB: RssAnon plus RssShmem, or Windows' working set.</summary>
    public static double Resident() =>
        Windows ? WorkingSet().Now / MiB : Status("RssAnon:"u8) + Status("RssShmem:"u8);

    /// <summary>How many MiB more were resident at most.</summary>
    public static double BelowPeak() =>
        Windows ? (WorkingSet().Peak - WorkingSet().Now) / MiB : Status("VmHWM:"u8) - Status("VmRSS:"u8);

    public static int Threads()
    {
        using var self = Process.GetCurrentProcess();
        return Windows ? self.Threads.Count : Directory.GetDirectories("/proc/self/task").Length;
    }

    public static int Handles()
    {
        using var self = Process.GetCurrentProcess();
        return Windows ? self.HandleCount : Directory.GetFileSystemEntries("/proc/self/fd").Length;
    }

    /// <summary>Seconds of the processor's time.</summary>
    public static double Spent() => Windows ? Environment.CpuUsage.TotalTime.TotalSeconds : Clock(2);

    public static double SpentByThisThread() => !Windows ? Clock(3)
        : GetThreadTimes(ThisThread, out _, out _, out long kernel, out long user) ? (kernel + user) / 1e7
        : throw new InvalidOperationException("GetThreadTimes failed");

    public static int[] Children() => Windows
        ? [.. Process.GetProcessesByName("tenure-worker").Select(each => each.Id).Where(IsChild)]
        : [.. Directory.GetDirectories("/proc/self/task")
            .SelectMany(task => File.ReadAllText(task + "/children").Split(' ', StringSplitOptions.RemoveEmptyEntries))
            .Select(int.Parse)];

    public static bool Maps(string file)
    {
        if (!Windows)
            return File.ReadAllText("/proc/self/maps").Contains(file);
        char* name = stackalloc char[1024];
        nint* region = stackalloc nint[6]; // a MEMORY_BASIC_INFORMATION, whose fourth word is the size
        for (nint at = 0; VirtualQuery(at, region, 48) != 0; at += region[3])
        {
            // It names the device, and not the drive.
            if (K32GetMappedFileNameW(Self, at, name, 1024) != 0 && new string(name).EndsWith(file[2..]))
                return true;
        }
        return false;
    }

    // These two stay off the heap, so as not to move what they measure.
    static double Status(ReadOnlySpan<byte> key)
    {
        Span<byte> status = stackalloc byte[4096];
        using (var file = File.OpenHandle("/proc/self/status"))
            RandomAccess.Read(file, status, 0);
        status = status[(status.IndexOf(key) + key.Length)..];
        return long.Parse(status[..status.IndexOf((byte)'k')]) / 1024.0;
    }

    static (long Peak, long Now) WorkingSet()
    {
        long* counters = stackalloc long[9];
        return K32GetProcessMemoryInfo(Self, counters, 72)
            ? (counters[1], counters[2]) : throw new InvalidOperationException("GetProcessMemoryInfo failed");
    }

    static double Clock(int clock)
    {
        long* time = stackalloc long[2];
        return clock_gettime(clock, time) == 0
            ? time[0] + time[1] / 1e9 : throw new InvalidOperationException("clock_gettime failed");
    }

    static bool IsChild(int id)
    {
        const int QueryLimitedInformation = 0x1000;
        using var process = new Microsoft.Win32.SafeHandles.SafeProcessHandle(
            OpenProcess(QueryLimitedInformation, false, id), ownsHandle: true);
        long* basics = stackalloc long[6]; // a PROCESS_BASIC_INFORMATION, which ends with the parent
        return NtQueryInformationProcess(process, 0, basics, 48, null) == 0 && basics[5] == Environment.ProcessId;
    }

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long* time);

    [DllImport("kernel32")]
    static extern bool K32GetProcessMemoryInfo(nint process, long* counters, int bytes);

    [DllImport("kernel32")]
    static extern int K32GetMappedFileNameW(nint process, nint address, char* name, int length);

    [DllImport("kernel32")]
    static extern nint VirtualQuery(nint address, nint* region, nint bytes);

    [DllImport("kernel32")]
    static extern bool GetThreadTimes(nint thread, out long started, out long ended, out long kernel, out long user);

    [DllImport("kernel32")]
    static extern nint OpenProcess(int access, bool inherit, int id);

    [DllImport("ntdll")]
    static extern int NtQueryInformationProcess(SafeHandle process, int kind, long* facts, int bytes, int* written);
}
