using System.Runtime.InteropServices;

namespace Tenure.Interop;

/// <summary>Events that wait in a queue of the library's, which the thread pool drains, in order.</summary>
internal abstract unsafe class Listener(uint kinds)
{
    private readonly Lock draining = new();
    private nint self;
    private ulong queue;
    private ulong id;

    protected Lock Subscribing { get; } = new();

    public void Stop()
    {
        lock (Subscribing)
        {
            if (id != 0)
                Native.tn_listener_remove(id);
            id = 0;
        }
    }

    /// <summary>Raises a warning of this package's own, in turn with the library's events.</summary>
    public void Warn(string message)
    {
        var posted = GCHandle.Alloc((this, message));
        if (Native.tn_queue_post(queue, &ReceiveWarning, GCHandle.ToIntPtr(posted)) != Status.Ok)
            posted.Free();
    }

    /// <summary>Needs <see cref="Subscribing"/>. The queue lasts as long as the process.</summary>
    protected void Start()
    {
        TnError error;
        ulong made;
        if (self == 0)
            self = GCHandle.ToIntPtr(GCHandle.Alloc(this));
        if (queue == 0)
        {
            Native.tn_queue_create(&Wake, self, &made, &error).Check(&error);
            queue = made;
        }
        if (id == 0)
        {
            Native.tn_listener_add_queued(kinds, queue, &Receive, self, &made, &error).Check(&error);
            id = made;
        }
    }

    protected abstract void Raise(TnEvent happened, string message);

    private void Drain()
    {
        lock (draining)
            Native.tn_queue_drain(queue);
    }

    [UnmanagedCallersOnly]
    private static void Wake(nint self) => ThreadPool.UnsafeQueueUserWorkItem(
        static listener => listener.Drain(), (Listener)GCHandle.FromIntPtr(self).Target!, preferLocal: false);

    [UnmanagedCallersOnly]
    private static void Receive(nint self, TnEvent* happened) =>
        ((Listener)GCHandle.FromIntPtr(self).Target!).Raise(*happened, Translate.Text(happened->Message));

    [UnmanagedCallersOnly]
    private static void ReceiveWarning(nint context)
    {
        var posted = GCHandle.FromIntPtr(context);
        (Listener listener, string message) = ((Listener, string))posted.Target!;
        posted.Free();
        listener.Raise(new TnEvent { Level = LogSeverity.Warning }, message);
    }
}

/// <summary>An event's handlers, which may call anything.</summary>
internal sealed class Listener<T>(uint kinds, Func<TnEvent, string, T> read) : Listener(kinds)
{
    private Action<T>? handlers;

    public void Add(Action<T>? handler)
    {
        Library.Start();
        lock (Subscribing)
        {
            Start();
            handlers += handler;
        }
    }

    public void Remove(Action<T>? handler)
    {
        lock (Subscribing)
        {
            handlers -= handler;
            if (handlers is null)
                Stop();
        }
    }

    protected override void Raise(TnEvent happened, string message)
    {
        foreach (Action<T> handler in Delegate.EnumerateInvocationList(handlers))
        {
            try
            {
                handler(read(happened, message));
            }
            catch (Exception exception)
            {
                // It must not unwind through the library. This way it reaches TaskScheduler.UnobservedTaskException.
                _ = Task.FromException(exception);
            }
        }
    }
}
