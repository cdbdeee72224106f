using System.Runtime.InteropServices;
using Tenure.Interop;

namespace Tenure;

/// <summary>Where the engines' libraries come from. Each is found once per process, at its first use.</summary>
public static unsafe class Engines
{
    /// <summary>The engines that this build knows.</summary>
    public static IReadOnlyList<string> Names
    {
        get
        {
            Library.Start();
            var names = new List<string>();
            while (Native.tn_engine_name((nuint)names.Count) is var name && name != null)
                names.Add(Translate.Text(name));
            return names;
        }
    }

    /// <summary>Where <c>tenure engines install</c> puts them.</summary>
    public static string CacheFolder
    {
        get
        {
            Library.Start();
            TnError error;
            byte* folder;
            Native.tn_engine_cache(&folder, &error).Check(&error);
            return Translate.TakeText(folder);
        }
    }

    /// <summary>Searches one more folder, after the app's own and its <c>engines</c> subfolder.</summary>
    public static void AddFolder(string folder)
    {
        ArgumentNullException.ThrowIfNull(folder);
        Library.Start();
        using var scratch = new Scratch();
        TnError error;
        Native.tn_engine_add_folder(scratch.Text(folder), &error).Check(&error);
    }

    /// <summary>Uses a library that the app has loaded, or linked, itself.</summary>
    /// <param name="engine">One of <see cref="Names"/>.</param>
    /// <param name="library">A handle from <see cref="NativeLibrary"/>, which must never be freed.</param>
    public static void Register(string engine, nint library)
    {
        ArgumentNullException.ThrowIfNull(engine);
        ArgumentOutOfRangeException.ThrowIfZero(library);
        Library.Start();
        using var scratch = new Scratch();
        TnError error;
        Native.tn_engine_register(scratch.Text(engine), &FindSymbol, library, &error).Check(&error);
    }

    /// <summary>Finds and starts an engine, as a load would.</summary>
    /// <param name="engine">One of <see cref="Names"/>.</param>
    /// <param name="library">Its library, or a folder that has it.</param>
    public static EngineInfo Start(string engine, string? library = null)
    {
        ArgumentNullException.ThrowIfNull(engine);
        Library.Start();
        using var scratch = new Scratch();
        TnError error;
        TnEngineInfo* info;
        Native.tn_engine_start(scratch.Text(engine), scratch.Text(library), &info, &error).Check(&error);
        var started = new EngineInfo(
            Translate.Text(info->Name), Translate.Text(info->Version), Translate.Text(info->Library),
            Translate.Texts(info->Delegates, info->DelegateCount));
        Native.tn_free(info);
        return started;
    }

    [UnmanagedCallersOnly]
    private static nint FindSymbol(nint library, byte* symbol) =>
        NativeLibrary.TryGetExport(library, Translate.Text(symbol), out nint address) ? address : 0;
}

/// <summary>An engine that has started.</summary>
/// <param name="Name">One of <see cref="Engines.Names"/>.</param>
/// <param name="Version">Its library's version.</param>
/// <param name="Library">Its library's path; empty if it was registered.</param>
/// <param name="Delegates">The delegates that this library could use.</param>
public sealed record EngineInfo(string Name, string Version, string Library, IReadOnlyList<string> Delegates);
