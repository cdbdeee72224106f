using Tenure.Interop;

namespace Tenure;

/// <summary>What a model, or all of tenure, holds.</summary>
public readonly record struct MemoryUsage
{
    private readonly TnMemory memory;

    internal MemoryUsage(TnMemory memory) => this.memory = memory;

    /// <summary>Weights, scratch and tensors together.</summary>
    public MemoryFigure Total => Figure(memory.Total);

    /// <summary>What a suspend gives back, on top of a trim.</summary>
    public MemoryFigure Weights => Figure(memory.Weights);

    /// <summary>What a trim gives back.</summary>
    public MemoryFigure Scratch => Figure(memory.Scratch);

    /// <summary>A model's outputs that are still alive; for the process, all of tenure's tensors.</summary>
    public MemoryFigure Tensors => Figure(memory.Tensors);

    /// <summary>Mapped from files, once for all processes. Not in <see cref="Total"/> or the budget.</summary>
    public MemoryFigure Shared => Figure(memory.Shared);

    /// <summary>For the process only: its private and shared memory, and its workers'.</summary>
    public MemoryFigure Resident => Figure(memory.Resident);

    /// <summary>The model's cap or the process's budget, in bytes, if there is one.</summary>
    public long? Limit => memory.Limit == 0 ? null : (long)memory.Limit;

    /// <summary>For a model only: whether it is loaded.</summary>
    public ModelState State => memory.State;

    private static MemoryFigure Figure(TnFigure figure) => new((long)figure.Now, (long)figure.Peak, figure.Basis);
}

/// <summary>An amount of memory.</summary>
/// <param name="Now">Bytes now.</param>
/// <param name="Peak">Bytes at most, so far.</param>
/// <param name="Basis">How it is known.</param>
public readonly record struct MemoryFigure(long Now, long Peak, MemoryBasis Basis);

/// <summary>How an amount of memory is known.</summary>
public enum MemoryBasis
{
    /// <summary>Every byte went through tenure.</summary>
    Counted,
    /// <summary>From how the process grew while the engine worked.</summary>
    Estimated,
    /// <summary>The operating system's figure for a whole process.</summary>
    Measured,
}

/// <summary>Whether a model is loaded.</summary>
public enum ModelState
{
    /// <summary>Loaded.</summary>
    Ready,
    /// <summary>Unloaded until the next run.</summary>
    Suspended,
    /// <summary>Refusing runs until <see cref="Model.Resume"/>.</summary>
    Held,
}
