namespace Tenure;

/// <summary>One input of a run, or one place for an output. Write it as <c>("name", data)</c>.</summary>
/// <param name="Name">Null means the model's input or output at this position.</param>
/// <param name="Data">
/// A <see cref="Value"/>; an array of any rank, a list, a <see cref="Memory{T}"/> or a
/// <see cref="ReadOnlyMemory{T}"/>; a number, a boolean or a string; a dictionary for a map; or null for an empty
/// optional. Flat data takes the shape that the model needs, and a single number takes its dtype too.
/// </param>
public readonly record struct Feed(string? Name, object? Data)
{
    /// <summary>By name.</summary>
    public static implicit operator Feed((string Name, object? Data) pair) => new(pair.Name, pair.Data);

    /// <summary>By name, so that a dictionary can be spread: <c>model.Run([.. inputs])</c>.</summary>
    public static implicit operator Feed(KeyValuePair<string, object> pair) => new(pair.Key, pair.Value);

    /// <summary>By name, so that a dictionary can be spread: <c>model.Run([.. inputs])</c>.</summary>
    public static implicit operator Feed(KeyValuePair<string, Tensor> pair) => new(pair.Key, pair.Value);

    /// <summary>By position.</summary>
    public static implicit operator Feed(Value value) => new(null, value);

    /// <summary>By position.</summary>
    public static implicit operator Feed(Array array) => new(null, array);

    /// <summary>The caller's own memory, in the dtype that the model needs.</summary>
    /// <param name="name">Null means by position.</param>
    /// <param name="data">As many bytes as the shape needs, valid until the run has ended.</param>
    /// <param name="shape">The length of each dimension.</param>
    public static Feed FromPointer(string? name, nint data, params ReadOnlySpan<long> shape) =>
        new(name, new Address(data, shape.ToArray()));

    internal sealed record Address(nint Data, long[] Shape);
}
