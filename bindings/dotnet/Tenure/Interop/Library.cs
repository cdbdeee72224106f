using System.Reflection;
using System.Runtime.InteropServices;

namespace Tenure.Interop;

/// <summary>Loads libtenure at first use, and shuts it down with the process.</summary>
internal static unsafe class Library
{
    private static readonly Lazy<bool> Started = new(Open);

    public static void Start() => _ = Started.Value;

    private static bool Open()
    {
        Assembly assembly = typeof(Library).Assembly;
        NativeLibrary.SetDllImportResolver(assembly, (name, _, _) => name == Native.Name ? FindLoadedCopy() : 0);

        TnError error;
        Version built = assembly.GetName().Version!;
        Native.tn_version_check((uint)(built.Major * 10000 + built.Minor * 100 + built.Build), &error).Check(&error);
        Lease.OpenQueue();
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Close();

        // The app's own engines, then the folders that hold the native files of its packages.
        string packages = AppContext.GetData("NATIVE_DLL_SEARCH_DIRECTORIES") as string ?? "";
        string app = AppContext.BaseDirectory;
        string[] folders = [Path.Join(app, "engines"), app, .. packages.Split(Path.PathSeparator)];
        using var scratch = new Scratch();
        foreach (string folder in folders.Where(Path.IsPathFullyQualified).Distinct().Where(Directory.Exists))
            Native.tn_engine_add_folder(scratch.Text(folder), &error).Check(&error);
        return true;
    }

    // .NET would open the app's copy by its path, and the process would have two budgets.
    private static nint FindLoadedCopy()
    {
        const int Now = 2;
        if (OperatingSystem.IsWindows())
        {
            fixed (char* file = "libtenure.dll")
                return GetModuleHandleW(file);
        }
        if (!NativeLibrary.TryGetExport(NativeLibrary.GetMainProgramHandle(), "dlopen", out nint dlopen))
            return 0;
        bool mac = OperatingSystem.IsMacOS();
        int noLoad = mac ? 16 : 4;
        fixed (byte* name = mac ? "@rpath/libtenure.dylib\0"u8 : "libtenure.so\0"u8)
            return ((delegate* unmanaged<byte*, int, nint>)dlopen)(name, Now | noLoad);
    }

    [DllImport("kernel32")]
    private static extern nint GetModuleHandleW(char* name);

    // After this, no release and no event enters the runtime, whatever an engine still does.
    private static void Close()
    {
        _ = Native.tn_shutdown(Native.ExitWaitMs);
        Runtime.StopListening();
        Lease.CloseQueue();
    }
}
