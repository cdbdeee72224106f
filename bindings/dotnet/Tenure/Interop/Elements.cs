using System.Collections;
using System.Numerics;
using System.Runtime.CompilerServices;

namespace Tenure.Interop;

/// <summary>How .NET's element types, numbers and arrays line up with dtypes and shapes.</summary>
internal static class Elements
{
    private static readonly Dictionary<Type, DType> DTypes = new()
    {
        [typeof(float)] = DType.Float32,
        [typeof(double)] = DType.Float64,
        [typeof(Half)] = DType.Float16,
        [typeof(sbyte)] = DType.Int8,
        [typeof(short)] = DType.Int16,
        [typeof(int)] = DType.Int32,
        [typeof(long)] = DType.Int64,
        [typeof(byte)] = DType.UInt8,
        [typeof(ushort)] = DType.UInt16,
        [typeof(uint)] = DType.UInt32,
        [typeof(ulong)] = DType.UInt64,
        [typeof(bool)] = DType.Bool,
        [typeof(Complex)] = DType.Complex128,
        [typeof(string)] = DType.String,
    };

    public static DType DTypeOf<T>() => Known<T>.DType != DType.Unknown ? Known<T>.DType : DTypeOf(typeof(T));

    public static DType DTypeOf(Type type) => DTypes.TryGetValue(type, out DType dtype) ? dtype
        : throw new ArgumentException($"A tensor cannot hold {type}. Use a number type, bool or string.");

    public static DType DTypeOf(Array array) => DTypeOf(array.GetType().GetElementType()!);

    public static Type? TypeOf(DType dtype) => DTypes.FirstOrDefault(pair => pair.Value == dtype).Key;

    public static long[] ShapeOf(Array array) => [.. Enumerable.Range(0, array.Rank).Select(array.GetLongLength)];

    /// <summary>
    /// The bytes that a shape needs. An absurd shape gives zero, and the library then names the fault.
    /// </summary>
    public static nuint BytesOf(DType dtype, ReadOnlySpan<long> shape)
    {
        Library.Start();
        UInt128 bits = Native.tn_dtype_bits(dtype);
        foreach (long length in shape)
        {
            bits *= (ulong)length;
            if (bits > ulong.MaxValue)
                return 0;
        }
        return (nuint)((bits + 7) / 8);
    }

    public static nuint BytesOf(Array array) =>
        (nuint)array.LongLength * (nuint)RuntimeHelpers.SizeOf(array.GetType().GetElementType()!.TypeHandle);

    /// <summary>
    /// One value as an array of one. Number types that no tensor has become the nearest that one has.
    /// </summary>
    public static Array Single(object value)
    {
        value = value switch
        {
            nint number => (long)number,
            nuint number => (ulong)number,
            decimal number => decimal.IsInteger(number) ? Narrow((BigInteger)number) : (double)number,
            Int128 number => Narrow(number),
            UInt128 number => Narrow(number),
            BigInteger number => Narrow(number),
            _ => value,
        };
        _ = DTypeOf(value.GetType());
        var array = Array.CreateInstance(value.GetType(), 1);
        array.SetValue(value, 0);
        return array;
    }

    public static bool IsNested(IEnumerable items) => items is not Array || IsList(ItemType(items.GetType()));

    /// <summary>Jagged arrays and lists, of any depth, as one array and its shape.</summary>
    public static Array Flatten(IEnumerable items, out long[] shape)
    {
        Type element = items.GetType();
        var lengths = new List<long>(); // -1 until a list at that depth has been seen
        for (int depth = 0; IsList(element) && depth <= Native.MaxRank; depth++, element = ItemType(element))
            lengths.AddRange(Enumerable.Repeat(-1L, RankOf(element)));
        _ = DTypeOf(element);

        var flat = (IList)Activator.CreateInstance(typeof(List<>).MakeGenericType(element))!;
        Gather(items, 0);
        shape = [.. lengths.Select(length => Math.Max(length, 0))];
        var array = Array.CreateInstance(element, flat.Count);
        flat.CopyTo(array, 0);
        return array;

        void Gather(IEnumerable? list, int depth)
        {
            if (list is null)
                throw new ArgumentException("A row of a tensor cannot be null.");
            int below = depth + RankOf(list.GetType());
            long count = 0;
            foreach (object? item in list)
            {
                count++;
                if (below < lengths.Count)
                    Gather((IEnumerable?)item, below);
                else
                    flat.Add(item);
            }
            foreach (long length in list is Array rows ? ShapeOf(rows) : [count])
            {
                if (lengths[depth] >= 0 && lengths[depth] != length)
                    throw new ArgumentException($"Rows must have one length, not {lengths[depth]} and {length}.");
                lengths[depth++] = length;
            }
        }
    }

    private static object Narrow(BigInteger number) =>
        number >= long.MinValue && number <= long.MaxValue ? (long)number
        : number >= 0 && number <= ulong.MaxValue ? (object)(ulong)number
        : throw new ArgumentException($"{number} does not fit in 64 bits.");

    private static int RankOf(Type list) => list.IsArray ? list.GetArrayRank() : 1;

    private static bool IsList(Type type) => type != typeof(string) && type.IsAssignableTo(typeof(IEnumerable));

    private static Type ItemType(Type list) => list.GetElementType()
        ?? list.GetInterfaces().Prepend(list)
            .FirstOrDefault(face => face.IsGenericType && face.GetGenericTypeDefinition() == typeof(IEnumerable<>))
            ?.GenericTypeArguments[0]
        ?? typeof(object);

    private static class Known<T>
    {
        public static readonly DType DType = DTypes.GetValueOrDefault(typeof(T));
    }
}
