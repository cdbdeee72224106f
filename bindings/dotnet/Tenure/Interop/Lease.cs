using System.Runtime.InteropServices;

namespace Tenure.Interop;

/// <summary>
/// Memory lent to the library, and what gives it back. The library posts each release to one queue, so
/// none runs on an engine's thread, and none enters a runtime that has shut down.
/// </summary>
internal sealed unsafe class Lease(Action release)
{
    // Guards `due`, `awaited` and `Unclaimed`. A caller's release never runs under it.
    private static readonly Lock Gate = new();
    private static readonly List<Lease> Unclaimed = [];
    private static ulong queue;
    [ThreadStatic] private static bool aboutToDrain;

    private Action? release = release;
    private bool due;
    private volatile bool awaited;

    public static void OpenQueue()
    {
        TnError error;
        ulong created;
        Native.tn_queue_create(&Wake, 0, &created, &error).Check(&error);
        queue = created;
    }

    public static void CloseQueue()
    {
        lock (Gate)
            Native.tn_queue_detach(queue);
        Drain();
    }

    /// <summary>Runs, on this thread, the releases that are due.</summary>
    public static void Drain()
    {
        Lease[] leases;
        lock (Gate)
        {
            Native.tn_queue_drain(queue);
            leases = [.. Unclaimed];
            Unclaimed.Clear();
        }
        foreach (Lease lease in leases)
            lease.Finish();
    }

    /// <summary>A buffer that the library must now be given, even if only to fail.</summary>
    public TnBuffer Lend(void* data, nuint bytes) => new()
    {
        Data = data,
        Bytes = bytes,
        Owner = TnOwner.Adopted,
        Release = &MarkDue,
        Context = GCHandle.ToIntPtr(GCHandle.Alloc(this)),
        Queue = queue,
    };

    /// <summary>Goes before a native call that may end the lease, and <see cref="Settle"/> after it.</summary>
    public void Await() => awaited = aboutToDrain = true;

    /// <summary>If the library has let go, the memory is given back, by this thread, before this returns.</summary>
    public void Settle()
    {
        bool ended;
        aboutToDrain = false;
        lock (Gate)
        {
            Native.tn_queue_drain(queue);
            awaited = false;
            ended = due;
            if (Unclaimed.Count > 0)
                DrainLater();
        }
        if (ended)
            Finish();
    }

    public void Finish()
    {
        try
        {
            Interlocked.Exchange(ref release, null)?.Invoke();
        }
        catch (Exception exception)
        {
            // This may be a thread of the pool, where an exception would end the process.
            Runtime.Warn($"The function that frees a tensor's memory threw: {exception}");
        }
    }

    private static void DrainLater() => ThreadPool.UnsafeQueueUserWorkItem(static _ => Drain(), null);

    [UnmanagedCallersOnly]
    private static void Wake(nint _)
    {
        if (!aboutToDrain)
            DrainLater();
    }

    [UnmanagedCallersOnly]
    private static void MarkDue(nint context)
    {
        var handle = GCHandle.FromIntPtr(context);
        var lease = (Lease)handle.Target!;
        handle.Free();
        lease.due = true;
        if (!lease.awaited)
            Unclaimed.Add(lease);
    }
}
