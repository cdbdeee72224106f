using System.Runtime.InteropServices;
using System.Text;
using Tenure.Interop;

namespace Tenure;

/// <summary>A dtype, a shape and row-major memory, whose owner <see cref="AllocationType"/> names.</summary>
public sealed unsafe partial class Tensor : Value
{
    // Below this, the wrapper's own size already tells the collector enough.
    private const long SmallestPressure = 1024;

    private readonly AllocationType allocation;
    private readonly DType dtype;
    private readonly void* data;
    private readonly long bytes;
    private readonly long count;
    private readonly bool readOnly;
    private Lease? lease;
    private IReadOnlyList<long>? shape;
    private bool spanned;

    internal Tensor(ulong id, in TnValueInfo info, AllocationType allocation, Lease? lease) : base(id)
    {
        this.allocation = allocation;
        this.lease = lease;
        dtype = info.DType;
        data = info.Data;
        bytes = (long)info.Bytes;
        count = (long)info.Count;
        readOnly = (info.Flags & TnFlags.TensorReadOnly) != 0;
        if (Weighs)
            GC.AddMemoryPressure(bytes);
    }

    /// <summary>Whose memory this is; <see cref="AllocationType.None"/> once it is disposed.</summary>
    public AllocationType AllocationType => IsDisposed ? AllocationType.None : allocation;

    /// <summary>The type of the elements.</summary>
    public DType DType => Live(dtype);

    /// <summary>The length of each dimension; empty for a scalar.</summary>
    public IReadOnlyList<long> Shape => Live(shape) ?? (shape = ReadShape());

    /// <summary>The number of elements.</summary>
    public long Length => Live(count);

    private bool Weighs => bytes >= SmallestPressure && allocation is AllocationType.Engine or AllocationType.Marshal;

    /// <summary>The elements, in place. The span <b>must not be used after the tensor is disposed</b>.</summary>
    /// <remarks>
    /// A span cannot keep its tensor alive, so once one is taken the finalizer no longer frees native memory: only
    /// <see cref="Value.Dispose"/> does. <see cref="AsView"/> has neither drawback.
    /// </remarks>
    /// <exception cref="InvalidCastException"><typeparamref name="T"/> is not the type of the elements.</exception>
    public Span<T> AsSpan<T>() where T : unmanaged => AsView<T>().UnheldSpan();

    /// <summary>The elements, in place, through a view that stays valid or throws.</summary>
    /// <exception cref="InvalidCastException"><typeparamref name="T"/> is not the type of the elements.</exception>
    public TensorView<T> AsView<T>() where T : unmanaged => new(this, data, LengthAs<T>());

    /// <summary>The raw bytes of any dtype but strings, in place.</summary>
    public TensorView<byte> AsBytes() => DType != DType.String ? new(this, data, bytes)
        : throw new InvalidCastException("Strings are not one run of bytes. Use ToArray<byte[]>().");

    /// <summary>A flat managed copy. Strings come as <see cref="string"/>, or as arrays of bytes.</summary>
    /// <exception cref="InvalidCastException"><typeparamref name="T"/> is not the type of the elements.</exception>
    public T[] ToArray<T>()
    {
        bool binary = typeof(T) == typeof(byte[]) && dtype == DType.String;
        var array = new T[binary ? Length : LengthAs<T>()];
        ulong held = Retain();
        try
        {
            if (dtype != DType.String)
            {
                fixed (byte* target = &MemoryMarshal.GetArrayDataReference((Array)array))
                    Buffer.MemoryCopy(data, target, bytes, bytes);
                return array;
            }
            for (int i = 0; i < array.Length; i++)
            {
                ReadOnlySpan<byte> text = ((TnString*)data)[i].Bytes;
                array[i] = (T)(binary ? text.ToArray() : (object)Encoding.UTF8.GetString(text));
            }
            return array;
        }
        finally
        {
            Native.tn_value_release(held);
        }
    }

    /// <summary>
    /// A new tensor of another dtype. Floats are rounded; anything that would change an integer's value throws.
    /// </summary>
    public Tensor ConvertTo(DType dtype)
    {
        TnError error;
        ulong converted;
        Native.tn_tensor_convert(Id, dtype, &converted, &error).Check(&error);
        GC.KeepAlive(this);
        return (Tensor)Own(converted)!;
    }

    /// <summary>A <c>DLManagedTensorVersioned*</c> that holds the memory until its deleter is called.</summary>
    public nint ToDLPack()
    {
        TnError error;
        nint exported;
        Native.tn_tensor_to_dlpack(Id, &exported, &error).Check(&error);
        GC.KeepAlive(this);
        return exported;
    }

    /// <inheritdoc/>
    public override Tensor Share()
    {
        Lease? shared = lease;
        ulong held = Retain();
        return new Tensor(held, Describe(held), allocation, shared);
    }

    /// <summary>The dtype, the shape and the allocation type.</summary>
    public override string ToString()
    {
        try
        {
            return $"Tensor({dtype.Name()}[{string.Join(", ", Shape)}], {allocation})";
        }
        catch (ObjectDisposedException)
        {
            return "Tensor(disposed)";
        }
    }

    /// <summary>For a span, which the finalizer cannot see.</summary>
    internal void ForbidCollection() => spanned = Live(true);

    internal void RequireWritable()
    {
        if (Live(readOnly))
            throw new InvalidOperationException("This tensor's memory is read-only. Use Read, CopyTo or ToArray.");
    }

    private protected override void Release(ulong taken)
    {
        Lease? ending = lease;
        lease = null;
        ending?.Await();
        Drop(taken);
        ending?.Settle();
    }

    private protected override void Collect(ulong taken)
    {
        // The collector follows a span into a managed array, pinned or not, but cannot see one into native memory.
        if (!spanned || allocation == AllocationType.GCHandle)
            Drop(taken);
        else
            Runtime.Warn($"A tensor was not disposed. A span may still point to its {bytes} bytes, so they stay.");
    }

    private void Drop(ulong taken)
    {
        Native.tn_value_release(taken);
        if (Weighs)
            GC.RemoveMemoryPressure(bytes);
    }

    private long LengthAs<T>()
    {
        if (Elements.DTypeOf<T>() == DType)
            return count;
        string fix = Elements.TypeOf(dtype) is { } type ? $"Ask for {type.Name}, or use ConvertTo" : "Use ConvertTo";
        throw new InvalidCastException($"This tensor holds {dtype.Name()}, not {typeof(T).Name}. {fix}.");
    }

    private IReadOnlyList<long> ReadShape()
    {
        ulong held = Retain();
        TnValueInfo info = Describe(held);
        IReadOnlyList<long> lengths = [.. new ReadOnlySpan<long>(info.Shape, (int)info.Rank)];
        Native.tn_value_release(held);
        return lengths;
    }
}
