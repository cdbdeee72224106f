using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using Tenure.Interop;

namespace Tenure;

// The collector follows a span into a managed array, and cannot see one into native memory. So at the first span the
// elements move into a pinned array, for every share at once. The native memory stays until dispose, because a run or
// a view on another thread may be reading it.
public sealed unsafe partial class Tensor
{
    private const int Alignment = 64;

    // The first of the tensors that share this memory. The fields below are used only in that one.
    private readonly Tensor origin;
    private int owners = 1;
    private int writers;
    private Lock? gate;
    private volatile Mobility mobility;
    private volatile Tensor? moved;

    private enum Mobility
    {
        /// <summary>A span is safe as it is: the memory is an array, or the caller's to free.</summary>
        Settled,
        Movable,
        Moving,

        /// <summary>Disposing may free the memory, and others see it, who would not follow a move.</summary>
        Anchored,
    }

    /// <summary>The tensor whose memory has the elements now.</summary>
    internal Tensor Current => origin.moved is { } array ? Live(array) : this;

    /// <summary>Nothing moves while this is held.</summary>
    internal Lock Gate => LazyInitializer.EnsureInitialized(ref origin.gate);

    /// <summary>
    /// The elements, to read and write. The span stays valid for as long as it is used, even after
    /// <see cref="Value.Dispose"/>.
    /// </summary>
    /// <remarks>
    /// The first call copies native memory into a managed array, which the tensor uses from then on.
    /// <see cref="AsView"/> never copies.
    /// </remarks>
    /// <exception cref="InvalidCastException"><typeparamref name="T"/> is not the type of the elements.</exception>
    /// <exception cref="InvalidOperationException">The memory is read-only, or cannot be moved.</exception>
    public Span<T> AsSpan<T>() where T : unmanaged => AsView<T>().LastingSpan();

    /// <summary>Goes before <see cref="Current"/> is taken for a write, which a move would lose.</summary>
    internal void BeginWrite()
    {
        Interlocked.Increment(ref origin.writers);
        if (origin.mobility != Mobility.Moving)
            return;
        Gate.Enter();
        Gate.Exit();
    }

    internal void EndWrite() => Interlocked.Decrement(ref origin.writers);

    /// <summary>Makes a span safe, by moving the elements if they need it.</summary>
    internal void Settle()
    {
        if (origin.mobility == Mobility.Settled)
            return;
        using Tensor held = Share();
        lock (Gate)
        {
            if (origin.mobility == Mobility.Settled)
                return;
            if (origin.mobility == Mobility.Anchored)
            {
                throw new InvalidOperationException(
                    "A span cannot keep alive memory that is shared through DLPack, or that has a keepAlive. "
                    + "Use AsView or ToArray.");
            }
            origin.mobility = Mobility.Moving;
            try
            {
                if (Interlocked.Add(ref origin.writers, 0) > 0)
                {
                    throw new InvalidOperationException(
                        "A run or a view is writing this tensor. Take its first span before or after that.");
                }
                origin.moved = held.CopyToArray();
            }
            finally
            {
                origin.mobility = origin.moved is null ? Mobility.Movable : Mobility.Settled;
            }
        }
    }

    private Tensor CopyToArray()
    {
        var layout = new Layout(dtype, [.. Shape]);
        // Wide elements, since an array of bytes ends at 2 GiB.
        long length = ((bytes + Alignment) / Vector128<byte>.Count) + 1;
        var pin = GCHandle.Alloc(
            GC.AllocateUninitializedArray<Vector128<byte>>(checked((int)length)), GCHandleType.Pinned);
        var first = (void*)((pin.AddrOfPinnedObject() + Alignment - 1) & -Alignment);
        Buffer.MemoryCopy(Data, first, bytes, bytes);
        return Lent(first, (nuint)bytes, layout, AllocationType.GCHandle, () => pin.Free());
    }

    private void Disown()
    {
        if (Interlocked.Decrement(ref origin.owners) == 0)
            origin.moved?.Dispose();
    }
}
