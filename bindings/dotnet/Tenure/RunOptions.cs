namespace Tenure;

/// <summary>How to run a model. One object can serve any number of runs.</summary>
public sealed record RunOptions
{
    /// <summary>The signature's key; by default "serving_default", or the only one.</summary>
    public string? Signature { get; init; }

    /// <summary>
    /// The outputs to return, in this order; by default, all. <see cref="Model.RunInto"/> names its own.
    /// </summary>
    public IReadOnlyList<string>? Outputs { get; init; }

    /// <summary>How long the run may take, time in the queue included, before <see cref="Status.TimedOut"/>.</summary>
    public TimeSpan? Timeout { get; init; }

    /// <summary>The engine's own options for this run.</summary>
    public IEnumerable<KeyValuePair<string, string>>? Settings { get; init; }
}
