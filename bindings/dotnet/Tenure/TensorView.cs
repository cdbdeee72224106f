using System.Buffers;
using System.Runtime.CompilerServices;
using Tenure.Interop;

namespace Tenure;

/// <summary>
/// A tensor's elements, in place and in row-major order. Each access holds the memory for as long as it takes, and
/// throws <see cref="ObjectDisposedException"/> if the tensor was disposed before it began.
/// </summary>
public readonly unsafe struct TensorView<T> where T : unmanaged
{
    private readonly Tensor tensor;

    internal TensorView(Tensor tensor, long length)
    {
        if (length > int.MaxValue)
            throw new NotSupportedException($"A span cannot hold {length} elements. Use ToDLPack.");
        this.tensor = tensor;
        Length = (int)length;
    }

    /// <summary>The number of elements.</summary>
    public int Length { get; }

    /// <summary>One element. For many, <see cref="Read"/> and <see cref="Write"/> are faster.</summary>
    public T this[int index]
    {
        get
        {
            using var held = new Held(this);
            return held.Span[index];
        }
        set
        {
            tensor.RequireWritable();
            lock (tensor.Gate)
            {
                using var held = new Held(this);
                held.Span[index] = value;
            }
        }
    }

    /// <summary>Lends the elements to <paramref name="read"/>, for which they stay valid whoever disposes.</summary>
    public void Read(Action<ReadOnlySpan<T>> read)
    {
        ArgumentNullException.ThrowIfNull(read);
        using var held = new Held(this);
        read(held.Span);
    }

    /// <inheritdoc cref="Read"/>
    public TResult Read<TResult>(Func<ReadOnlySpan<T>, TResult> read)
    {
        ArgumentNullException.ThrowIfNull(read);
        using var held = new Held(this);
        return read(held.Span);
    }

    /// <summary>Lends the elements to <paramref name="write"/>, for which they stay valid whoever disposes.</summary>
    public void Write(Action<Span<T>> write)
    {
        ArgumentNullException.ThrowIfNull(write);
        tensor.RequireWritable();
        tensor.BeginWrite();
        try
        {
            using var held = new Held(this);
            write(held.Span);
        }
        finally
        {
            tensor.EndWrite();
        }
    }

    /// <summary>Copies every element to the start of <paramref name="destination"/>.</summary>
    public void CopyTo(Span<T> destination)
    {
        using var held = new Held(this);
        held.Span.CopyTo(destination);
    }

    /// <summary>Replaces every element, from a span of the same length.</summary>
    public void CopyFrom(ReadOnlySpan<T> source)
    {
        ArgumentOutOfRangeException.ThrowIfNotEqual(source.Length, Length);
        tensor.RequireWritable();
        lock (tensor.Gate)
        {
            using var held = new Held(this);
            source.CopyTo(held.Span);
        }
    }

    /// <summary>
    /// Memory, for streams and the like. Its span is that of <see cref="Tensor.AsSpan"/>, and as safe. Pinning it holds
    /// the memory, even once the tensor is disposed.
    /// </summary>
    public Memory<T> DangerousGetMemory()
    {
        tensor.RequireWritable();
        tensor.Settle();
        return new Manager(this).Memory;
    }

    internal Span<T> LastingSpan()
    {
        tensor.RequireWritable();
        tensor.Settle();
        using var held = new Held(this);
        return Tracked(held.Span);
    }

    // Across a call the address must be one that the collector follows, and so it is before the array is unpinned.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Span<T> Tracked(Span<T> span) => span;

    private readonly ref struct Held
    {
        private readonly ulong id;

        public Held(TensorView<T> view)
        {
            Tensor current = view.tensor.Current;
            id = current.Retain();
            Span = new(current.Data, view.Length);
        }

        public Span<T> Span { get; }

        public void Dispose() => Native.tn_value_release(id);
    }

    private sealed class Manager(TensorView<T> view) : MemoryManager<T>
    {
        public override Memory<T> Memory => CreateMemory(view.Length);

        public override Span<T> GetSpan() => view.LastingSpan();

        public override MemoryHandle Pin(int elementIndex = 0)
        {
            Tensor current = view.tensor.Current;
            return new((T*)current.Data + elementIndex, default, new Pinning(current.Retain()));
        }

        public override void Unpin() { }

        protected override void Dispose(bool disposing) { }
    }

    // A MemoryHandle is a struct, and each copy of one may be disposed.
    private sealed class Pinning(ulong id) : IPinnable
    {
        private ulong id = id;

        public MemoryHandle Pin(int elementIndex) => throw new NotSupportedException();

        public void Unpin() => Native.tn_value_release(Interlocked.Exchange(ref id, 0));
    }
}
