using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]
[module: SkipLocalsInit]

namespace Tenure.Interop;

/// <summary>The functions of tenure.h. <see cref="Library.Start"/> comes before any of them.</summary>
internal static unsafe class Native
{
    public const string Name = "libtenure";
    public const int MaxRank = 32;
    public const ulong AllModels = ulong.MaxValue;
    public const uint ExitWaitMs = 3000;

    [DllImport(Name)] public static extern byte* tn_version();
    [DllImport(Name)] public static extern Status tn_version_check(uint needed, TnError* error);
    [DllImport(Name)] public static extern void tn_free(void* block);
    [DllImport(Name)] public static extern Status tn_duration(byte* name, double ms, ulong* duration, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_amount(TnAmountKind kind, byte* name, double given, double* amount, TnError* error);
    [DllImport(Name)] public static extern Status tn_shutdown(uint waitMs);

    [DllImport(Name)]
    public static extern Status tn_queue_create(
        delegate* unmanaged<nint, void> wake, nint context, ulong* queue, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_queue_post(ulong queue, delegate* unmanaged<nint, void> call, nint context);
    [DllImport(Name)] public static extern nuint tn_queue_drain(ulong queue);
    [DllImport(Name)] public static extern void tn_queue_detach(ulong queue);

    [DllImport(Name)] public static extern byte* tn_dtype_name(DType dtype);
    [DllImport(Name)] public static extern nuint tn_dtype_bits(DType dtype);
    [DllImport(Name)]
    public static extern Status tn_tensor_create(
        TnTensorOptions* options, ulong* tensor, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_tensor_convert(
        ulong tensor, DType dtype, ulong* converted, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_value_create(
        TnKind kind, ulong* items, nuint count, ulong* value, TnError* error);
    [DllImport(Name)] public static extern Status tn_value_get(ulong value, TnValueInfo* info, TnError* error);
    [DllImport(Name)] public static extern Status tn_value_retain(ulong value);
    [DllImport(Name)] public static extern void tn_value_release(ulong value);
    [DllImport(Name)]
    public static extern Status tn_tensor_from_dlpack(
        nint source, ulong queue, ulong* tensor, TnError* error);
    [DllImport(Name)] public static extern Status tn_tensor_to_dlpack(ulong tensor, nint* exported, TnError* error);

    [DllImport(Name)] public static extern Status tn_model_load(TnLoadOptions* options, ulong* model, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_model_recipe(
        ulong model, void** recipe, nuint* bytes, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_model_read_packed(
        ulong model, byte* name, void** data, nuint* bytes, TnError* error);
    [DllImport(Name)] public static extern ulong tn_model_version(ulong model);
    [DllImport(Name)] public static extern Status tn_model_info(ulong model, TnInfo** info, TnError* error);
    [DllImport(Name)] public static extern Status tn_info_json(TnInfo* info, byte** json, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_info_signature(
        TnInfo* info, byte* key, TnSignature** signature, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_tensor_create_for(
        TnSpec* spec, TnTensorOptions* options, ulong* tensor, TnError* error);

    [DllImport(Name)] public static extern Status tn_token_create(ulong* token, TnError* error);
    [DllImport(Name)] public static extern void tn_token_cancel(ulong token);
    [DllImport(Name)] public static extern void tn_token_release(ulong token);
    [DllImport(Name)] public static extern Status tn_model_run(ulong model, TnRun* run, TnError* error);
    [DllImport(Name)] public static extern Status tn_model_end_profiling(ulong model, byte** path, TnError* error);

    [DllImport(Name)] public static extern void tn_model_dispose(ulong model, uint flags);
    [DllImport(Name)] public static extern Status tn_model_retain(ulong model, TnError* error);
    [DllImport(Name)] public static extern void tn_model_release(ulong model);
    [DllImport(Name)]
    public static extern Status tn_model_act(ulong model, TnAction action, uint flags, TnError* error);
    [DllImport(Name)] public static extern Status tn_set_budget(ulong bytes, double share, TnError* error);
    [DllImport(Name)] public static extern void tn_set_idle_trim(ulong milliseconds);
    [DllImport(Name)] public static extern void tn_set_heap_trim(bool enabled);

    [DllImport(Name)]
    public static extern Status tn_model_submit(
        ulong model, TnRun* run, delegate* unmanaged<nint, TnResult*, void> done, nint context, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_model_submit_load(
        TnLoadOptions* options, delegate* unmanaged<nint, TnResult*, void> done, nint context, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_model_submit_action(
        ulong model, TnAction action, uint flags, delegate* unmanaged<nint, TnResult*, void> done, nint context,
        TnError* error);

    [DllImport(Name)] public static extern Status tn_model_memory(ulong model, TnMemory* memory, TnError* error);
    [DllImport(Name)] public static extern Status tn_process_memory(TnMemory* memory, TnError* error);
    [DllImport(Name)] public static extern Status tn_model_stats(ulong model, TnStats* stats, TnError* error);
    [DllImport(Name)] public static extern Status tn_process_stats(TnStats* stats, TnError* error);
    [DllImport(Name)] public static extern Status tn_metrics(byte** text, TnError* error);
    [DllImport(Name)] public static extern nuint tn_model_list(ulong* models, nuint capacity);
    [DllImport(Name)]
    public static extern Status tn_listener_add_queued(
        uint kinds, ulong queue, delegate* unmanaged<nint, TnEvent*, void> call, nint context, ulong* listener,
        TnError* error);
    [DllImport(Name)] public static extern void tn_listener_remove(ulong listener);

    [DllImport(Name)] public static extern Status tn_engine_add_folder(byte* folder, TnError* error);
    [DllImport(Name)]
    public static extern Status tn_engine_register(
        byte* engine, delegate* unmanaged<nint, byte*, nint> find, nint context, TnError* error);
    [DllImport(Name)] public static extern byte* tn_engine_name(nuint index);
    [DllImport(Name)]
    public static extern Status tn_engine_start(
        byte* engine, byte* library, TnEngineInfo** info, TnError* error);
    [DllImport(Name)] public static extern Status tn_engine_cache(byte** folder, TnError* error);
}
