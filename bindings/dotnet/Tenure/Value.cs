using Tenure.Interop;

namespace Tenure;

/// <summary>
/// What a model takes or gives: a <see cref="Tensor"/>, a <see cref="Sequence"/> or a <see cref="Map"/>.
/// </summary>
public abstract unsafe class Value : IDisposable
{
    private ulong id;

    /// <summary>Takes over one reference.</summary>
    private protected Value(ulong id) => this.id = id;

    /// <summary>Lets go of a value that was never disposed. It waits for nothing.</summary>
    ~Value()
    {
        if (id != 0)
            Collect(Interlocked.Exchange(ref id, 0));
    }

    /// <summary>Whether <see cref="Dispose"/> was called.</summary>
    public bool IsDisposed => Volatile.Read(ref id) == 0;

    /// <summary>
    /// A racing dispose may kill the id, which the library then refuses. Keep this alive while it is used.
    /// </summary>
    internal ulong Id
    {
        get
        {
            ulong current = Volatile.Read(ref id);
            return current != 0 ? current : throw Disposed();
        }
    }

    /// <summary>
    /// Lets go of the memory: at once, or when the last run that uses it ends. Safe to call twice, and from any thread.
    /// </summary>
    public void Dispose()
    {
        ulong taken = Interlocked.Exchange(ref id, 0);
        if (taken == 0)
            return;
        GC.SuppressFinalize(this);
        Release(taken);
    }

    /// <summary>A second owner of the same memory, which lasts until both are disposed.</summary>
    public abstract Value Share();

    /// <summary>Takes over a reference to a value that the library made. An empty optional is null.</summary>
    internal static Value? Own(ulong id)
    {
        TnValueInfo info = Describe(id);
        if (info.Kind == TnKind.Tensor)
            return new Tensor(id, info, AllocationType.Engine, null);
        if (info.Kind == TnKind.None)
        {
            Native.tn_value_release(id);
            return null;
        }
        var items = new Value[info.Count];
        for (int i = 0; i < items.Length; i++)
        {
            _ = Native.tn_value_retain(info.Items[i]);
            items[i] = Own(info.Items[i])!;
        }
        return info.Kind == TnKind.Map ? new Map(id, (Tensor)items[0], (Tensor)items[1]) : new Sequence(id, items);
    }

    internal static ulong Compose(TnKind kind, ReadOnlySpan<Value> items)
    {
        Library.Start();
        using var scratch = new Scratch();
        ulong* ids = scratch.Zeroed<ulong>(items.Length);
        for (int i = 0; i < items.Length; i++)
            ids[i] = (items[i] is Tensor tensor ? tensor.Current : items[i]).Id;
        TnError error;
        ulong id;
        Status status = Native.tn_value_create(kind, ids, (nuint)items.Length, &id, &error);
        foreach (Value item in items)
            GC.KeepAlive(item);
        status.Check(&error);
        return id;
    }

    private protected static TnValueInfo Describe(ulong id)
    {
        TnError error;
        var info = new TnValueInfo { Size = (nuint)sizeof(TnValueInfo) };
        Native.tn_value_get(id, &info, &error).Check(&error);
        return info;
    }

    /// <summary>A new reference, for the caller to release.</summary>
    internal ulong Retain()
    {
        ulong current = Id;
        if (Native.tn_value_retain(current) != Status.Ok)
            throw Disposed();
        GC.KeepAlive(this);
        return current;
    }

    private protected T Live<T>(T property) => IsDisposed ? throw Disposed() : property;

    private protected abstract void Release(ulong taken);

    private protected virtual void Collect(ulong taken) => Native.tn_value_release(taken);

    private ObjectDisposedException Disposed() => new(null, $"{GetType().Name} was disposed!");
}
