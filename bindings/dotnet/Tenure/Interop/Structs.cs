// The structs of tenure.h, field for field. Handles are their ids.
#pragma warning disable CS0649 // the library writes some of the fields

namespace Tenure.Interop;

internal enum TnKind { Tensor, Sequence, Map, None }

internal enum TnOwner { Tenure, Borrowed, Adopted, Engine }

internal enum TnAction { Dispose = 1, Trim, Suspend, Resume, Reset, Reload, Prepare }

internal enum TnAmountKind { Bytes, Share, Threads }

internal enum TnCache { Default, Off, On }

internal static class TnFlags
{
    public const uint TensorReadOnly = 1, TensorSwapped = 2, TensorShared = 4;
    public const uint TensorStandIn = 8, TensorFlat = 16, TensorConvert = 32;
    public const uint LoadIsolate = 1, LoadPinned = 2, LoadMap = 4;
    public const uint DisposeCancel = 1, SuspendHold = 2, SuspendDropState = 4, ResumeLazy = 8;
    public const uint EventMemory = 1 | 2 | 4 | 16, EventLog = 8;
}

internal unsafe struct TnError
{
    public Status Status;
    public fixed byte Message[2044];
}

internal unsafe struct TnString
{
    public byte* Data;
    public nuint Length;

    public readonly ReadOnlySpan<byte> Bytes => new(Data, checked((int)Length));
}

internal unsafe struct TnBuffer
{
    public void* Data;
    public nuint Bytes;
    public TnOwner Owner;
    public delegate* unmanaged<nint, void> Release;
    public nint Context;
    public ulong Queue;
}

internal unsafe struct TnTensorOptions
{
    public nuint Size;
    public DType DType;
    public uint Rank;
    public long* Shape;
    public TnBuffer Buffer;
    public long* Strides;
    public uint Flags;
    public byte* Name;
}

internal unsafe struct TnValueInfo
{
    public nuint Size;
    public TnKind Kind;
    public DType DType;
    public TnOwner Owner;
    public uint Flags;
    public uint Rank;
    public long* Shape;
    public void* Data;
    public nuint Bytes;
    public nuint Count;
    public ulong* Items;
}

/// <summary>The start of a DLManagedTensorVersioned, which is the same in every version.</summary>
internal unsafe struct DLPackHead
{
    public ulong Version;
    public nint Context;
    public delegate* unmanaged<nint, void> Deleter;
}

internal unsafe struct TnSetting
{
    public byte* Key;
    public byte* Value;
}

internal unsafe struct TnDelegate
{
    public byte* Name;
    public bool Required;
    public TnSetting* Settings;
    public nuint SettingCount;
}

internal unsafe struct TnLoadOptions
{
    public nuint Size;
    public byte* Path;
    public TnBuffer Bytes;
    public void* Recipe;
    public nuint RecipeBytes;
    public byte* Folder;
    public byte* Name;
    public byte* Engine;
    public byte* EngineLibrary;
    public TnDelegate* Delegates;
    public nuint DelegateCount;
    public TnSetting* Settings;
    public nuint SettingCount;
    public uint Threads;
    public ValueOrder Order;
    public uint Flags;
    public ulong MemoryCap;
    public ulong IdleMs;
    public TnCache Cache;
    public byte* CacheFolder;
    public void* Range;
    public ulong Token;
}

internal unsafe struct TnSpec
{
    public byte* Name;
    public byte* TensorName;
    public byte* Type;
    public TnKind Kind;
    public DType DType;
    public bool Optional;
    public int Rank;
    public long* Shape;
    public byte** DimNames;
    public TnSpec* Item;
    public nuint ScaleCount;
    public float* Scales;
    public long* ZeroPoints;
    public int QuantizedDimension;
}

internal unsafe struct TnSignature
{
    public byte* Key;
    public TnSpec** Inputs;
    public nuint InputCount;
    public TnSpec** Outputs;
    public nuint OutputCount;
    public TnSpec** Weights;
    public nuint WeightCount;
}

internal unsafe struct TnMetadata
{
    public byte* Key;
    public TnString Value;
    public bool Custom;
}

internal unsafe struct TnPackedFile
{
    public byte* Name;
    public ulong Bytes;
}

internal unsafe struct TnInfo
{
    public byte* Name;
    public byte* Path;
    public byte* Folder;
    public byte** Files;
    public nuint FileCount;
    public byte* Engine;
    public byte* EngineVersion;
    public TnSignature** Signatures;
    public nuint SignatureCount;
    public TnSignature* DefaultSignature;
    public TnMetadata** Metadata;
    public nuint MetadataCount;
    public byte** Delegates;
    public nuint DelegateCount;
    public uint Threads;
    public bool Stateful;
    public bool Isolated;
    public TnPackedFile** PackedFiles;
    public nuint PackedFileCount;
    public bool Prepared;
    public byte* Unprepared;
}

internal unsafe struct TnIo
{
    public byte* Name;
    public ulong Value;
    public bool Copied;
}

internal unsafe struct TnRun
{
    public nuint Size;
    public byte* Signature;
    public TnIo* Inputs;
    public nuint InputCount;
    public TnIo* Outputs;
    public nuint OutputCount;
    public ulong TimeoutMs;
    public ulong Token;
    public TnSetting* Settings;
    public nuint SettingCount;
}

internal unsafe struct TnResult
{
    public Status Status;
    public byte* Message;
    public ulong Model;
    public TnIo* Inputs;
    public nuint InputCount;
    public TnIo* Outputs;
    public nuint OutputCount;
}

internal struct TnFigure
{
    public ulong Now;
    public ulong Peak;
    public MemoryBasis Basis;
}

internal struct TnMemory
{
    public nuint Size;
    public TnFigure Total;
    public TnFigure Weights;
    public TnFigure Scratch;
    public TnFigure Tensors;
    public TnFigure Resident;
    public ulong Limit;
    public ModelState State;
    public TnFigure Shared;
}

internal struct TnStats
{
    public nuint Size;
    public ulong Runs;
    public ulong Failures;
    public ulong Resumes;
    public ulong Sheds;
    public ulong Reloads;
    public ulong RunningNs;
    public ulong WaitingNs;
}

internal unsafe struct TnEvent
{
    public uint Kind;
    public ulong Model;
    public byte* Message;
    public LogSeverity Level;
    public ulong Bytes;
}

internal unsafe struct TnEngineInfo
{
    public byte* Name;
    public byte* Version;
    public byte* Library;
    public byte** Delegates;
    public nuint DelegateCount;
}
