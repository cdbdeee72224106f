using Tenure.Interop;

namespace Tenure;

public sealed unsafe partial class Model
{
    private SignatureTable? table;

    private delegate T InfoReader<T>(TnInfo* info);

    /// <summary>Its name in messages.</summary>
    public string Name => Read(info => Translate.Text(info->Name));

    /// <summary>Its absolute path; null if it was given as bytes.</summary>
    public string? Path => Read(info => info->Path == null ? null : Translate.Text(info->Path));

    /// <summary>The absolute folder of its files; null for bytes that came with none.</summary>
    public string? Folder => Read(info => info->Folder == null ? null : Translate.Text(info->Folder));

    /// <summary>Every file that was read, relative to <see cref="Folder"/>.</summary>
    public IReadOnlyList<string> Files => Read(info => Translate.Texts(info->Files, info->FileCount));

    /// <summary>"onnx", "tflite", "litert" or "tensorflow".</summary>
    public string Engine => Read(info => Translate.Text(info->Engine));

    /// <summary>The version of the engine's library.</summary>
    public string EngineVersion => Read(info => Translate.Text(info->EngineVersion));

    /// <summary>The delegates in use, which may be fewer than those asked for.</summary>
    public IReadOnlyList<string> Delegates => Read(info => Translate.Texts(info->Delegates, info->DelegateCount));

    /// <summary>The engine's threads.</summary>
    public int Threads => Read(info => (int)info->Threads);

    /// <summary>Whether a run can write a variable or a table.</summary>
    public bool IsStateful => Read(info => info->Stateful);

    /// <summary>Whether it lives in a worker process.</summary>
    public bool IsIsolated => Read(info => info->Isolated);

    /// <summary>Whether its weights are mapped from the cache, and so shared between processes.</summary>
    public bool IsPrepared => Read(info => info->Prepared);

    /// <summary>Why they are not; null if they are.</summary>
    public string? Unprepared => Read(info => info->Unprepared == null ? null : Translate.Text(info->Unprepared));

    /// <summary>The format's fields and the author's own entries.</summary>
    public IReadOnlyList<MetadataEntry> Metadata => Read(info => Translate.List(info->MetadataCount, i =>
    {
        TnMetadata* entry = info->Metadata[i];
        return new MetadataEntry(Translate.Text(entry->Key), entry->Value.Bytes.ToArray(), entry->Custom);
    }));

    /// <summary>The files packed in a .tflite, such as its labels.</summary>
    public IReadOnlyList<PackedFile> PackedFiles => Read(info => Translate.List(info->PackedFileCount, i =>
        new PackedFile(Translate.Text(info->PackedFiles[i]->Name), (long)info->PackedFiles[i]->Bytes)));

    /// <summary>The ways to run it.</summary>
    public IReadOnlyList<Signature> Signatures => Table.All;

    /// <summary>What the default signature takes, in order.</summary>
    public IReadOnlyList<ValueSpec> Inputs => GetSignature().Inputs;

    /// <summary>What the default signature gives, in order.</summary>
    public IReadOnlyList<ValueSpec> Outputs => GetSignature().Outputs;

    private SignatureTable Table
    {
        get
        {
            ulong version = disposed ? throw Disposed() : Native.tn_model_version(Id);
            return table is { } known && known.Version == version ? known : table = ReadTable(version);
        }
    }

    /// <summary>The signature that a run naming <paramref name="key"/>, or none, would use.</summary>
    public Signature GetSignature(string? key = null) =>
        (key is null ? Table.Default : Table.ByKey.GetValueOrDefault(key)) ?? AskForSignature(key);

    /// <summary>All of the above as JSON, as <c>tenure inspect --json</c> prints it.</summary>
    public string ToJson() => Read(info =>
    {
        TnError error;
        byte* json;
        Native.tn_info_json(info, &json, &error).Check(&error);
        return Translate.TakeText(json);
    });

    /// <summary>What <see cref="FromRecipe"/> needs: its options, and its bytes or its path and fingerprint.</summary>
    public byte[] GetRecipe()
    {
        TnError error;
        void* recipe;
        nuint bytes;
        Native.tn_model_recipe(Id, &recipe, &bytes, &error).Check(&error);
        GC.KeepAlive(this);
        return Translate.TakeBytes(recipe, bytes);
    }

    /// <summary>The contents of one of <see cref="PackedFiles"/>.</summary>
    public byte[] ReadPacked(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        using var scratch = new Scratch();
        TnError error;
        void* data;
        nuint bytes;
        Native.tn_model_read_packed(Id, scratch.Text(name), &data, &bytes, &error).Check(&error);
        GC.KeepAlive(this);
        return Translate.TakeBytes(data, bytes);
    }

    /// <summary>Ends the profile that the setting "onnx.profile" began, and returns its file's name.</summary>
    public string EndProfiling()
    {
        TnError error;
        byte* path;
        Native.tn_model_end_profiling(Id, &path, &error).Check(&error);
        GC.KeepAlive(this);
        return Translate.TakeText(path);
    }

    private SignatureTable ReadTable(ulong version) => Read(info =>
    {
        var all = Translate.List(info->SignatureCount, i => new Signature(info->Signatures[i]));
        string? key = info->DefaultSignature == null ? null : Translate.Text(info->DefaultSignature->Key);
        return new SignatureTable(
            version, all, all.ToDictionary(each => each.Key), all.FirstOrDefault(each => each.Key == key));
    });

    // The library's refusal lists the keys.
    private Signature AskForSignature(string? key) => Read(info =>
    {
        using var scratch = new Scratch();
        TnError error;
        TnSignature* signature;
        Native.tn_info_signature(info, scratch.Text(key), &signature, &error).Check(&error);
        return new Signature(signature);
    });

    private T Read<T>(InfoReader<T> read)
    {
        TnError error;
        TnInfo* info;
        Native.tn_model_info(Id, &info, &error).Check(&error);
        GC.KeepAlive(this);
        try
        {
            return read(info);
        }
        finally
        {
            Native.tn_free(info);
        }
    }

    private sealed record SignatureTable(
        ulong Version, IReadOnlyList<Signature> All, Dictionary<string, Signature> ByKey, Signature? Default);
}
