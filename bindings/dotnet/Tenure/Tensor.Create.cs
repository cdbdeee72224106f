using System.Buffers;
using System.Collections;
using System.Runtime.InteropServices;
using System.Text;
using Tenure.Interop;

namespace Tenure;

public sealed unsafe partial class Tensor
{
    /// <summary>Pins an array of any rank and uses it in place (<see cref="AllocationType.GCHandle"/>).</summary>
    /// <param name="array">Numbers or booleans.</param>
    /// <param name="shape">By default, the array's own.</param>
    public static Tensor Pin(Array array, params ReadOnlySpan<long> shape)
    {
        ArgumentNullException.ThrowIfNull(array);
        if (Elements.IsNested(array) || Elements.DTypeOf(array) == DType.String)
            throw new ArgumentException("Strings and jagged arrays cannot be pinned. Use Tensor.From.", nameof(array));
        return PinArray(array, new(Elements.DTypeOf(array), shape.IsEmpty ? Elements.ShapeOf(array) : shape));
    }

    /// <summary>
    /// Pins memory and uses it in place: <see cref="AllocationType.GCHandle"/> if it is part of an array, and
    /// otherwise <see cref="AllocationType.FromPointer"/>.
    /// </summary>
    /// <param name="memory">The elements.</param>
    /// <param name="shape">By default, one dimension.</param>
    public static Tensor Pin<T>(Memory<T> memory, params ReadOnlySpan<long> shape) where T : unmanaged =>
        PinMemory<T>(memory, new(Elements.DTypeOf<T>(), shape.IsEmpty ? [memory.Length] : shape));

    /// <summary>The same for read-only memory. The tensor cannot receive an output.</summary>
    /// <param name="memory">The elements.</param>
    /// <param name="shape">By default, one dimension.</param>
    public static Tensor Pin<T>(ReadOnlyMemory<T> memory, params ReadOnlySpan<long> shape) where T : unmanaged =>
        PinMemory(memory, new(Elements.DTypeOf<T>(), shape.IsEmpty ? [memory.Length] : shape, TnFlags.TensorReadOnly));

    /// <summary>
    /// Uses the caller's memory in place, and never frees it (<see cref="AllocationType.FromPointer"/>).
    /// </summary>
    /// <param name="data">As many bytes as the shape needs, valid until the last run that uses them has ended.</param>
    /// <param name="dtype">The type of the elements.</param>
    /// <param name="shape">The length of each dimension.</param>
    /// <param name="keepAlive">The memory's owner, kept reachable for as long as the memory is in use.</param>
    public static Tensor FromPointer(nint data, DType dtype, ReadOnlySpan<long> shape, object? keepAlive = null) =>
        Borrow(data, new(dtype, shape), keepAlive);

    /// <summary>
    /// Takes over a native block, which is freed exactly once, even if this throws
    /// (<see cref="AllocationType.Marshal"/>).
    /// </summary>
    /// <param name="block">As many bytes as the shape needs.</param>
    /// <param name="dtype">The type of the elements.</param>
    /// <param name="shape">The length of each dimension.</param>
    /// <param name="free">
    /// By default <see cref="Marshal.FreeHGlobal"/>. It runs inside <see cref="Value.Dispose"/>, or later on a managed
    /// thread if a run or the finalizer was the last to let go.
    /// </param>
    public static Tensor Adopt(nint block, DType dtype, ReadOnlySpan<long> shape, Action<nint>? free = null)
    {
        free ??= Marshal.FreeHGlobal;
        return Lent((void*)block, null, new(dtype, shape), AllocationType.Marshal, () => free(block));
    }

    /// <summary>Copies an array of any rank, jagged or not (<see cref="AllocationType.Engine"/>).</summary>
    /// <param name="array">Numbers, booleans or strings.</param>
    /// <param name="shape">By default, the array's own.</param>
    public static Tensor From(Array array, params ReadOnlySpan<long> shape)
    {
        ArgumentNullException.ThrowIfNull(array);
        long[] own = Elements.ShapeOf(array);
        if (Elements.IsNested(array))
            array = Elements.Flatten(array, out own);
        return CopyArray(array, new(Elements.DTypeOf(array), shape.IsEmpty ? own : shape));
    }

    /// <summary>Copies a span (<see cref="AllocationType.Engine"/>).</summary>
    /// <param name="elements">Numbers or booleans.</param>
    /// <param name="shape">By default, one dimension.</param>
    public static Tensor FromSpan<T>(ReadOnlySpan<T> elements, params ReadOnlySpan<long> shape) where T : unmanaged =>
        CopySpan(elements, new(Elements.DTypeOf<T>(), shape.IsEmpty ? [elements.Length] : shape));

    /// <summary>Copies raw bytes into row-major order (<see cref="AllocationType.Engine"/>).</summary>
    /// <param name="bytes">The source, starting at its first element.</param>
    /// <param name="dtype">Any but <see cref="DType.String"/>.</param>
    /// <param name="shape">The length of each dimension.</param>
    /// <param name="strides">Bytes from one element to the next in each dimension; by default, row-major.</param>
    /// <param name="bigEndian">The byte order of the source.</param>
    public static Tensor FromBytes(
        ReadOnlySpan<byte> bytes, DType dtype, ReadOnlySpan<long> shape, ReadOnlySpan<long> strides = default,
        bool bigEndian = false)
    {
        RefuseStrings(dtype);
        if (!strides.IsEmpty && !Reaches(bytes.Length, Elements.BytesOf(dtype, []), shape, strides))
        {
            throw new ArgumentException(
                $"Give one stride a dimension, within the {bytes.Length} bytes.", nameof(strides));
        }
        uint flags = bigEndian == BitConverter.IsLittleEndian ? TnFlags.TensorSwapped : 0;
        return CopySpan(bytes, new(dtype, shape, flags) { Strides = strides });
    }

    /// <summary>Copies strings that are not text (<see cref="AllocationType.Engine"/>).</summary>
    /// <param name="strings">The bytes of each.</param>
    /// <param name="shape">By default, one dimension.</param>
    public static Tensor FromByteStrings(byte[][] strings, params ReadOnlySpan<long> shape)
    {
        ArgumentNullException.ThrowIfNull(strings);
        return CopyStrings(strings, new(DType.String, shape.IsEmpty ? [strings.Length] : shape));
    }

    /// <summary>One number, boolean or string, with no dimensions (<see cref="AllocationType.Engine"/>).</summary>
    public static Tensor Scalar(object value)
    {
        ArgumentNullException.ThrowIfNull(value);
        Array single = Elements.Single(value);
        return CopyArray(single, new(Elements.DTypeOf(single), []));
    }

    /// <summary>
    /// Aligned memory that engines can use in place, to be filled (<see cref="AllocationType.Engine"/>).
    /// </summary>
    public static Tensor Zeros(DType dtype, params ReadOnlySpan<long> shape) => Allocate(new(dtype, shape));

    /// <summary>Like <see cref="Zeros"/>, in memory that an isolated model's worker uses without a copy.</summary>
    public static Tensor SharedZeros(DType dtype, params ReadOnlySpan<long> shape) =>
        Allocate(new(dtype, shape, TnFlags.TensorShared));

    internal static Tensor PinArray(Array array, Layout layout)
    {
        var pin = GCHandle.Alloc(array, GCHandleType.Pinned);
        return Lent((void*)pin.AddrOfPinnedObject(), Elements.BytesOf(array), layout, AllocationType.GCHandle,
                    () => pin.Free());
    }

    internal static Tensor PinMemory<T>(ReadOnlyMemory<T> memory, Layout layout) where T : unmanaged
    {
        AllocationType type = MemoryMarshal.TryGetMemoryManager<T, MemoryManager<T>>(memory, out var manager)
            && !MemoryMarshal.TryGetArray(memory, out _) ? AllocationType.FromPointer : AllocationType.GCHandle;
        MemoryHandle pin = memory.Pin();
        return Lent(pin.Pointer, (nuint)memory.Length * (nuint)sizeof(T), layout, type, () =>
        {
            pin.Dispose();
            GC.KeepAlive(manager);
        });
    }

    internal static Tensor Borrow(nint data, Layout layout, object? keepAlive)
    {
        Tensor tensor = Lent((void*)data, null, layout, AllocationType.FromPointer, () => GC.KeepAlive(keepAlive));
        // A span keeps an array alive, but no other owner, whose finalizer may free the memory.
        if (keepAlive is not (null or Array))
            tensor.mobility = Mobility.Anchored;
        return tensor;
    }

    internal static Tensor CopyArray(Array array, Layout layout)
    {
        if (layout.DType == DType.String)
            return CopyStrings(array, layout);
        fixed (byte* first = &MemoryMarshal.GetArrayDataReference(array))
            return Copy(first, Elements.BytesOf(array), layout);
    }

    internal static Tensor CopySpan<T>(ReadOnlySpan<T> elements, Layout layout) where T : unmanaged
    {
        fixed (T* first = elements)
            return Copy(first, (nuint)elements.Length * (nuint)sizeof(T), layout);
    }

    private static Tensor CopyStrings(Array strings, Layout layout)
    {
        using var scratch = new Scratch();
        TnString* first = scratch.Zeroed<TnString>(strings.Length), next = first;
        foreach (object? item in (IEnumerable)strings)
        {
            *next++ = scratch.Bytes(item as byte[] ?? Encoding.UTF8.GetBytes(
                item as string ?? throw new ArgumentException("A string in a tensor cannot be null.")));
        }
        return Copy(first, (nuint)strings.Length * (nuint)sizeof(TnString), layout);
    }

    // To the library no data means zeros, so an empty source is given an address.
    private static Tensor Copy(void* data, nuint bytes, Layout layout) =>
        Create(new TnBuffer { Data = data != null ? data : &bytes, Bytes = bytes }, layout);

    private static Tensor Allocate(Layout layout) =>
        Create(new TnBuffer { Bytes = Elements.BytesOf(layout.DType, layout.Shape) }, layout);

    private static Tensor Lent(void* data, nuint? bytes, Layout layout, AllocationType type, Action release)
    {
        var lease = new Lease(release);
        try
        {
            RefuseStrings(layout.DType);
            Library.Start();
            bytes ??= Elements.BytesOf(layout.DType, layout.Shape);
        }
        catch
        {
            lease.Finish();
            throw;
        }
        return Create(new TnBuffer { Data = data, Bytes = bytes.Value }, layout, type, lease);
    }

    private static Tensor Create(
        TnBuffer buffer, Layout layout, AllocationType type = AllocationType.Engine, Lease? lease = null)
    {
        Library.Start();
        TnError error;
        ulong id;
        Status status;
        fixed (long* shape = layout.Shape, strides = layout.Strides)
        {
            var options = new TnTensorOptions
            {
                Size = (nuint)sizeof(TnTensorOptions),
                DType = layout.DType,
                Rank = (uint)layout.Shape.Length,
                Shape = shape,
                Buffer = lease is null ? buffer : lease.Lend(buffer.Data, buffer.Bytes),
                Strides = strides,
                Flags = layout.Flags,
            };
            lease?.Await();
            status = layout.Spec?.CreateTensor(&options, &id, &error) ?? Native.tn_tensor_create(&options, &id, &error);
            lease?.Settle();
        }
        status.Check(&error);
        return new Tensor(id, Describe(id), type, lease);
    }

    // The library would follow the bytes as pointers.
    private static void RefuseStrings(DType dtype)
    {
        if (dtype == DType.String)
            throw new ArgumentException("Strings are not one run of bytes. Use Tensor.From or Tensor.FromByteStrings.");
    }

    private static bool Reaches(int available, nuint element, ReadOnlySpan<long> shape, ReadOnlySpan<long> strides)
    {
        if (strides.Length != shape.Length || strides.ContainsAnyExceptInRange(0, int.MaxValue))
            return false;
        Int128 end = element;
        for (int i = 0; i < shape.Length; i++)
            end += ((Int128)shape[i] - 1) * strides[i];
        return shape.Contains(0) || end <= available;
    }
}
