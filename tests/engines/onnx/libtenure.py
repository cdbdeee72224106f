"""Just enough of tenure.h, by ctypes, to load and run a model."""

import ctypes as c
import json

import numpy as np

u32, u64, size, pointer = c.c_uint32, c.c_uint64, c.c_size_t, c.c_void_p
TENSOR, SEQUENCE, MAP, NONE = range(4)


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Error = struct(status=c.c_int, message=c.c_char * 2044)
String = struct(data=pointer, length=size)
Buffer = struct(
    data=pointer, bytes=size, owner=c.c_int, release=pointer, context=pointer, queue=u64
)
TensorOptions = struct(
    size=size, dtype=c.c_int, rank=u32, shape=pointer, buffer=Buffer,
    strides=pointer, flags=u32, name=pointer,
)  # fmt: skip
ValueInfo = struct(
    size=size, kind=c.c_int, dtype=c.c_int, owner=c.c_int, flags=u32, rank=u32,
    shape=c.POINTER(c.c_int64), data=pointer, bytes=size, count=size, items=c.POINTER(u64),
)  # fmt: skip
LoadOptions = struct(
    size=size, path=c.c_char_p, bytes=Buffer, unused=pointer * 8, settings=pointer,
    setting_count=size, threads=u32, order=c.c_int, flags=u32, memory_cap=u64, idle_ms=u64,
    cache=c.c_int, cache_folder=c.c_char_p,
)  # fmt: skip
Io = struct(name=c.c_char_p, value=u64, copied=c.c_bool)
Run = struct(
    size=size, signature=pointer, inputs=c.POINTER(Io), input_count=size, outputs=c.POINTER(Io),
    output_count=size, timeout_ms=u64, token=u64, settings=pointer, setting_count=size,
)  # fmt: skip


class Tenure:
    def __init__(self, path):
        self.library = c.CDLL(path)
        self.library.tn_dtype_name.restype = c.c_char_p

    def call(self, name, *arguments):
        error = Error()
        if getattr(self.library, name)(*arguments, c.byref(error)):
            raise RuntimeError(error.message.decode())

    def make(self, value):
        made = u64()
        if value is None or isinstance(value, list):
            items = [self.make(item) for item in value or []]
            kind = NONE if value is None else SEQUENCE
            array = (u64 * len(items))(*items)
            self.call("tn_value_create", kind, array, size(len(items)), c.byref(made))
            self.release(items)
            return made.value
        name, shape = value.dtype.name, (c.c_int64 * value.ndim)(*value.shape)
        if value.dtype == object:
            texts = [c.create_string_buffer(text.encode()) for text in value.flat]
            name = "string"
            data = (String * len(texts))(*[(c.addressof(t), len(t) - 1) for t in texts])
        else:
            data = (c.c_char * value.nbytes).from_buffer_copy(value.tobytes())
        dtype = self.library.tn_dtype_from_name(name.encode())
        buffer = Buffer(c.addressof(data), c.sizeof(data))
        options = TensorOptions(
            c.sizeof(TensorOptions), dtype, len(shape), c.addressof(shape), buffer
        )
        self.call("tn_tensor_create", c.byref(options), c.byref(made))
        return made.value

    def read(self, value):
        info = ValueInfo(c.sizeof(ValueInfo))
        self.call("tn_value_get", u64(value), c.byref(info))
        if info.kind != TENSOR:
            items = [self.read(info.items[i]) for i in range(info.count)]
            return None if info.kind == NONE else items
        name = self.library.tn_dtype_name(info.dtype).decode()
        if name == "string":
            strings = (String * info.count).from_address(info.data)
            flat = np.array([c.string_at(s.data, s.length).decode() for s in strings], object)
        else:
            flat = np.frombuffer(c.string_at(info.data, info.bytes), name)
        return flat.reshape([info.shape[i] for i in range(info.rank)])

    def release(self, values):
        for value in values:
            self.library.tn_value_release(u64(value))

    def load(self, path, settings=(), **options):
        model = u64()
        texts = (c.c_char_p * (2 * len(settings)))(*[x.encode() for pair in settings for x in pair])
        options |= {"settings": c.addressof(texts), "setting_count": len(settings)}
        options = LoadOptions(c.sizeof(LoadOptions), bytes(path), **options)
        self.call("tn_model_load", c.byref(options), c.byref(model))
        return model

    def info(self, model):
        info, text = pointer(), pointer()
        self.call("tn_model_info", model, c.byref(info))
        self.call("tn_info_json", info, c.byref(text))
        described = json.loads(c.string_at(text))
        self.library.tn_free(info)
        self.library.tn_free(text)
        return described

    def run_loaded(self, model, feeds, output_count, dispose=False):
        inputs = (Io * len(feeds))(*[(name.encode(), self.make(x)) for name, x in feeds.items()])
        outputs = (Io * output_count)()
        try:
            run = Run(c.sizeof(Run), None, inputs, len(inputs), outputs, output_count)
            self.call("tn_model_run", model, c.byref(run))
            if dispose:
                self.library.tn_model_dispose(model, 0)
            return [self.read(output.value) for output in outputs]
        finally:
            self.release(io.value for io in [*inputs, *outputs])

    def run(self, path, feeds, output_count, threads=1):
        model = self.load(path, threads=threads)
        try:
            return self.run_loaded(model, feeds, output_count, dispose=True)
        finally:
            self.library.tn_model_dispose(model, 0)
