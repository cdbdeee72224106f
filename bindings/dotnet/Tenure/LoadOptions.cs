using Tenure.Interop;

namespace Tenure;

/// <summary>How to load a model.</summary>
public sealed record LoadOptions
{
    /// <summary>"onnx", "tflite", "litert" or "tensorflow"; by default, chosen by the model's content.</summary>
    public string? Engine { get; init; }

    /// <summary>The engine's library, or a folder that has it. An engine is found once per process.</summary>
    public string? EngineLibrary { get; init; }

    /// <summary>The engine's threads; by default, the cores that this process may use.</summary>
    public int Threads { get; init; }

    /// <summary>What to run on, in order of preference; by default, the engine's choice.</summary>
    public IReadOnlyList<ModelDelegate>? Delegates { get; init; }

    /// <summary>The engines' own options, such as "onnx.optimization". An unknown key is an error.</summary>
    /// <remarks>A dictionary, or pairs. A repeated key adds to a list; otherwise the last one counts.</remarks>
    public IEnumerable<KeyValuePair<string, string>>? Settings { get; init; }

    /// <summary>The order of inputs and outputs.</summary>
    public ValueOrder Order { get; init; }

    /// <summary>Run it in a worker process, so that an engine's crash is only an exception.</summary>
    public bool Isolate { get; init; }

    /// <summary>Never suspend it for the budget or the idle time.</summary>
    public bool Pinned { get; init; }

    /// <summary>Map its files instead of reading them. They must then never change.</summary>
    public bool MapFiles { get; init; }

    /// <summary>The most bytes of weights and scratch that it may hold; a run that needs more fails.</summary>
    public long? MemoryCap { get; init; }

    /// <summary>Suspend it after this long without a run.</summary>
    public TimeSpan? IdleTimeout { get; init; }

    /// <summary>Whether it may be kept on disk, prepared, so that its weights are mapped and shared.</summary>
    /// <remarks>By default a model loaded from a path may, and one given as bytes may not.</remarks>
    public bool? Cache { get; init; }

    /// <summary>Where it is kept. Naming a folder turns the cache on, unless <see cref="Cache"/> is false.</summary>
    public string? CacheFolder { get; init; }

    /// <summary>Its name in messages; by default, its path.</summary>
    public string? Name { get; init; }

    /// <summary>Where a model given as bytes has its external data.</summary>
    public string? Folder { get; init; }

    internal unsafe TnLoadOptions ToNative(ref Scratch scratch)
    {
        var native = new TnLoadOptions
        {
            Size = (nuint)sizeof(TnLoadOptions),
            Folder = scratch.Text(Folder),
            Name = scratch.Text(Name),
            Engine = scratch.Text(Engine),
            EngineLibrary = scratch.Text(EngineLibrary),
            Threads = (uint)Translate.Amount(TnAmountKind.Threads, Threads, nameof(Threads)),
            Order = Order,
            Flags = (Isolate ? TnFlags.LoadIsolate : 0) | (Pinned ? TnFlags.LoadPinned : 0)
                | (MapFiles ? TnFlags.LoadMap : 0),
            MemoryCap = (ulong)Translate.Amount(TnAmountKind.Bytes, MemoryCap, nameof(MemoryCap)),
            IdleMs = Translate.Milliseconds(IdleTimeout, nameof(IdleTimeout)),
            Cache = Cache switch { null => TnCache.Default, false => TnCache.Off, true => TnCache.On },
            CacheFolder = scratch.Text(Cache == false ? null : CacheFolder),
        };
        native.Settings = scratch.Settings(Settings, out native.SettingCount);
        ModelDelegate[] delegates = [.. Delegates ?? []];
        native.Delegates = scratch.Zeroed<TnDelegate>(delegates.Length);
        foreach (ModelDelegate wanted in delegates)
        {
            TnDelegate* item = &native.Delegates[native.DelegateCount++];
            item->Name = scratch.Text(wanted.Name);
            item->Required = wanted.Required;
            item->Settings = scratch.Settings(wanted.Settings, out item->SettingCount);
        }
        return native;
    }
}

/// <summary>A TFLite delegate, a LiteRT accelerator or an ONNX Runtime execution provider.</summary>
/// <param name="Name">"xnnpack", "gpu", "cuda" and so on; a plug-in's path; or "cpu" for none.</param>
/// <param name="Required">Fail the load if it cannot be used, instead of skipping it.</param>
/// <param name="Settings">Its own options.</param>
public sealed record ModelDelegate(
    string Name, bool Required = false, IEnumerable<KeyValuePair<string, string>>? Settings = null)
{
    /// <summary>One that is skipped if it cannot be used.</summary>
    public static implicit operator ModelDelegate(string name) => new(name);
}

/// <summary>The order of a model's inputs and outputs.</summary>
public enum ValueOrder
{
    /// <summary>Signature keys in natural order; the file's order where there are none.</summary>
    Name,
    /// <summary>The engine's raw order.</summary>
    Graph,
}
