using System.Runtime.InteropServices;

namespace Tenure.Interop;

internal unsafe delegate Status Submit(delegate* unmanaged<nint, TnResult*, void> done, nint context, TnError* error);

internal unsafe delegate T Reader<T>(TnResult* result);

/// <summary>Work on the library's own threads, as a task. Continuations never run on those threads.</summary>
internal static unsafe class Job
{
    private delegate void Completion(TnResult* result);

    /// <summary>Keeps <paramref name="read"/>, and so all that it captured, alive until the work is done.</summary>
    public static Task<T> Start<T>(Submit submit, Reader<T> read, CancellationToken cancellation = default)
    {
        var source = new TaskCompletionSource<T>(TaskCreationOptions.RunContinuationsAsynchronously);
        Completion complete = result =>
        {
            try
            {
                if (result->Status == Status.Ok)
                    source.SetResult(read(result));
                else
                    source.SetException(Translate.Failure(result->Status, result->Message, cancellation));
            }
            catch (Exception exception)
            {
                source.SetException(exception);
            }
        };
        var handle = GCHandle.Alloc(complete);
        try
        {
            TnError error;
            submit(&Done, GCHandle.ToIntPtr(handle), &error).Check(&error, cancellation);
        }
        catch
        {
            handle.Free();
            throw;
        }
        return source.Task;
    }

    /// <summary>Submits one action, keeping <paramref name="owner"/> alive.</summary>
    public static Task<Model?> Act(ulong model, TnAction action, uint flags, Model? owner = null) =>
        Start((done, context, error) => Native.tn_model_submit_action(model, action, flags, done, context, error),
              _ => owner);

    [UnmanagedCallersOnly]
    private static void Done(nint context, TnResult* result)
    {
        var handle = GCHandle.FromIntPtr(context);
        var complete = (Completion)handle.Target!;
        handle.Free();
        complete(result);
    }
}
