namespace Tenure;

/// <summary>A model was trimmed, suspended, resumed or reloaded.</summary>
/// <param name="Kind">Which of those.</param>
/// <param name="ModelId">The model's <see cref="Model.Id"/>.</param>
/// <param name="Cause">"request", "run", "budget", "idle" or "excess".</param>
/// <param name="Bytes">What was given back, or taken by a resume.</param>
public sealed record MemoryEvent(MemoryEventKind Kind, ulong ModelId, string Cause, long Bytes);

/// <summary>What happened to a model's memory.</summary>
public enum MemoryEventKind
{
    /// <summary>Its scratch memory went back.</summary>
    Trimmed = 1,
    /// <summary>It was unloaded.</summary>
    Suspended = 2,
    /// <summary>It was loaded again.</summary>
    Resumed = 4,
    /// <summary>Another version took its place, by <see cref="Model.Reload"/>.</summary>
    Reloaded = 16,
}

/// <summary>An engine's message, or a warning of tenure's.</summary>
/// <param name="Severity">How much it matters.</param>
/// <param name="Message">The text.</param>
public sealed record LogEvent(LogSeverity Severity, string Message);

/// <summary>How much a message matters.</summary>
public enum LogSeverity
{
    /// <summary>Detail.</summary>
    Verbose,
    /// <summary>A remark.</summary>
    Info,
    /// <summary>Something to look at.</summary>
    Warning,
    /// <summary>A failure.</summary>
    Error,
}
