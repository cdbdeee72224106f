using System.Text;

namespace Tenure;

/// <summary>One entry of a model's metadata.</summary>
/// <param name="Key">Its name.</param>
/// <param name="Bytes">Its value, which may be binary.</param>
/// <param name="IsCustom">Whether it is the author's own, and not a field of the format such as "producer".</param>
public sealed record MetadataEntry(string Key, ReadOnlyMemory<byte> Bytes, bool IsCustom)
{
    /// <summary>The value, read as UTF-8.</summary>
    public string Text => Encoding.UTF8.GetString(Bytes.Span);
}
