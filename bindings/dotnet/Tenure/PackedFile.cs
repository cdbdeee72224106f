namespace Tenure;

/// <summary>A file in the zip that ends a .tflite, which <see cref="Model.ReadPacked"/> reads.</summary>
/// <param name="Name">The author's text, and not a safe path.</param>
/// <param name="Length">In bytes, once unpacked.</param>
public sealed record PackedFile(string Name, long Length);
