using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Tenure.Interop;

/// <summary>Memory for the arguments of one native call: the caller's stack first, then the C heap.</summary>
internal unsafe ref struct Scratch(byte* stack, int bytes)
{
    private const int BlockBytes = 4096;
    private byte* next = stack;
    private nuint left = (nuint)bytes;
    private void** blocks; // each starts with a pointer to the one before

    public T* Zeroed<T>(int count) where T : unmanaged
    {
        var items = (T*)Take((nuint)count * (nuint)sizeof(T));
        for (int i = 0; i < count; i++)
            items[i] = default;
        return items;
    }

    /// <summary>A C string, or null for null.</summary>
    public byte* Text(string? text)
    {
        if (text is null)
            return null;
        int most = checked(3 * text.Length), done = 0;
        byte* utf8 = Take((nuint)most + 1);
        // Names are short and mostly ASCII, and the smallest run feels the encoder's set-up.
        for (; done < text.Length && text[done] is > '\0' and < '\x80'; done++)
            utf8[done] = (byte)text[done];
        if (done < text.Length && text.Contains('\0'))
            throw new ArgumentException($"A name, path or setting cannot hold a NUL: \"{text.Replace("\0", "\\0")}\".");
        utf8[done == text.Length ? done : Encoding.UTF8.GetBytes(text, new Span<byte>(utf8, most))] = 0;
        return utf8;
    }

    public TnString Bytes(ReadOnlySpan<byte> source)
    {
        byte* copy = Take((nuint)source.Length);
        source.CopyTo(new Span<byte>(copy, source.Length));
        return new TnString { Data = copy, Length = (nuint)source.Length };
    }

    public TnSetting* Settings(IEnumerable<KeyValuePair<string, string>>? settings, out nuint count)
    {
        count = 0;
        if (settings is null)
            return null;
        KeyValuePair<string, string>[] pairs = [.. settings];
        TnSetting* items = Zeroed<TnSetting>(pairs.Length);
        foreach ((string key, string value) in pairs)
            items[count++] = new TnSetting { Key = Text(key), Value = Text(value) };
        return items;
    }

    public void Dispose()
    {
        while (blocks != null)
        {
            void** block = blocks;
            blocks = (void**)*block;
            NativeMemory.Free(block);
        }
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private byte* Take(nuint size)
    {
        size = (size + 8) & ~(nuint)7;
        if (size > left)
            Grow(Math.Max(size, BlockBytes));
        byte* taken = next;
        next += size;
        left -= size;
        return taken;
    }

    private void Grow(nuint size)
    {
        var block = (void**)NativeMemory.Alloc(size + 8);
        *block = blocks;
        blocks = block;
        next = (byte*)block + 8;
        left = size;
    }
}
