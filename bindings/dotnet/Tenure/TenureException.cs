namespace Tenure;

/// <summary>A failure that tenure reported. The message names the cause.</summary>
/// <param name="status">The kind of failure.</param>
/// <param name="message">A sentence for people.</param>
public sealed class TenureException(Status status, string message) : Exception(message)
{
    /// <summary>The kind of failure.</summary>
    public Status Status { get; } = status;
}

/// <summary>The kinds of failure.</summary>
public enum Status
{
    /// <summary>No failure.</summary>
    Ok,
    /// <summary>Thrown as <see cref="ObjectDisposedException"/>.</summary>
    Disposed,
    /// <summary>A wrong option, name, dtype, shape or size.</summary>
    InvalidArgument,
    /// <summary>A file is missing or cannot be read.</summary>
    NotFound,
    /// <summary>Not a model, or a damaged one.</summary>
    BadModel,
    /// <summary>The engine lacks an operator, a type or a feature.</summary>
    Unsupported,
    /// <summary>The engine's library is missing or unusable.</summary>
    NoEngine,
    /// <summary>The engine refused a run.</summary>
    EngineFailed,
    /// <summary>The system refused memory, a thread or a process.</summary>
    NoMemory,
    /// <summary>The process's budget or the model's cap would be passed.</summary>
    OverBudget,
    /// <summary>Thrown as <see cref="OperationCanceledException"/>.</summary>
    Cancelled,
    /// <summary>The run passed its <see cref="RunOptions.Timeout"/>.</summary>
    TimedOut,
    /// <summary>The model is held until <see cref="Model.Resume"/>.</summary>
    Suspended,
    /// <summary>Suspending would lose the model's state.</summary>
    Stateful,
    /// <summary>An isolated model's state died with its worker; <see cref="Model.Reset"/> it to go on.</summary>
    StateLost,
    /// <summary>A file is no longer the one that was loaded.</summary>
    ModelChanged,
    /// <summary>The state, or the engine, did not survive a fork.</summary>
    Forked,
    /// <summary>An isolated model's worker died.</summary>
    Crashed,
    /// <summary>The call would have to wait, from a callback that must not.</summary>
    Busy,
    /// <summary>The process is ending.</summary>
    ShutDown,
}
