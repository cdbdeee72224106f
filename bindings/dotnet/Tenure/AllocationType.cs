namespace Tenure;

/// <summary>Whose memory a tensor uses, and so what disposing it does.</summary>
public enum AllocationType
{
    /// <summary>No memory: the tensor was disposed.</summary>
    None,
    /// <summary>The caller's pointer. Disposing drops the object kept alive, and leaves the memory alone.</summary>
    FromPointer,
    /// <summary>Allocated by tenure or an engine, a copy of the caller's data included. Freed natively.</summary>
    Engine,
    /// <summary>A native block that the tensor took over. Freed once.</summary>
    Marshal,
    /// <summary>A pinned managed array. Unpinned once.</summary>
    GCHandle,
}
