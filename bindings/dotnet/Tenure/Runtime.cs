using Tenure.Interop;

namespace Tenure;

/// <summary>What concerns every model in the process.</summary>
public static class Runtime
{
    private static readonly Listener<MemoryEvent> MemoryListener = new(
        TnFlags.EventMemory, (raw, cause) => new((MemoryEventKind)raw.Kind, raw.Model, cause, (long)raw.Bytes));
    private static readonly Listener<LogEvent> LogListener = new(TnFlags.EventLog, (raw, text) => new(raw.Level, text));

    /// <summary>A model was trimmed, suspended, resumed or reloaded. Handlers run on the pool, in order.</summary>
    public static event Action<MemoryEvent>? MemoryChanged
    {
        add => MemoryListener.Add(value);
        remove => MemoryListener.Remove(value);
    }

    /// <summary>Engines' messages and tenure's warnings, which otherwise go nowhere. Handlers run likewise.</summary>
    public static event Action<LogEvent>? Logged
    {
        add => LogListener.Add(value);
        remove => LogListener.Remove(value);
    }

    /// <summary>The version of the native library.</summary>
    public static unsafe string Version
    {
        get
        {
            Library.Start();
            return Translate.Text(Native.tn_version());
        }
    }

    /// <summary>What all models and tensors hold, and what the process does.</summary>
    public static unsafe MemoryUsage Memory
    {
        get
        {
            Library.Start();
            TnError error;
            var memory = new TnMemory { Size = (nuint)sizeof(TnMemory) };
            Native.tn_process_memory(&memory, &error).Check(&error);
            return new MemoryUsage(memory);
        }
    }

    /// <summary>The counts of all models together, those that are gone included.</summary>
    public static Stats Stats => Stats.Of(All());

    /// <summary>The live models, oldest first. Disposing one of these disposes the model for everyone.</summary>
    /// <remarks>Each keeps its model loaded for as long as it is reachable, as one from a load does.</remarks>
    public static unsafe IReadOnlyList<Model> Models
    {
        get
        {
            Library.Start();
            ulong[] ids = [];
            int count = 16;
            while (count > ids.Length)
            {
                ids = new ulong[count];
                fixed (ulong* first = ids)
                    count = (int)Native.tn_model_list(first, (nuint)ids.Length);
            }
            return [.. ids[..count].Select(Model.Find).OfType<Model>()];
        }
    }

    /// <summary>The counts and memory figures of the process and each model, in Prometheus's text format.</summary>
    public static unsafe string GetMetrics()
    {
        Library.Start();
        TnError error;
        byte* text;
        Native.tn_metrics(&text, &error).Check(&error);
        return Translate.TakeText(text);
    }

    /// <summary>
    /// Limits what all models hold together; null lifts the limit. Idle models are trimmed, then suspended, work
    /// waits for room, and what could not fit alone fails with <see cref="Status.OverBudget"/>.
    /// </summary>
    public static void SetBudget(long? bytes) =>
        SetBudget((ulong)Translate.Amount(TnAmountKind.Bytes, bytes, nameof(bytes)), 0);

    /// <summary>Sets the budget to a share, up to 1, of the container's limit or the machine's memory.</summary>
    public static void SetBudgetShare(double share) =>
        SetBudget(0, Translate.Amount(TnAmountKind.Share, share, nameof(share)));

    /// <summary>How long memory lies unused before it goes back by itself: 10 s at first, and null is never.</summary>
    public static void SetIdleTrim(TimeSpan? wait)
    {
        Library.Start();
        Native.tn_set_idle_trim(Translate.Milliseconds(wait, nameof(wait)));
    }

    /// <summary>Whether giving memory back also asks the C library for its free pages. On by default.</summary>
    public static void SetHeapTrim(bool enabled)
    {
        Library.Start();
        Native.tn_set_heap_trim(enabled);
    }

    /// <summary>Trims every live model.</summary>
    public static void TrimAll() => Model.Act(All(), TnAction.Trim, 0);

    /// <summary>Suspends every live model. Those that would lose state are trimmed instead.</summary>
    /// <inheritdoc cref="Model.Suspend"/>
    public static void SuspendAll(bool hold = false, bool dropState = false) =>
        Model.Act(All(), TnAction.Suspend, Model.SuspendFlags(hold, dropState));

    /// <summary>Resumes every live model.</summary>
    /// <inheritdoc cref="Model.Resume"/>
    public static void ResumeAll(bool lazy = false) => Model.Act(All(), TnAction.Resume, Model.ResumeFlags(lazy));

    /// <inheritdoc cref="TrimAll"/>
    public static Task TrimAllAsync() => Job.Act(All(), TnAction.Trim, 0);

    /// <inheritdoc cref="SuspendAll"/>
    public static Task SuspendAllAsync(bool hold = false, bool dropState = false) =>
        Job.Act(All(), TnAction.Suspend, Model.SuspendFlags(hold, dropState));

    /// <inheritdoc cref="ResumeAll"/>
    public static Task ResumeAllAsync(bool lazy = false) => Job.Act(All(), TnAction.Resume, Model.ResumeFlags(lazy));

    internal static void Warn(string message) => LogListener.Warn(message);

    internal static void StopListening()
    {
        MemoryListener.Stop();
        LogListener.Stop();
    }

    private static ulong All()
    {
        Library.Start();
        return Native.AllModels;
    }

    private static unsafe void SetBudget(ulong bytes, double share)
    {
        Library.Start();
        TnError error;
        Native.tn_set_budget(bytes, share, &error).Check(&error);
    }
}
