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
    private readonly long bytes;
    private readonly long count;
    private readonly bool readOnly;
    private Lease? lease;
    private IReadOnlyList<long>? shape;

    internal Tensor(ulong id, in TnValueInfo info, AllocationType allocation, Lease? lease, Tensor? origin = null)
        : base(id)
    {
        this.origin = origin ?? this;
        mobility = allocation is AllocationType.Engine or AllocationType.Marshal ? Mobility.Movable : Mobility.Settled;
        this.allocation = allocation;
        this.lease = lease;
        dtype = info.DType;
        Data = info.Data;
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

    internal void* Data { get; }

    private bool Weighs => bytes >= SmallestPressure && allocation is AllocationType.Engine or AllocationType.Marshal;

    /// <summary>The elements, in place, through a view that stays valid or throws.</summary>
    /// <exception cref="InvalidCastException"><typeparamref name="T"/> is not the type of the elements.</exception>
    public TensorView<T> AsView<T>() where T : unmanaged => new(this, LengthAs<T>());

    /// <summary>The raw bytes of any dtype but strings, in place.</summary>
    public TensorView<byte> AsBytes() => DType != DType.String ? new(this, bytes)
        : throw new InvalidCastException("Strings are not one run of bytes. Use ToArray<byte[]>().");

    /// <summary>A flat managed copy. Strings come as <see cref="string"/>, or as arrays of bytes.</summary>
    /// <exception cref="InvalidCastException"><typeparamref name="T"/> is not the type of the elements.</exception>
    public T[] ToArray<T>()
    {
        bool binary = typeof(T) == typeof(byte[]) && dtype == DType.String;
        var array = new T[binary ? Length : LengthAs<T>()];
        Tensor current = Current;
        ulong held = current.Retain();
        try
        {
            if (dtype != DType.String)
            {
                fixed (byte* target = &MemoryMarshal.GetArrayDataReference((Array)array))
                    Buffer.MemoryCopy(current.Data, target, bytes, bytes);
                return array;
            }
            for (int i = 0; i < array.Length; i++)
            {
                ReadOnlySpan<byte> text = ((TnString*)Data)[i].Bytes;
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
        Native.tn_tensor_convert(Current.Id, dtype, &converted, &error).Check(&error);
        GC.KeepAlive(this);
        return (Tensor)Own(converted)!;
    }

    /// <inheritdoc/>
    public override Tensor Share()
    {
        Lease? shared = lease;
        // Counted first, so that a racing dispose either leaves the array or makes this throw.
        Interlocked.Increment(ref origin.owners);
        try
        {
            ulong held = Retain();
            return new Tensor(held, Describe(held), allocation, shared, origin);
        }
        catch
        {
            Disown();
            throw;
        }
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
        Disown();
    }

    private protected override void Collect(ulong taken)
    {
        Drop(taken);
        Disown();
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
