namespace Tenure.Interop;

/// <summary>All of a new tensor but its memory.</summary>
internal readonly ref struct Layout(DType dtype, ReadOnlySpan<long> shape, uint flags = 0)
{
    public DType DType { get; } = dtype;

    public ReadOnlySpan<long> Shape { get; } = shape;

    public uint Flags { get; } = flags;

    public ReadOnlySpan<long> Strides { get; init; }

    /// <summary>The input or output that it is for, which may settle its shape and dtype.</summary>
    public ValueSpec? Spec { get; init; }
}
