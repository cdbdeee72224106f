using Tenure.Interop;

namespace Tenure;

public sealed partial class Model
{
    private static readonly LoadOptions Defaults = new();

    /// <summary>Loads an ONNX or TFLite file, or a SavedModel's folder.</summary>
    public static Model Load(string path, LoadOptions? options = null) => Load(Source.Of(path, options));

    /// <summary>Loads a model from a copy of <paramref name="bytes"/>, which the caller may then reuse.</summary>
    public static unsafe Model Load(ReadOnlySpan<byte> bytes, LoadOptions? options = null)
    {
        fixed (byte* first = bytes)
            return Load(new Source(options, null, (nint)first, bytes.Length));
    }

    /// <summary>Loads a model again, with its options, from what <see cref="GetRecipe"/> gave in any process.</summary>
    /// <param name="recipe">The recipe.</param>
    /// <param name="path">Where the same model is now, if it has moved.</param>
    /// <param name="folder">Where its external data is now, if it was given as bytes.</param>
    public static unsafe Model FromRecipe(ReadOnlySpan<byte> recipe, string? path = null, string? folder = null)
    {
        fixed (byte* first = recipe)
            return Load(new Source(new() { Folder = folder }, path, (nint)first, recipe.Length, IsRecipe: true));
    }

    /// <summary>Loads a file or a folder on one of tenure's threads.</summary>
    /// <remarks>
    /// Cancelling ends the task at once. An engine that cannot stop finishes, and its work is then freed.
    /// </remarks>
    public static async Task<Model> LoadAsync(
        string path, LoadOptions? options = null, CancellationToken cancellationToken = default)
    {
        Source source = Source.Of(path, options);
        return await Unless(token => Submit(source, token, cancellationToken), cancellationToken).ConfigureAwait(false);
    }

    /// <summary>
    /// Loads on one of tenure's threads, from a copy of <paramref name="bytes"/> made before it returns.
    /// </summary>
    /// <remarks>
    /// Cancelling ends the task at once. An engine that cannot stop finishes, and its work is then freed.
    /// </remarks>
    public static async Task<Model> LoadAsync(
        ReadOnlyMemory<byte> bytes, LoadOptions? options = null, CancellationToken cancellationToken = default)
    {
        return await Unless(token => Submit(bytes.Span, options, token, cancellationToken), cancellationToken)
            .ConfigureAwait(false);
    }

    private static unsafe Model Load(Source source)
    {
        var scratch = new Scratch();
        try
        {
            TnLoadOptions options = source.ToNative(ref scratch);
            TnError error;
            ulong id;
            Native.tn_model_load(&options, &id, &error).Check(&error);
            return new Model(id);
        }
        finally
        {
            scratch.Dispose();
        }
    }

    private static unsafe Task<Model> Submit(
        ReadOnlySpan<byte> bytes, LoadOptions? options, ulong token, CancellationToken cancellation)
    {
        fixed (byte* first = bytes)
            return Submit(new Source(options, null, (nint)first, bytes.Length), token, cancellation);
    }

    private static unsafe Task<Model> Submit(Source source, ulong token, CancellationToken cancellation) => Job.Start(
        (done, context, error) =>
        {
            var scratch = new Scratch();
            try
            {
                TnLoadOptions options = source.ToNative(ref scratch);
                options.Token = token;
                return Native.tn_model_submit_load(&options, done, context, error);
            }
            finally
            {
                scratch.Dispose();
            }
        },
        result => new Model(result->Model),
        cancellation);

    private static async Task<Model> Unless(Func<ulong, Task<Model>> submit, CancellationToken cancellation)
    {
        using var token = new Cancellation(cancellation);
        Task<Model> loading = submit(token.Id);
        try
        {
            return await loading.WaitAsync(cancellation).ConfigureAwait(false);
        }
        catch (OperationCanceledException)
        {
            Native.tn_token_cancel(token.Id); // this may run ahead of its registration
            _ = loading.ContinueWith(
                late => (late.Exception is null ? late.Result : null)?.Dispose(), TaskScheduler.Default);
            throw;
        }
    }

    /// <summary>A path, or bytes that stay pinned while this is in use.</summary>
    private sealed record Source(
        LoadOptions? Options, string? Path, nint Data = 0, int Bytes = 0, bool IsRecipe = false)
    {
        public static Source Of(string path, LoadOptions? options) =>
            new(options, path ?? throw new ArgumentNullException(nameof(path)));

        public unsafe TnLoadOptions ToNative(ref Scratch scratch)
        {
            Library.Start();
            TnLoadOptions native = (Options ?? Defaults).ToNative(ref scratch);
            // No bytes must read as an empty model, not as a missing argument.
            void* data = Data != 0 ? (void*)Data : scratch.Text("");
            native.Path = scratch.Text(Path);
            if (IsRecipe)
                native = native with { Recipe = data, RecipeBytes = (nuint)Bytes };
            else if (Path is null)
                native.Bytes = new TnBuffer { Data = data, Bytes = (nuint)Bytes };
            return native;
        }
    }
}
