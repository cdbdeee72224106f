using System.Runtime.CompilerServices;

namespace Tenure.Tests;

sealed class CheckFailedException(string message) : Exception(message);

static class Check
{
    public static void True(bool condition, [CallerArgumentExpression(nameof(condition))] string what = "")
    {
        if (!condition)
            throw new CheckFailedException($"Not so: {what}");
    }

    public static void Equal<T>(T expected, T actual, [CallerArgumentExpression(nameof(actual))] string what = "") =>
        True(EqualityComparer<T>.Default.Equals(expected, actual), $"{what} is {expected}; it is {actual}");

    public static void Same<T>(T[] expected, IEnumerable<T> actual)
    {
        if (!expected.SequenceEqual(actual))
        {
            throw new CheckFailedException(
                $"Expected [{string.Join(", ", expected)}], got [{string.Join(", ", actual)}]");
        }
    }

    public static void AtMost(
        double limit, double actual, [CallerArgumentExpression(nameof(actual))] string what = "") =>
        True(actual <= limit, $"{what} is at most {limit}; it is {actual}");

    public static T Throws<T>(Func<object> action, params string[] words) where T : Exception =>
        Throws<T>(() => { (action() as Task)?.GetAwaiter().GetResult(); }, words);

    public static T Throws<T>(Action action, params string[] words) where T : Exception
    {
        try
        {
            action();
        }
        catch (T exception)
        {
            foreach (string word in words)
                True(exception.Message.Contains(word), $"\"{exception.Message}\" says \"{word}\"");
            return exception;
        }
        throw new CheckFailedException($"No {typeof(T).Name} was thrown");
    }

    public static void Fails(Status status, Func<object> action, params string[] words) =>
        Equal(status, Throws<TenureException>(action, words).Status);

    public static void Fails(Status status, Action action, params string[] words) =>
        Equal(status, Throws<TenureException>(action, words).Status);

    public static void Works(Model batch) => Same([3f, 5, 7], batch.First<float>(Floats(1, 2, 3)));

    public static void Eventually(Func<bool> condition, [CallerArgumentExpression(nameof(condition))] string what = "")
    {
        long deadline = Environment.TickCount64 + 30_000;
        while (!condition())
        {
            True(Environment.TickCount64 < deadline, $"in the end, {what}");
            Thread.Sleep(2);
        }
    }
}
