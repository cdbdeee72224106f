namespace Tenure.Interop;

/// <summary>
/// The native arguments of one run, and the temporaries made for it. It allocates nothing for tensors.
/// </summary>
internal unsafe ref struct RunCall(byte* stack)
{
    public const int StackBytes = 1024;

    public TnRun Run;

    private Scratch scratch = new(stack, StackBytes);
    private List<Value>? temporaries;

    public void SetInputs(Signature signature, ReadOnlySpan<Feed> inputs, RunOptions? options, FeedUse use, ulong token)
    {
        Run.Size = (nuint)sizeof(TnRun);
        Run.Token = token;
        if (options is not null)
        {
            Run.Signature = scratch.Text(options.Signature);
            Run.TimeoutMs = Translate.Milliseconds(options.Timeout, nameof(options.Timeout));
            Run.Settings = scratch.Settings(options.Settings, out nuint settings);
            Run.SettingCount = settings;
        }
        Run.Inputs = Bind(inputs, signature.Feedable, use);
        Run.InputCount = (nuint)inputs.Length;
    }

    public void WriteInto(Signature signature, ReadOnlySpan<Feed> outputs)
    {
        Run.Outputs = Bind(outputs, signature.Outputs, FeedUse.Write);
        Run.OutputCount = (nuint)outputs.Length;
    }

    /// <summary>Asks for new values: those named, or else all.</summary>
    public IReadOnlyList<ValueSpec> Fetch(Signature signature, IReadOnlyList<string>? names)
    {
        int count = names?.Count ?? signature.Outputs.Count;
        Run.Outputs = scratch.Zeroed<TnIo>(count);
        Run.OutputCount = (nuint)count;
        if (names is null)
            return signature.Outputs;
        var specs = new ValueSpec[count];
        for (int i = 0; i < count; i++)
        {
            Run.Outputs[i].Name = scratch.Text(names[i]);
            specs[i] = ValueSpec.Find(signature.Outputs, names[i], i);
        }
        return specs;
    }

    /// <summary>The library holds its own references to the values of a run that it has accepted.</summary>
    public void Dispose()
    {
        scratch.Dispose();
        temporaries?.ForEach(value => value.Dispose());
    }

    /// <summary>Goes after the native call, so that no fed value is finalized before the library holds it.</summary>
    public static void KeepAlive(ReadOnlySpan<Feed> feeds)
    {
        foreach (Feed feed in feeds)
            GC.KeepAlive(feed.Data);
    }

    private TnIo* Bind(ReadOnlySpan<Feed> feeds, IReadOnlyList<ValueSpec> specs, FeedUse use)
    {
        TnIo* ios = scratch.Zeroed<TnIo>(feeds.Length);
        for (int i = 0; i < feeds.Length; i++)
        {
            (string? name, object? data) = feeds[i];
            ios[i].Name = scratch.Text(name);
            ios[i].Value = ((data as Tensor)?.Current ?? Convert(data, ValueSpec.Find(specs, name, i), use)).Id;
        }
        return ios;
    }

    private Value Convert(object? data, ValueSpec spec, FeedUse use)
    {
        try
        {
            (temporaries ??= []).Add(new FeedConverter(spec, use).Convert(data));
        }
        catch (ArgumentException exception)
        {
            throw new TenureException(Status.InvalidArgument, $"\"{spec.Name}\": {exception.Message}");
        }
        catch (TenureException exception)
            when (!exception.Message.Contains($"\"{spec.Name}\"", StringComparison.Ordinal))
        {
            throw new TenureException(exception.Status, $"\"{spec.Name}\": {exception.Message}");
        }
        return temporaries[^1];
    }
}
