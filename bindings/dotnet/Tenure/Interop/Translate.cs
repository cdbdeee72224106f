using System.Runtime.InteropServices;

namespace Tenure.Interop;

/// <summary>Statuses, text and durations, between C and .NET.</summary>
internal static unsafe class Translate
{
    public static void Check(this Status status, TnError* error, CancellationToken cancellation = default)
    {
        if (status != Status.Ok)
            throw Failure(status, error->Message, cancellation);
    }

    public static Exception Failure(Status status, byte* message, CancellationToken cancellation) => status switch
    {
        Status.Disposed => new ObjectDisposedException(null, Text(message)),
        Status.Cancelled => new OperationCanceledException(Text(message), cancellation),
        _ => new TenureException(status, Text(message)),
    };

    public static string Text(byte* utf8) => Marshal.PtrToStringUTF8((nint)utf8) ?? "";

    /// <summary>Text that the library allocated, which is then freed.</summary>
    public static string TakeText(byte* utf8)
    {
        string text = Text(utf8);
        Native.tn_free(utf8);
        return text;
    }

    /// <summary>Bytes that the library allocated, which are then freed.</summary>
    public static byte[] TakeBytes(void* data, nuint count)
    {
        try
        {
            return new ReadOnlySpan<byte>(data, checked((int)count)).ToArray();
        }
        finally
        {
            Native.tn_free(data);
        }
    }

    public static IReadOnlyList<string> Texts(byte** items, nuint count) => List(count, i => Text(items[i]));

    public static IReadOnlyList<T> List<T>(nuint count, Func<int, T> item) =>
        [.. Enumerable.Range(0, checked((int)count)).Select(item)];

    public static string Name(this DType dtype) => Text(Native.tn_dtype_name(dtype));

    /// <summary>Zero, the core's word for the default, for null.</summary>
    public static double Amount(TnAmountKind kind, double? given, string name)
    {
        Library.Start();
        TnError error;
        double amount = 0;
        return given is not { } number || Native.tn_amount(kind, null, number, &amount, &error) == Status.Ok
            ? amount : throw new ArgumentOutOfRangeException(name, Text(error.Message));
    }

    public static ulong Milliseconds(TimeSpan? time, string name)
    {
        ulong duration = 0;
        return time is not { } span || span == Timeout.InfiniteTimeSpan
            || Native.tn_duration(null, span.TotalMilliseconds, &duration, null) == Status.Ok
            ? duration : throw new ArgumentOutOfRangeException(name, time, "A time cannot be negative.");
    }
}
