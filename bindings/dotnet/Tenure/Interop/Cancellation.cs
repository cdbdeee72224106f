namespace Tenure.Interop;

/// <summary>A native token that follows a <see cref="CancellationToken"/> until it is disposed.</summary>
internal readonly unsafe struct Cancellation : IDisposable
{
    private readonly CancellationTokenRegistration registration;

    public Cancellation(CancellationToken token)
    {
        if (!token.CanBeCanceled)
            return;
        token.ThrowIfCancellationRequested();
        TnError error;
        ulong id;
        Native.tn_token_create(&id, &error).Check(&error);
        Id = id;
        registration = token.UnsafeRegister(static boxed => Native.tn_token_cancel((ulong)boxed!), Id);
    }

    public ulong Id { get; }

    public void Dispose()
    {
        if (Id == 0)
            return;
        registration.Dispose();
        Native.tn_token_release(Id);
    }
}
