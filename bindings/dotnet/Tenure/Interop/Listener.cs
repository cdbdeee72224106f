namespace Tenure.Interop;

/// <summary>An event's handlers. They run on the thread pool, in order, so that they may call anything.</summary>
internal sealed unsafe class Listener<T>(uint kinds, delegate* unmanaged<nint, TnEvent*, void> receive)
{
    private readonly Lock subscribing = new();
    private readonly Lock posting = new();
    private Action<T>? handlers;
    private Task last = Task.CompletedTask;
    private ulong id;

    public void Add(Action<T>? handler)
    {
        Library.Start();
        lock (subscribing)
        {
            if (id == 0)
            {
                TnError error;
                ulong added;
                Native.tn_listener_add(kinds, receive, 0, &added, &error).Check(&error);
                id = added;
            }
            handlers += handler;
        }
    }

    public void Remove(Action<T>? handler)
    {
        lock (subscribing)
        {
            handlers -= handler;
            if (handlers is null)
                Stop();
        }
    }

    public void Stop()
    {
        lock (subscribing)
        {
            if (id != 0)
                Native.tn_listener_remove(id);
            id = 0;
        }
    }

    /// <summary>What a handler throws goes to <see cref="TaskScheduler.UnobservedTaskException"/>.</summary>
    public void Post(T happened)
    {
        lock (posting)
        {
            foreach (Action<T> handler in Delegate.EnumerateInvocationList(handlers))
                last = last.ContinueWith(_ => handler(happened), TaskScheduler.Default);
        }
    }
}
