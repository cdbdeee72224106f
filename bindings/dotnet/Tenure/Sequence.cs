using System.Collections;
using Tenure.Interop;

namespace Tenure;

/// <summary>A list of values. The items that it hands out are disposed with it.</summary>
public sealed class Sequence : Value, IReadOnlyList<Value>
{
    private readonly Value[] items;

    internal Sequence(ulong id, Value[] items) : base(id) => this.items = items;

    /// <summary>The number of items.</summary>
    public int Count => Live(items).Length;

    /// <summary>The item at a position.</summary>
    public Value this[int index] => Live(items)[index];

    /// <summary>
    /// A sequence that shares the memory of <paramref name="items"/>, which stay the caller's to dispose.
    /// </summary>
    public static Sequence Of(params ReadOnlySpan<Value> items)
    {
        var shares = new Value[items.Length];
        try
        {
            for (int i = 0; i < items.Length; i++)
                shares[i] = (items[i] ?? throw new ArgumentNullException(nameof(items))).Share();
            return new Sequence(Compose(TnKind.Sequence, shares), shares);
        }
        catch
        {
            Array.ForEach(shares, share => share?.Dispose());
            throw;
        }
    }

    /// <inheritdoc/>
    public override Sequence Share() => Of(Live(items));

    /// <inheritdoc/>
    public IEnumerator<Value> GetEnumerator() => Live(items).AsEnumerable().GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private protected override void Release(ulong taken)
    {
        Native.tn_value_release(taken);
        foreach (Value? item in items)
            item?.Dispose();
    }
}
