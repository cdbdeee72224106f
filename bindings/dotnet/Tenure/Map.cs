using Tenure.Interop;

namespace Tenure;

/// <summary>Keys and their values, as two tensors of rank 1 that are disposed with it.</summary>
public sealed class Map : Value
{
    private readonly Tensor keys;
    private readonly Tensor values;

    internal Map(ulong id, Tensor keys, Tensor values) : base(id) => (this.keys, this.values) = (keys, values);

    /// <summary>The keys.</summary>
    public Tensor Keys => Live(keys);

    /// <summary>The values, in the keys' order.</summary>
    public Tensor Values => Live(values);

    /// <summary>A map that shares the memory of two tensors, which stay the caller's to dispose.</summary>
    public static Map Of(Tensor keys, Tensor values)
    {
        ArgumentNullException.ThrowIfNull(keys);
        ArgumentNullException.ThrowIfNull(values);
        using Tensor heldKeys = keys.Share(), heldValues = values.Share();
        return new Map(Compose(TnKind.Map, [heldKeys, heldValues]), heldKeys.Share(), heldValues.Share());
    }

    /// <summary>A managed copy.</summary>
    public Dictionary<TKey, TValue> ToDictionary<TKey, TValue>() where TKey : notnull =>
        Keys.ToArray<TKey>().Zip(Values.ToArray<TValue>()).ToDictionary();

    /// <inheritdoc/>
    public override Map Share() => Of(Keys, Values);

    private protected override void Release(ulong taken)
    {
        Native.tn_value_release(taken);
        keys.Dispose();
        values.Dispose();
    }
}
