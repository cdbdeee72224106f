using System.Collections.Concurrent;
using Tenure.Interop;

namespace Tenure;

/// <summary>
/// A loaded model, safe to use from any number of threads. Disposing it gives its memory back to the operating system.
/// </summary>
/// <remarks>Two objects for one model are equal.</remarks>
public sealed partial class Model : IDisposable, IAsyncDisposable
{
    private const long WeighEveryMs = 100;

    // An engine's threads and small blocks, which no figure shows.
    private const long SmallestPressure = 64 * 1024;

    // Listing a model must not add a hold each time, or watching the list would keep a dropped model for ever.
    private static readonly ConcurrentDictionary<ulong, WeakReference<Model>> ById = [];

    private readonly WeakReference<Model> entry;
    private long pressure;
    private long nextWeighing;
    private volatile bool disposed;

    /// <summary>Takes over one hold.</summary>
    private Model(ulong id)
    {
        Id = id;
        ById[id] = entry = new(this);
        Weigh();
    }

    /// <summary>Lets go of a model that was never disposed, without waiting for its runs.</summary>
    ~Model()
    {
        Native.tn_model_release(Id);
        Forget();
    }

    /// <summary>Its <c>tn_model</c> in the C API, and its name in a <see cref="MemoryEvent"/>.</summary>
    public ulong Id { get; }

    /// <summary>Whether it was disposed, through this object or another.</summary>
    public bool IsDisposed => disposed || Measure() is null;

    /// <summary>What it holds now and held at most. This never waits for a run.</summary>
    public MemoryUsage Memory => Measure() ?? throw Disposed();

    /// <summary>Its counts since the load, through every reload. This never waits for a run.</summary>
    public Stats Stats
    {
        get
        {
            var stats = Stats.Of(Id);
            GC.KeepAlive(this);
            return stats;
        }
    }

    /// <summary>Gives back scratch memory. Weights and state stay.</summary>
    public void Trim() => Act(TnAction.Trim, 0);

    /// <summary>Gives back everything but what it takes to load again. The next run resumes it.</summary>
    /// <param name="hold">Make runs fail with <see cref="Status.Suspended"/> until <see cref="Resume"/>.</param>
    /// <param name="dropState">Accept that a stateful model starts afresh.</param>
    public void Suspend(bool hold = false, bool dropState = false) =>
        Act(TnAction.Suspend, SuspendFlags(hold, dropState));

    /// <summary>Loads the same bytes again, and lifts a hold.</summary>
    /// <param name="lazy">Only lift the hold, and let the next run load.</param>
    public void Resume(bool lazy = false) => Act(TnAction.Resume, ResumeFlags(lazy));

    /// <summary>Returns a stateful model to the state that it was loaded with.</summary>
    public void Reset() => Act(TnAction.Reset, 0);

    /// <summary>Reads the path again, and swaps to that version between runs.</summary>
    /// <remarks>It must have the same inputs and outputs. If it is refused, the old one goes on serving.</remarks>
    public void Reload() => Act(TnAction.Reload, 0);

    /// <summary>Puts the model in the cache now, and not later in the background. Runs go on meanwhile.</summary>
    public void Prepare() => Act(TnAction.Prepare, 0);

    /// <inheritdoc cref="Trim"/>
    public Task TrimAsync() => ActAsync(TnAction.Trim, 0);

    /// <inheritdoc cref="Suspend"/>
    public Task SuspendAsync(bool hold = false, bool dropState = false) =>
        ActAsync(TnAction.Suspend, SuspendFlags(hold, dropState));

    /// <inheritdoc cref="Resume"/>
    public Task ResumeAsync(bool lazy = false) => ActAsync(TnAction.Resume, ResumeFlags(lazy));

    /// <inheritdoc cref="Reset"/>
    public Task ResetAsync() => ActAsync(TnAction.Reset, 0);

    /// <inheritdoc cref="Reload"/>
    public Task ReloadAsync() => ActAsync(TnAction.Reload, 0);

    /// <inheritdoc cref="Prepare"/>
    public Task PrepareAsync() => ActAsync(TnAction.Prepare, 0);

    /// <summary>
    /// Refuses new runs, fails the queued ones, waits for those inside the engine, and frees. Safe to call twice, and
    /// from any thread; every caller returns only once the memory is back.
    /// </summary>
    public void Dispose() => Free(0);

    /// <summary>Like <see cref="Dispose"/>, without blocking. Runs are refused from the moment of the call.</summary>
    public ValueTask DisposeAsync() => new(FreeAsync(0));

    /// <summary>Like <see cref="Dispose"/>, but first stops the runs in progress, where the engine can.</summary>
    public void CancelAndDispose() => Free(TnFlags.DisposeCancel);

    /// <summary>Like <see cref="CancelAndDispose"/>, without blocking.</summary>
    public ValueTask CancelAndDisposeAsync() => new(FreeAsync(TnFlags.DisposeCancel));

    /// <inheritdoc/>
    public override bool Equals(object? obj) => obj is Model other && other.Id == Id;

    /// <inheritdoc/>
    public override int GetHashCode() => Id.GetHashCode();

    /// <summary>The object for a model that anyone loaded; null if it has gone.</summary>
    internal static unsafe Model? Find(ulong id) =>
        ById.TryGetValue(id, out WeakReference<Model>? known) && known.TryGetTarget(out Model? model) ? model
        : Native.tn_model_retain(id, null) == Status.Ok ? new Model(id) : null;

    internal static uint SuspendFlags(bool hold, bool dropState) =>
        (hold ? TnFlags.SuspendHold : 0) | (dropState ? TnFlags.SuspendDropState : 0);

    internal static uint ResumeFlags(bool lazy) => lazy ? TnFlags.ResumeLazy : 0;

    internal static unsafe void Act(ulong id, TnAction action, uint flags)
    {
        TnError error;
        Native.tn_model_act(id, action, flags, &error).Check(&error);
    }

    private static ObjectDisposedException Disposed() => new(null, "Model was disposed!");

    private void Act(TnAction action, uint flags)
    {
        Act(Id, action, flags);
        Weigh();
    }

    private async Task ActAsync(TnAction action, uint flags)
    {
        await Job.Act(Id, action, flags, this).ConfigureAwait(false);
        Weigh();
    }

    private void Free(uint flags)
    {
        disposed = true;
        Native.tn_model_dispose(Id, flags);
        Forget();
#pragma warning disable CA1816 // every way to dispose ends here
        GC.SuppressFinalize(this);
#pragma warning restore CA1816
    }

    private async Task FreeAsync(uint flags)
    {
        disposed = true;
        try
        {
            await Job.Act(Id, TnAction.Dispose, flags, this).ConfigureAwait(false);
        }
        catch (Exception exception) when (exception is TenureException or ObjectDisposedException)
        {
            // Already gone, or the library has no thread to give. Either way the call below settles it.
        }
        Free(flags);
    }

    private void Forget()
    {
        ById.TryRemove(KeyValuePair.Create(Id, entry));
        SetPressure(0);
    }

    private unsafe MemoryUsage? Measure()
    {
        var memory = new TnMemory { Size = (nuint)sizeof(TnMemory) };
        Status status = Native.tn_model_memory(Id, &memory, null);
        GC.KeepAlive(this);
        return status == Status.Ok ? new MemoryUsage(memory) : null;
    }

    /// <summary>Follows the scratch memory of runs, at a cost that the smallest run does not feel.</summary>
    private void WeighAfterRun()
    {
        long now = Environment.TickCount64;
        if (now < nextWeighing)
            return;
        nextWeighing = now + WeighEveryMs;
        Weigh();
    }

    private void Weigh()
    {
        if (Measure() is { } usage)
            SetPressure(Math.Max(usage.Weights.Now + usage.Scratch.Now, SmallestPressure));
        if (disposed)
            SetPressure(0);
    }

    private void SetPressure(long bytes)
    {
        long change = bytes - Interlocked.Exchange(ref pressure, bytes);
        if (change > 0)
            GC.AddMemoryPressure(change);
        else if (change < 0)
            GC.RemoveMemoryPressure(-change);
    }
}
