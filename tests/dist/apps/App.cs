using Tenure;

float[] pixels = [.. Enumerable.Range(0, 3 * 48 * 192).Select(i => i % 16 / 16f)];
try
{
    foreach ((bool cache, bool isolate) in new[] { (false, false), (true, false), (true, true) })
    {
        using var model = Model.Load(args[0], new() { Cache = cache, Isolate = isolate });
        if (cache)
            model.Prepare();
        using var x = Tensor.Pin(pixels, 1, 3, 48, 192);
        using var outputs = model.Run(("x", x));
        string y = string.Join(' ', outputs[model.Outputs[0].Name].ToArray<float>());
        Console.WriteLine($"{model.IsPrepared} {model.IsIsolated} {y}");
    }
    return 0;
}
catch (TenureException exception)
{
    Console.Error.WriteLine(exception.Message);
    return 1;
}
