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
internal struct FeedConverter(ValueSpec spec, FeedUse use)
{
    /// <summary>Whether an array or a list was copied.</summary>
    public bool Copied { get; private set; }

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
        _ => FromScalar(data),
    };

    private Tensor FromArray(Array array, long[] shape, bool inPlace)
    {
        DType dtype = Elements.DTypeOf(array);
        Layout layout = Lay(dtype, shape.Length == 1 ? FlatShape(shape[0]) : shape);
        if (inPlace && dtype != DType.String && !Narrows(dtype))
            return Tensor.PinArray(array, layout);
        return use != FeedUse.Write ? FromCopy(Tensor.CopyArray(array, layout)) : throw Unwritable();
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
        Layout layout =
            Lay(dtype, FlatShape(memory.Length), data is ReadOnlyMemory<T> ? TnFlags.TensorReadOnly : 0);
        if (use != FeedUse.Snapshot && !Narrows(dtype))
            return Tensor.PinMemory(memory, layout);
        return use != FeedUse.Write ? FromCopy(Tensor.CopySpan(memory.Span, layout)) : throw Unwritable();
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

    private Tensor FromCopy(Tensor copy)
    {
        Copied = true;
        return Narrows(copy.DType) ? Coerce(copy) : copy;
    }

    // .NET has no pair of floats, so Complex stands for both complex dtypes.
    private readonly bool Narrows(DType given) => given == DType.Complex128 && spec.DType == DType.Complex64;

    private readonly Tensor FromScalar(object data)
    {
        Array single = Elements.Single(data);
        long[] shape = spec.Shape is null ? [] : spec.InferShape(1);
        return Coerce(Tensor.CopyArray(single, Lay(Elements.DTypeOf(single), shape)));
    }

    /// <summary>Replaces numbers with the same in the spec's dtype. Any other mismatch is left to the run.</summary>
    private readonly Tensor Coerce(Tensor given)
    {
        if (given.DType == spec.DType || !IsNumber(given.DType) || !IsNumber(spec.DType))
            return given;
        using (given)
            return given.ConvertTo(spec.DType);
    }

    private static bool IsNumber(DType dtype) => dtype is not (DType.Bool or DType.String or DType.Unknown);

    private Map FromPairs(IDictionary pairs)
    {
        Copied = true;
        using Tensor keys = Column(pairs.Keys), values = new FeedConverter(spec.Item!, use).Column(pairs.Values);
        return Map.Of(keys, values);
    }

    private readonly Tensor Column(ICollection items) => Coerce(Tensor.From(Elements.Flatten(items, out _)));

    private Sequence FromItems(IEnumerable items)
    {
        var converter = new FeedConverter(spec.Item!, use);
        var converted = new List<Value>();
        try
        {
            foreach (object? item in items)
                converted.Add(converter.Convert(item));
            Copied = converter.Copied;
            return Sequence.Of([.. converted]);
        }
        finally
        {
            converted.ForEach(item => item.Dispose());
        }
    }

    // Flat data is already a vector. Whether an input's length will do is for the run to say.
    private readonly long[] FlatShape(long count) =>
        use != FeedUse.Write && spec.Shape is [_] ? [count] : spec.InferShape(count);

    private readonly Layout Lay(DType dtype, long[] shape, uint flags = 0) =>
        new(dtype, shape, flags) { Name = spec.Utf8Name };

    private static ArgumentException Unwritable() =>
        new("An output needs memory to write into: a Tensor, a pointer, or an array or Memory<T> of its own dtype.");

    /// <summary>An empty optional.</summary>
    private sealed class Nothing() : Value(Compose(TnKind.None, []))
    {
        public override Value Share() => new Nothing();

        private protected override void Release(ulong taken) => Native.tn_value_release(taken);
    }
}
