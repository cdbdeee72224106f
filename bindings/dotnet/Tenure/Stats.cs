using Tenure.Interop;

namespace Tenure;

/// <summary>Counts since a model's load, or for the process, with the models that are gone.</summary>
/// <param name="Runs">Those that ended, well or not.</param>
/// <param name="Failures">Those of them that failed.</param>
/// <param name="Resumes">Loads after a suspend.</param>
/// <param name="Sheds">Trims and suspends for the budget.</param>
/// <param name="Reloads">Swaps to another version.</param>
/// <param name="Running">Time inside the engine.</param>
/// <param name="Waiting">Time spent waiting for a turn, for room, or for a resume.</param>
public readonly record struct Stats(
    long Runs, long Failures, long Resumes, long Sheds, long Reloads, TimeSpan Running, TimeSpan Waiting)
{
    internal static unsafe Stats Of(ulong model)
    {
        TnError error;
        var raw = new TnStats { Size = (nuint)sizeof(TnStats) };
        (model == Native.AllModels ? Native.tn_process_stats(&raw, &error) : Native.tn_model_stats(model, &raw, &error))
            .Check(&error);
        return new(
            (long)raw.Runs, (long)raw.Failures, (long)raw.Resumes, (long)raw.Sheds, (long)raw.Reloads,
            Time(raw.RunningNs), Time(raw.WaitingNs));
    }

    private static TimeSpan Time(ulong nanoseconds) => new((long)(nanoseconds / TimeSpan.NanosecondsPerTick));
}
