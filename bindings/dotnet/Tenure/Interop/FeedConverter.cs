using System.Collections;
using System.Numerics;

namespace Tenure.Interop;

internal enum FeedUse
{
    /// <summary>An input of a call that blocks, which is used in place where it can be.</summary>
    Read,

    /// <summary>An input of an asynchronous call, whose caller may reuse a managed array at once.</summary>
    Snapshot,

    /// <summary>An output, which must be used in place.</summary>
    Write,
}

/// <summary>Turns what a caller fed for <paramref name="spec"/> into a temporary value.</summary>
internal readonly struct FeedConverter(ValueSpec spec, FeedUse use)
{
    public Value Convert(object? data) => data switch
    {
        // A sequence or a map is put together afresh, since a span may have moved its tensors.
        Value value => value.Share(),
        Feed.Address address => Tensor.Borrow(address.Data, Lay(spec.DType, address.Shape), null),
        Array array when spec.Kind == ValueKind.Tensor && !Elements.IsNested(array) =>
            FromArray(array, Elements.ShapeOf(array), inPlace: use != FeedUse.Snapshot),
        not null when FromAnyMemory(data) is { } tensor => tensor,
        _ when use == FeedUse.Write => throw Unwritable(),
        null => new Nothing(),
        IDictionary pairs when spec.Kind == ValueKind.Map => FromPairs(pairs),
        IEnumerable items when spec.Kind == ValueKind.Sequence => FromItems(items),
        IEnumerable items and not string => FromArray(Elements.Flatten(items, out long[] shape), shape, inPlace: false),
        _ => Coerce(Elements.Single(data), [], spec.Shape is null ? 0 : TnFlags.TensorFlat),
    };

    private Tensor FromArray(Array array, long[] shape, bool inPlace)
    {
        DType dtype = Elements.DTypeOf(array);
        Layout layout = Lay(dtype, shape, shape.Length == 1 ? TnFlags.TensorFlat : 0);
        return inPlace && dtype != DType.String && !Narrows(dtype) ? Tensor.PinArray(array, layout)
            : use != FeedUse.Write ? Tensor.CopyArray(array, layout) : throw Unwritable();
    }

    private Tensor? FromAnyMemory(object data) => !data.GetType().IsGenericType ? null
        : FromMemory<float>(data) ?? FromMemory<double>(data) ?? FromMemory<Half>(data) ?? FromMemory<byte>(data)
        ?? FromMemory<sbyte>(data) ?? FromMemory<short>(data) ?? FromMemory<ushort>(data) ?? FromMemory<int>(data)
        ?? FromMemory<uint>(data) ?? FromMemory<long>(data) ?? FromMemory<ulong>(data) ?? FromMemory<bool>(data)
        ?? FromMemory<Complex>(data) ?? FromStrings(data);

    private Tensor? FromMemory<T>(object data) where T : unmanaged
    {
        if (AsMemory<T>(data) is not { } memory)
            return null;
        DType dtype = Elements.DTypeOf<T>();
        Layout layout = Lay(dtype, [], TnFlags.TensorFlat | (data is ReadOnlyMemory<T> ? TnFlags.TensorReadOnly : 0));
        return use != FeedUse.Snapshot && !Narrows(dtype) ? Tensor.PinMemory(memory, layout)
            : use != FeedUse.Write ? Tensor.CopySpan(memory.Span, layout) : throw Unwritable();
    }

    private Tensor? FromStrings(object data) =>
        AsMemory<string>(data) is { } memory ? FromArray(memory.ToArray(), [memory.Length], inPlace: false) : null;

    private static ReadOnlyMemory<T>? AsMemory<T>(object data) => data switch
    {
        Memory<T> memory => memory,
        ReadOnlyMemory<T> memory => memory,
        ArraySegment<T> segment => segment,
        _ => default(ReadOnlyMemory<T>?),
    };

    // .NET has no pair of floats, so Complex stands for both complex dtypes.
    private bool Narrows(DType given) => given == DType.Complex128 && spec.DType == DType.Complex64;

    /// <summary>A copy, in the spec's dtype if both are numbers. Any other mismatch is left to the run.</summary>
    private Tensor Coerce(Array items, long[] shape, uint flags = 0)
    {
        DType dtype = Elements.DTypeOf(items);
        flags |= IsNumber(dtype) && IsNumber(spec.DType) ? TnFlags.TensorConvert : 0;
        return Tensor.CopyArray(items, Lay(dtype, shape, flags));
    }

    private static bool IsNumber(DType dtype) => dtype is not (DType.Bool or DType.String or DType.Unknown);

    private Map FromPairs(IDictionary pairs)
    {
        using Tensor keys = Column(pairs.Keys), values = new FeedConverter(spec.Item!, use).Column(pairs.Values);
        return Map.Of(keys, values);
    }

    private Tensor Column(ICollection items)
    {
        Array flat = Elements.Flatten(items, out _);
        return Coerce(flat, [flat.Length]);
    }

    private Sequence FromItems(IEnumerable items)
    {
        var converter = new FeedConverter(spec.Item!, use);
        var converted = new List<Value>();
        try
        {
            foreach (object? item in items)
                converted.Add(converter.Convert(item));
            return Sequence.Of([.. converted]);
        }
        finally
        {
            converted.ForEach(item => item.Dispose());
        }
    }

    private Layout Lay(DType dtype, long[] shape, uint flags = 0) =>
        new(dtype, shape, flags | TnFlags.TensorStandIn | (Narrows(dtype) ? TnFlags.TensorConvert : 0)) { Spec = spec };

    private static ArgumentException Unwritable() =>
        new("An output needs memory to write into: a Tensor, a pointer, or an array or Memory<T> of its own dtype.");

    /// <summary>An empty optional.</summary>
    private sealed class Nothing() : Value(Compose(TnKind.None, []))
    {
        public override Value Share() => new Nothing();

        private protected override void Release(ulong taken) => Native.tn_value_release(taken);
    }
}
