namespace Tenure.Interop;

/// <summary>Keeps the tensors that a run writes into from moving, and from being finalized.</summary>
internal static class Writing
{
    public static void Begin(ReadOnlySpan<Feed> outputs)
    {
        foreach (Feed output in outputs)
            (output.Data as Tensor)?.BeginWrite();
    }

    public static void End(ReadOnlySpan<Feed> outputs)
    {
        foreach (Feed output in outputs)
            (output.Data as Tensor)?.EndWrite();
    }
}
