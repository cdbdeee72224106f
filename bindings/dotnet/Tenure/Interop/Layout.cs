namespace Tenure.Interop;

/// <summary>All of a new tensor but its memory.</summary>
internal readonly ref struct Layout(DType dtype, ReadOnlySpan<long> shape, uint flags = 0)
{
    public DType DType { get; } = dtype;

    public ReadOnlySpan<long> Shape { get; } = shape;

    public uint Flags { get; } = flags;

    public ReadOnlySpan<long> Strides { get; init; }

    /// <summary>For messages: UTF-8 that ends with a NUL, or null.</summary>
    public byte[]? Name { get; init; }
}
