using System.Numerics;
using System.Runtime.InteropServices;

namespace Tenure.Tests;

static class FeedTests
{
    static void RoundTrip<T>(string engine, string dtype, params T[] values)
    {
        using Model model = Load("identity_" + dtype, engine);
        Same(values, model.First<T>(values));
        Same(values, model.First<T>(("x", values.AsMemory())));
        Same(values[..1], model.First<T>(("x", values[0])));
        Same([], model.First<T>(Array.Empty<T>()));
    }

    [Test(Every)]
    public static void EveryTypeMakesTheRoundTrip(string engine)
    {
        RoundTrip(engine, "float32", 1.5f, float.NaN, float.NegativeInfinity);
        RoundTrip(engine, "float64", Math.PI, double.Epsilon);
        RoundTrip(engine, "float16", (Half)0.1, Half.MaxValue);
        RoundTrip(engine, "int8", sbyte.MinValue, sbyte.MaxValue);
        RoundTrip(engine, "int16", short.MinValue, short.MaxValue);
        RoundTrip(engine, "int32", int.MinValue, int.MaxValue);
        RoundTrip(engine, "int64", (1L << 53) + 1, long.MinValue);
        RoundTrip(engine, "uint8", byte.MaxValue, byte.MinValue);
        RoundTrip(engine, "uint16", ushort.MaxValue, ushort.MinValue);
        RoundTrip(engine, "uint32", uint.MaxValue, uint.MinValue);
        RoundTrip(engine, "uint64", ulong.MaxValue, ulong.MinValue);
        RoundTrip(engine, "bool", true, false);
        RoundTrip(engine, "string", "a\0b", "", "größe 🙂", new string('x', 5000));
    }

    [Test("tflite litert tensorflow")]
    public static void ComplexFeedsBothComplexTypes(string engine)
    {
        Complex[] values = [new(1, -2), new(0.5, 3)];
        RoundTrip(engine, "complex128", values);
        using Model model = Load("identity_complex64", engine);
        using Outputs many = model.Run(values), one = model.Run(("x", values[0]));
        Same([1f, -2, 0.5f, 3], many[0].AsBytes().Read(bytes => MemoryMarshal.Cast<byte, float>(bytes).ToArray()));
        Same(["x"], many.CopiedInputs);
        using Tensor wide = one[0].ConvertTo(DType.Complex128);
        Same(values[..1], wide.ToArray<Complex>());
    }

    [Test(Every)]
    public static void BFloat16CrossesByConversion(string engine)
    {
        using Model model = Load("identity_bfloat16", engine);
        using Tensor floats = Tensor.From(Floats(1.5f, -256)), x = floats.ConvertTo(DType.BFloat16);
        using Outputs outputs = model.Run(x);
        Throws<InvalidCastException>(outputs[0].ToArray<float>, "bfloat16", "ConvertTo");
        using Tensor back = outputs[0].ConvertTo(DType.Float32);
        Same([1.5f, -256], back.ToArray<float>());
    }

    [Test("onnx tflite litert")]
    public static void QuantizedTensorsCrossAsTheirIntegers(string engine)
    {
        using Model model = Load("quantized", engine);
        Same<sbyte>([5, 6, 7, 8], model.First<sbyte>(new sbyte[] { 1, 2, 3, 4 }));
        // ONNX keeps its scales in its operators.
        Equal(engine != "onnx", model.Inputs[0].Quantization is { Scales: [0.5f], ZeroPoints: [-1] });
    }

    [Test(Every)]
    public static void StringsMayBeAnyBytes(string engine)
    {
        using Model model = Load("identity_string", engine);
        using var x = Tensor.FromByteStrings([[0xff, 0, 0xfe], []]);
        Same(["FF00FE", ""], model.First<byte[]>(x).Select(Convert.ToHexString));
    }

    [Test(Every)]
    public static void EveryFormOfAnArrayGivesTheSameAnswer(string engine)
    {
        using Model model = Load("batch", engine);
        float[] flat = [1, 2, 3, 4, 5, 6], padded = [0, .. flat, 0];
        nint block = Block(flat);
        byte[] bigEndian = [.. flat.SelectMany(value => BitConverter.GetBytes(value).Reverse())];
        using Tensor swapped = Tensor.FromBytes(bigEndian, DType.Float32, [2, 3], bigEndian: true),
            transposed =
                Tensor.FromBytes(MemoryMarshal.AsBytes<float>([1, 4, 2, 5, 3, 6]), DType.Float32, [2, 3], [4, 8]),
            spanned = Tensor.FromSpan<float>(flat, 2, 3),
            readOnly = Tensor.Pin<float>(new ReadOnlyMemory<float>(flat), 2, 3);
        Feed[] feeds =
        [
            flat, ("x", new float[,] { { 1, 2, 3 }, { 4, 5, 6 } }), ("x", new[] { flat[..3], flat[3..] }),
            ("x", flat.ToList()), ("x", new List<float[]> { flat[..3], flat[3..] }), ("x", padded.AsMemory(1, 6)),
            ("x", new ReadOnlyMemory<float>(padded, 1, 6)), ("x", new ArraySegment<float>(padded, 1, 6)),
            Feed.FromPointer("x", block, 2, 3), swapped, transposed, spanned, readOnly,
        ];
        foreach (Feed feed in feeds)
        {
            using Outputs now = model.Run(feed), later = model.RunAsync(feed).Result;
            Same([2L, 3], now["y"].Shape);
            Same([3f, 5, 7, 9, 11, 13], now["y"].ToArray<float>());
            Same([3f, 5, 7, 9, 11, 13], later["y"].ToArray<float>());
        }
        Marshal.FreeHGlobal(block);
    }

    [Test("onnx tensorflow")]
    public static void ArraysOfAnyRankKeepTheirShape(string engine)
    {
        using Model model = Load("any_rank", engine);
        foreach (long[] shape in new long[][] { [2], [2, 0], [1, 2, 3, 1, 2, 2, 1] })
        {
            using Outputs outputs = model.Run(Array.CreateInstance(typeof(float), shape));
            Same(shape, outputs[0].Shape);
        }
        using Outputs scalar = model.Run(("x", 2));
        Same([], scalar[0].Shape);
    }

    [Test(Every)]
    public static void AnyNumberIsAScalarIfItFits(string engine)
    {
        using Model model = Load("scalar", engine), integers = Load("identity_int32", engine);
        using var tensor = Tensor.Scalar(2f);
        object[] twos =
        [
            2f, 2.0, 2, 2L, 2u, 2ul, (byte)2, (sbyte)2, (short)2, (ushort)2, (nint)2, (nuint)2, 2m, (Half)2, (Int128)2,
            (UInt128)2, new BigInteger(2), tensor,
        ];
        foreach (object two in twos)
            Same([3f], model.First<float>(("x", two)));
        foreach (object unfit in new object[] { 1.5, 1L << 40, BigInteger.One << 70, true, "2", 'c', null })
            Fails(Status.InvalidArgument, () => integers.Run(("x", unfit)), "x");
    }

    [Test(Every)]
    public static void AWrongInputIsNamedAndTheModelGoesOn(string engine)
    {
        using Model model = Load("add", engine);
        float[] six = [1, 2, 3, 4, 5, 6];
        Fails(Status.InvalidArgument, () => model.Run(("a", six), ("b", new float[5])), "\"b\"", "5", "float32");
        Fails(Status.InvalidArgument, () => model.Run(("a", six), ("b", new float[3, 2])), "\"b\"");
        Fails(Status.InvalidArgument, () => model.Run(("a", six), ("b", new double[6])), "\"b\"", "float64", "float32");
        Fails(Status.InvalidArgument, () => model.Run(("a", six)), "\"b\"");
        Fails(Status.InvalidArgument, () => model.Run(("a", six), ("b", six), ("c", six)), "\"c\"");
        Fails(Status.InvalidArgument, () => model.Run(six, six, six));
        Fails(Status.InvalidArgument, () => model.Run(
            ("a", six), ("b", new[] { six[..3], six[..2] })), "\"b\"", "length");
        Fails(Status.InvalidArgument, () => model.RunAsync(("a", six), ("b", new double[6])), "\"b\"");
        Throws<ArgumentException>(() => model.Run(("a\0x", six), ("b", six)), "NUL");
        using var a = Tensor.From(six, 2, 3);
        Dictionary<string, object> anything = new() { ["b"] = six };
        Dictionary<string, Tensor> tensors = new() { ["a"] = a };
        Same([2f, 4, 6, 8, 10, 12], model.First<float>([.. anything, .. tensors]));
    }

    [Test]
    public static void WrongBytesNeverBecomeATensor()
    {
        foreach (int length in new[] { 0, 23, 25 })
            Fails(Status.InvalidArgument, () => Tensor.FromBytes(new byte[length], DType.Float32, [2, 3]), "24");
        Throws<ArgumentException>(() => Tensor.FromBytes(new byte[24], DType.Float32, [2, 3], [16, 4]));
        Throws<ArgumentException>(() => Tensor.FromBytes(new byte[24], DType.Float32, [2, 3], [-12, 4]));
        Throws<ArgumentException>(() => Tensor.FromBytes(new byte[16], DType.String, [1]));
        Throws<ArgumentException>(() => Tensor.From(new string[1]), "null");
        using Tensor packed = Tensor.Zeros(DType.Int4, 3), strings = Tensor.Zeros(DType.String, 2);
        Equal(2, packed.AsBytes().Length);
        Same(["", ""], strings.ToArray<string>());
        Equal("Tensor(int4[3], Engine)", packed.ToString());
    }

    [Test]
    public static void SequencesMapsAndOptionalsCross()
    {
        using Model classifier = Load("classifier", "onnx"), append = Load("sequence", "onnx");
        using Model lookup = Load("map", "onnx"), optional = Load("optional", "onnx");

        Outputs irises = classifier.Run(Floats(5.1f, 3.5f, 1.4f, 0.2f, 6.3f, 3.3f, 6, 2.5f));
        Same([0L, 2], irises["output_label"].ToArray<long>());
        Throws<InvalidCastException>(() => irises["output_probability"], "sequence<map<int64,float32>>", "GetValue");
        var rows = (Sequence)irises.GetValue("output_probability");
        using Sequence kept = rows.Share();
        Tensor keys = ((Map)rows[0]).Keys;
        irises.Dispose();
        True(rows.IsDisposed && keys.IsDisposed);
        Same([0L, 2], kept.Cast<Map>().Select(
            row => row.ToDictionary<long, float>().Single(pair => pair.Value > 0.9).Key));

        using Tensor first = Tensor.Pin(Floats(1, 2)), names = Tensor.From(new[] { "c" }),
            three = Tensor.From(Floats(3));
        using var sequence = Sequence.Of(first);
        Equal(AllocationType.GCHandle, ((Tensor)sequence[0]).AllocationType);
        foreach (object x in new object[] { sequence, new[] { Floats(1, 2) }, new List<Tensor> { first } })
        {
            using Outputs outputs = append.Run(("x", x), ("last", three));
            Same(["1 2", "3"], ((Sequence)outputs.GetValue("y")).Select(
                item => string.Join(' ', ((Tensor)item).ToArray<float>())));
        }

        using var map = Map.Of(names, three);
        Same([0f, 0, 3], lookup.First<float>(map));
        Same([1f, 0, 3], lookup.First<float>(("x", new Dictionary<string, double> { ["c"] = 3, ["a"] = 1 })));

        using Outputs some = optional.Run(first), none = optional.Run(("x", null));
        Same([1f, 2], some["y"].ToArray<float>());
        Same([false], none["has"].ToArray<bool>());
        True(none.GetValue("y") is null && optional.Inputs[0].IsOptional);
    }
}
