using Tenure.Interop;

namespace Tenure;

public sealed partial class Model
{
    /// <summary>Runs the default signature: <c>model.Run(("x", x), ("y", y))</c>.</summary>
    /// <remarks>It never disposes or changes an input, and arrays are unpinned as it returns.</remarks>
    /// <exception cref="ObjectDisposedException">The model or an input was disposed.</exception>
    /// <exception cref="TenureException">The run failed. The model stays usable.</exception>
    public Outputs Run(params ReadOnlySpan<Feed> inputs) => Run(inputs, null);

    /// <summary>Runs with options: <c>model.Run([("x", x)], options)</c>.</summary>
    /// <inheritdoc cref="Run(ReadOnlySpan{Feed})"/>
    public unsafe Outputs Run(
        ReadOnlySpan<Feed> inputs, RunOptions? options, CancellationToken cancellationToken = default)
    {
        Signature signature = GetSignature(options?.Signature);
        using var cancellation = new Cancellation(cancellationToken);
        byte* stack = stackalloc byte[RunCall.StackBytes];
        using var call = new RunCall(stack);
        call.SetInputs(signature, inputs, options, FeedUse.Read, cancellation.Id);
        IReadOnlyList<ValueSpec> specs = call.Fetch(signature, options?.Outputs);
        Invoke(&call.Run, inputs, cancellationToken);
        return new Outputs(signature, specs, new(call.Run.Inputs, inputs.Length), call.Run.Outputs);
    }

    /// <summary>Runs into the caller's own memory. With tensors on both sides it allocates nothing.</summary>
    /// <param name="inputs">As for <see cref="Run(ReadOnlySpan{Feed})"/>.</param>
    /// <param name="outputs">Any of the outputs, each with memory of its dtype and shape.</param>
    /// <param name="options">How to run.</param>
    /// <param name="copied">If given, receives whether each input, and then each output, was copied.</param>
    /// <param name="cancellationToken">Stops the run, where the engine can.</param>
    public unsafe void RunInto(
        ReadOnlySpan<Feed> inputs, ReadOnlySpan<Feed> outputs, RunOptions? options = null, Span<bool> copied = default,
        CancellationToken cancellationToken = default)
    {
        if (!copied.IsEmpty)
            ArgumentOutOfRangeException.ThrowIfNotEqual(copied.Length, inputs.Length + outputs.Length);
        Signature signature = GetSignature(options?.Signature);
        using var cancellation = new Cancellation(cancellationToken);
        byte* stack = stackalloc byte[RunCall.StackBytes];
        using var call = new RunCall(stack);
        call.SetInputs(signature, inputs, options, FeedUse.Read, cancellation.Id);
        Writing.Begin(outputs);
        try
        {
            call.WriteInto(signature, outputs);
            Invoke(&call.Run, inputs, cancellationToken);
        }
        finally
        {
            Writing.End(outputs);
        }
        for (int i = 0; i < copied.Length; i++)
            copied[i] = (i < inputs.Length ? call.Run.Inputs[i] : call.Run.Outputs[i - inputs.Length]).Copied;
    }

    /// <summary>Runs on one of tenure's threads: <c>await model.RunAsync(("x", x))</c>.</summary>
    /// <remarks>
    /// Arrays, lists and <see cref="Memory{T}"/> are copied before it returns. Tensors and pointers are used in place:
    /// a tensor may be disposed at once, but leave the memory of either unchanged until the task ends.
    /// </remarks>
    public Task<Outputs> RunAsync(params Feed[] inputs) => RunAsync(inputs, null);

    /// <summary>Runs on one of tenure's threads, until it is cancelled.</summary>
    /// <inheritdoc cref="RunAsync(Feed[])"/>
    public Task<Outputs> RunAsync(Feed[] inputs, CancellationToken cancellationToken) =>
        RunAsync(inputs, null, cancellationToken);

    /// <summary>Runs on one of tenure's threads, with options.</summary>
    /// <inheritdoc cref="RunAsync(Feed[])"/>
    public Task<Outputs> RunAsync(Feed[] inputs, RunOptions? options, CancellationToken cancellationToken = default) =>
        RunElsewhere(inputs, null, options, cancellationToken);

    /// <summary>Runs on one of tenure's threads, into the caller's own memory.</summary>
    /// <inheritdoc cref="RunAsync(Feed[])"/>
    public Task RunIntoAsync(
        Feed[] inputs, Feed[] outputs, RunOptions? options = null, CancellationToken cancellationToken = default) =>
        RunElsewhere(
            inputs, [.. outputs ?? throw new ArgumentNullException(nameof(outputs))], options, cancellationToken);

    private unsafe void Invoke(TnRun* run, ReadOnlySpan<Feed> inputs, CancellationToken token)
    {
        TnError error;
        Status status = Native.tn_model_run(Id, run, &error);
        RunCall.KeepAlive(inputs);
        WeighAfterRun();
        GC.KeepAlive(this);
        status.Check(&error, token);
    }

    private async Task<Outputs> RunElsewhere(
        Feed[] inputs, Feed[]? outputs, RunOptions? options, CancellationToken token)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        Signature signature = GetSignature(options?.Signature);
        using var cancellation = new Cancellation(token);
        Writing.Begin(outputs);
        try
        {
            return await Submit(signature, inputs, outputs, options, cancellation.Id, token).ConfigureAwait(false);
        }
        finally
        {
            Writing.End(outputs);
            Lease.Drain();
            WeighAfterRun();
        }
    }

    private unsafe Task<Outputs> Submit(
        Signature signature, Feed[] inputs, Feed[]? outputs, RunOptions? options, ulong cancellation,
        CancellationToken token)
    {
        byte* stack = stackalloc byte[RunCall.StackBytes];
        using var call = new RunCall(stack);
        call.SetInputs(signature, inputs, options, FeedUse.Snapshot, cancellation);
        IReadOnlyList<ValueSpec> specs = [];
        if (outputs is null)
            specs = call.Fetch(signature, options?.Outputs);
        else
            call.WriteInto(signature, outputs);

        TnRun* run = &call.Run;
        // These closures hold the model, whose finalizer would otherwise fail the run while it is queued.
        Task<Outputs> task = Job.Start(
            (done, context, error) => Native.tn_model_submit(Id, run, done, context, error),
            result => new Outputs(signature, specs, new(result->Inputs, (int)result->InputCount), result->Outputs),
            token);
        RunCall.KeepAlive(inputs);
        return task;
    }
}
