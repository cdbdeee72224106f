using Tenure.Interop;

namespace Tenure;

public sealed unsafe partial class Tensor
{
    /// <summary>
    /// Takes over a <c>DLManagedTensorVersioned*</c>, whose deleter runs exactly once, as the function given to
    /// <see cref="Adopt"/> does: <see cref="AllocationType.Marshal"/>, or <see cref="AllocationType.Engine"/> if it
    /// had to be copied.
    /// </summary>
    public static Tensor FromDLPack(nint managedTensor)
    {
        ArgumentNullException.ThrowIfNull((void*)managedTensor, nameof(managedTensor));
        Library.Start();
        // The library reads it without its deleter, which may block, and so must be kept from engines and finalizers.
        var head = (DLPackHead*)managedTensor;
        delegate* unmanaged<nint, void> deleter = head->Deleter;
        head->Deleter = null;
        void Delete()
        {
            head->Deleter = deleter;
            if (deleter != null)
                deleter(managedTensor);
        }

        TnError error;
        ulong id;
        Status status = Native.tn_tensor_from_dlpack(managedTensor, 0, &id, &error);
        if (status != Status.Ok || Describe(id) is not { Owner: TnOwner.Adopted } info)
        {
            Delete();
            status.Check(&error);
            return (Tensor)Own(id)!;
        }
        var layout = new Layout(info.DType, new ReadOnlySpan<long>(info.Shape, (int)info.Rank).ToArray(), info.Flags);
        void* data = info.Bytes > 0 ? info.Data : null;
        Native.tn_value_release(id);
        Tensor tensor = Lent(data, info.Bytes, layout, AllocationType.Marshal, Delete);
        tensor.mobility = Mobility.Anchored;
        return tensor;
    }

    /// <summary>A <c>DLManagedTensorVersioned*</c> that holds the memory until its deleter is called.</summary>
    public nint ToDLPack()
    {
        TnError error;
        nint exported;
        lock (Gate)
        {
            Native.tn_tensor_to_dlpack(Current.Id, &exported, &error).Check(&error);
            if (origin.mobility == Mobility.Movable)
                origin.mobility = Mobility.Anchored;
        }
        GC.KeepAlive(this);
        return exported;
    }
}
