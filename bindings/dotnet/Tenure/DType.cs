namespace Tenure;

/// <summary>The type of a tensor's elements. Those under a byte are packed, the first in the lowest bits.</summary>
public enum DType
{
    /// <summary>A type that tenure does not know.</summary>
    Unknown,
    /// <summary><see cref="float"/>.</summary>
    Float32,
    /// <summary><see cref="double"/>.</summary>
    Float64,
    /// <summary><see cref="Half"/>.</summary>
    Float16,
    /// <summary>The upper half of a <see cref="float"/>.</summary>
    BFloat16,
    /// <summary><see cref="sbyte"/>.</summary>
    Int8,
    /// <summary><see cref="short"/>.</summary>
    Int16,
    /// <summary><see cref="int"/>.</summary>
    Int32,
    /// <summary><see cref="long"/>.</summary>
    Int64,
    /// <summary><see cref="byte"/>.</summary>
    UInt8,
    /// <summary><see cref="ushort"/>.</summary>
    UInt16,
    /// <summary><see cref="uint"/>.</summary>
    UInt32,
    /// <summary><see cref="ulong"/>.</summary>
    UInt64,
    /// <summary><see cref="bool"/>.</summary>
    Bool,
    /// <summary>Two floats: the real part, then the imaginary.</summary>
    Complex64,
    /// <summary><see cref="System.Numerics.Complex"/>.</summary>
    Complex128,
    /// <summary>Any bytes; a <see cref="string"/> crosses as UTF-8.</summary>
    String,
    /// <summary>An 8-bit float, as raw bits.</summary>
    Float8E4M3FN,
    /// <summary>An 8-bit float, as raw bits.</summary>
    Float8E4M3FNUZ,
    /// <summary>An 8-bit float, as raw bits.</summary>
    Float8E5M2,
    /// <summary>An 8-bit float, as raw bits.</summary>
    Float8E5M2FNUZ,
    /// <summary>An 8-bit exponent, as raw bits.</summary>
    Float8E8M0FNU,
    /// <summary>A 4-bit float, as raw bits.</summary>
    Float4E2M1FN,
    /// <summary>A signed 4-bit integer.</summary>
    Int4,
    /// <summary>An unsigned 4-bit integer.</summary>
    UInt4,
    /// <summary>A signed 2-bit integer.</summary>
    Int2,
    /// <summary>An unsigned 2-bit integer.</summary>
    UInt2,
}
