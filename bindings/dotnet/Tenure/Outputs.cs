using System.Collections;
using Tenure.Interop;

namespace Tenure;

/// <summary>
/// The results of a run, by name or position. They outlive the model, and are disposed with this object; keep one
/// longer with <see cref="Value.Share"/>.
/// </summary>
public sealed class Outputs : IReadOnlyCollection<KeyValuePair<string, Value?>>, IDisposable
{
    private readonly IReadOnlyList<ValueSpec> specs;
    private readonly Value?[] values;
    private readonly List<string>? copiedInputs;
    private volatile bool disposed;

    /// <summary>Takes over the new values of a run that succeeded.</summary>
    internal unsafe Outputs(
        Signature signature, IReadOnlyList<ValueSpec> specs, ReadOnlySpan<TnIo> inputs, TnIo* outputs)
    {
        this.specs = specs;
        values = new Value?[specs.Count];
        for (int i = 0; i < values.Length; i++)
            values[i] = Value.Own(outputs[i].Value);
        for (int i = 0; i < inputs.Length; i++)
        {
            if (!inputs[i].Copied)
                continue;
            string? name = inputs[i].Name == null ? null : Translate.Text(inputs[i].Name);
            (copiedInputs ??= []).Add(ValueSpec.Find(signature.Feedable, name, i).Name);
        }
    }

    /// <summary>The number of outputs.</summary>
    public int Count => Live(values).Length;

    /// <summary>Their names, in order.</summary>
    public IReadOnlyList<string> Names => [.. Live(specs).Select(spec => spec.Name)];

    /// <summary>The inputs whose data was copied on its way to the engine, as a misaligned buffer's is.</summary>
    public IReadOnlyList<string> CopiedInputs => Live<IReadOnlyList<string>?>(copiedInputs) ?? [];

    /// <summary>The tensor at a position.</summary>
    /// <exception cref="InvalidCastException">It is not a tensor: use <see cref="GetValue(int)"/>.</exception>
    public Tensor this[int position] => GetValue(position) as Tensor ?? throw new InvalidCastException(
        $"Output \"{specs[position].Name}\" is {specs[position].Type}, not a tensor. Use GetValue.");

    /// <summary>The tensor with a signature key or a tensor name.</summary>
    /// <exception cref="InvalidCastException">It is not a tensor: use <see cref="GetValue(string)"/>.</exception>
    public Tensor this[string name] => this[PositionOf(name)];

    /// <summary>The tensor, sequence or map at a position; null for an empty optional.</summary>
    public Value? GetValue(int position)
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual((uint)position, (uint)Count, nameof(position));
        return values[position];
    }

    /// <summary>The tensor, sequence or map with a name; null for an empty optional.</summary>
    public Value? GetValue(string name) => GetValue(PositionOf(name));

    /// <summary>Disposes every output.</summary>
    public void Dispose()
    {
        disposed = true;
        foreach (Value? value in values)
            value?.Dispose();
    }

    /// <inheritdoc/>
    public IEnumerator<KeyValuePair<string, Value?>> GetEnumerator() =>
        Names.Zip(values, KeyValuePair.Create).GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private int PositionOf(string name)
    {
        int position = ValueSpec.PositionOf(Live(specs), name);
        return position >= 0 ? position
            : throw new KeyNotFoundException(
                $"There is no output \"{name}\". This run gave: {string.Join(", ", Names)}.");
    }

    private T Live<T>(T property) =>
        disposed ? throw new ObjectDisposedException(null, "Outputs were disposed!") : property;
}
