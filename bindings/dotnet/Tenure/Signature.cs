using Tenure.Interop;

namespace Tenure;

/// <summary>One way to run a model.</summary>
public sealed class Signature
{
    internal unsafe Signature(TnSignature* signature)
    {
        Key = Translate.Text(signature->Key);
        Inputs = Translate.List(signature->InputCount, i => new ValueSpec(signature->Inputs[i]));
        Outputs = Translate.List(signature->OutputCount, i => new ValueSpec(signature->Outputs[i]));
        Weights = Translate.List(signature->WeightCount, i => new ValueSpec(signature->Weights[i]));
        Feedable = [.. Inputs, .. Weights];
    }

    /// <summary>What <see cref="RunOptions.Signature"/> names; empty in a model with no signatures.</summary>
    public string Key { get; }

    /// <summary>What it takes, in order.</summary>
    public IReadOnlyList<ValueSpec> Inputs { get; }

    /// <summary>What it gives, in order.</summary>
    public IReadOnlyList<ValueSpec> Outputs { get; }

    /// <summary>The weights that a run may replace, by naming them among its inputs.</summary>
    public IReadOnlyList<ValueSpec> Weights { get; }

    internal IReadOnlyList<ValueSpec> Feedable { get; }
}
