// Runs any model on zeros, and shows its memory come and go:
//   dotnet run --project examples/dotnet -- MODEL [--isolate]
using Tenure;

if (args is not ([_] or [_, "--isolate"]))
{
    Console.Error.WriteLine("usage: Example MODEL [--isolate]");
    return 2;
}

var inputs = new List<Tensor>();
try
{
    using (var model = Model.Load(args[0], new() { Isolate = args.Length == 2 }))
    {
        ShowMemory($"loaded on {model.Engine}");
        foreach (ValueSpec spec in model.Inputs)
            inputs.Add(Tensor.Zeros(spec.DType, [.. spec.Shape?.Select(length => length < 0 ? 1 : length) ?? []]));

        using Outputs outputs = model.Run([.. inputs]);
        foreach (ValueSpec spec in model.Outputs)
        {
            Console.WriteLine(outputs.GetValue(spec.Name) is Tensor { DType: DType.Float32 } tensor
                ? $"{spec} starts with {string.Join(", ", tensor.ToArray<float>().Take(3))}"
                : spec);
        }
        ShowMemory("ran");
    }
    ShowMemory("disposed");
    return 0;
}
catch (TenureException exception)
{
    Console.Error.WriteLine(exception.Message);
    return 1;
}
finally
{
    inputs.ForEach(input => input.Dispose());
}

static void ShowMemory(string step) => Console.WriteLine($"{step}: {Runtime.Memory.Resident.Now >> 20} MiB resident");
