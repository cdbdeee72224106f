using System.Text;
using Tenure.Interop;

namespace Tenure;

/// <summary>What a model needs for one input, or gives for one output.</summary>
public sealed unsafe class ValueSpec
{
    private readonly long[]? shape;

    internal ValueSpec(TnSpec* spec, string? outerName = null)
    {
        Name = outerName ?? Translate.Text(spec->Name);
        TensorName = Translate.Text(spec->TensorName);
        Type = Translate.Text(spec->Type);
        Kind = (ValueKind)spec->Kind;
        DType = spec->DType;
        IsOptional = spec->Optional;
        shape = spec->Rank < 0 ? null : new ReadOnlySpan<long>(spec->Shape, spec->Rank).ToArray();
        Shape = shape?.AsReadOnly();
        DimensionNames = Translate.Texts(spec->DimNames, (nuint)(shape?.Length ?? 0));
        Item = spec->Item == null ? null : new ValueSpec(spec->Item, Name);
        Quantization = spec->ScaleCount == 0 ? null : new Quantization(
            Translate.List(spec->ScaleCount, i => spec->Scales[i]),
            Translate.List(spec->ScaleCount, i => spec->ZeroPoints[i]),
            spec->QuantizedDimension);
    }

    // Stands in for a name that the model lacks, until the run reports it.
    private ValueSpec(string name) =>
        (Name, TensorName, Type, DType, DimensionNames) = (name, name, "", DType.Float32, []);

    /// <summary>The signature's key, or else the tensor's name.</summary>
    public string Name { get; }

    /// <summary>The name in the graph, which finds it too.</summary>
    public string TensorName { get; }

    /// <summary>The whole type, such as "float32" or "sequence&lt;map&lt;int64,float32&gt;&gt;".</summary>
    public string Type { get; }

    /// <summary>Tensor, sequence or map.</summary>
    public ValueKind Kind { get; }

    /// <summary>The type of a tensor's elements, or of a map's keys.</summary>
    public DType DType { get; }

    /// <summary>Whether it may be left out, or be null.</summary>
    public bool IsOptional { get; }

    /// <summary>The length of each dimension, with -1 for a free one; null if the rank is unknown.</summary>
    public IReadOnlyList<long>? Shape { get; }

    /// <summary>The name of each dimension; empty where it has none.</summary>
    public IReadOnlyList<string> DimensionNames { get; }

    /// <summary>A sequence's items, or a map's values.</summary>
    public ValueSpec? Item { get; }

    /// <summary>How its integers stand for real numbers, if they do.</summary>
    public Quantization? Quantization { get; }

    private byte[] Utf8Name => field ??= Encoding.UTF8.GetBytes(Name + '\0');

    private byte[] Utf8Type => field ??= Encoding.UTF8.GetBytes(Type + '\0');

    /// <summary>The name, the type and the shape.</summary>
    public override string ToString() =>
        Kind == ValueKind.Tensor && shape is not null ? $"{Name}: {Type}[{string.Join(", ", shape)}]"
            : $"{Name}: {Type}";

    internal static int PositionOf(IReadOnlyList<ValueSpec> specs, string name)
    {
        int byTensorName = -1;
        for (int i = 0; i < specs.Count; i++)
        {
            if (specs[i].Name == name)
                return i;
            if (byTensorName < 0 && specs[i].TensorName == name)
                byTensorName = i;
        }
        return byTensorName;
    }

    internal static ValueSpec Find(IReadOnlyList<ValueSpec> specs, string? name, int position)
    {
        int found = name is null ? position : PositionOf(specs, name);
        return found >= 0 && found < specs.Count ? specs[found] : new ValueSpec(name ?? $"#{position}");
    }

    internal Status CreateTensor(TnTensorOptions* options, ulong* tensor, TnError* error)
    {
        fixed (byte* name = Utf8Name, type = Utf8Type)
        fixed (long* lengths = shape)
        {
            var spec = new TnSpec
            {
                Name = name,
                TensorName = name,
                Type = type,
                Kind = (TnKind)Kind,
                DType = DType,
                Rank = shape?.Length ?? -1,
                Shape = lengths,
            };
            return Native.tn_tensor_create_for(&spec, options, tensor, error);
        }
    }
}

/// <summary>The kinds of <see cref="Value"/>.</summary>
public enum ValueKind
{
    /// <summary>A <see cref="Tenure.Tensor"/>.</summary>
    Tensor,
    /// <summary>A <see cref="Tenure.Sequence"/>.</summary>
    Sequence,
    /// <summary>A <see cref="Tenure.Map"/>.</summary>
    Map,
}

/// <summary>A real number is <c>scale * (integer - zeroPoint)</c>.</summary>
/// <param name="Scales">One for the tensor, or one per channel.</param>
/// <param name="ZeroPoints">One for each scale.</param>
/// <param name="Dimension">The dimension that holds the channels.</param>
public sealed record Quantization(IReadOnlyList<float> Scales, IReadOnlyList<long> ZeroPoints, int Dimension);
