#include "source/format.h"

#include <string.h>

#include "base/protobuf.h"

#define AT(offset, literal) offset, literal, sizeof(literal) - 1
#define UNPACK "Unpack it, and load the model inside."
#define EXPORT "Export it as ONNX, TFLite or a SavedModel."
#define PICTURE "a picture", "Give the model first, and pictures as its inputs."

static const struct {
  size_t offset;
  const char *mark;
  size_t length;
  const char *what;
  const char *fix;
} strangers[] = {
    {AT(0, "version https://git-lfs"), "a Git LFS pointer", "Run `git lfs pull` to get the model."},
    {AT(0, "\x1F\x8B"), "a gzip archive", UNPACK},
    {AT(0, "\xFD\x37zXZ"), "an xz archive", UNPACK},
    {AT(0, "\x28\xB5\x2F\xFD"), "a Zstandard archive", UNPACK},
    {AT(0, "BZh"), "a bzip2 archive", UNPACK},
    {AT(257, "ustar"), "a tar archive", UNPACK},
    {AT(0, "\x89HDF"), "a Keras or other HDF5 file", EXPORT},
    {AT(0, "\x80\x02\x8A\x0A"), "a PyTorch checkpoint", EXPORT},
    {AT(0, "\x80\x02"), "a Python pickle, as PyTorch writes", EXPORT},
    {AT(0, "\x80\x03"), "a Python pickle", EXPORT},
    {AT(0, "\x80\x04"), "a Python pickle", EXPORT},
    {AT(0, "\x80\x05"), "a Python pickle", EXPORT},
    {AT(0, "GGUF"), "a GGUF file, for llama.cpp", EXPORT},
    {AT(4, "\0\0\0\0{\""), "a safetensors file, which has weights but no graph", EXPORT},
    {AT(4, "ET12"), "an ExecuTorch program", EXPORT},
    {AT(0, "\x93NUMPY"), "a NumPy array", "Give the model first, and arrays as its inputs."},
    {AT(0, "\x89PNG"), PICTURE},
    {AT(0, "\xFF\xD8\xFF"), PICTURE},
    {AT(0, "\177ELF"), "a program or a library", "Give the model's own file."},
};

static bool has_mark(tn_bytes file, size_t offset, const char *mark, size_t length) {
  return file.bytes >= offset + length && memcmp(file.data + offset, mark, length) == 0;
}

/* A zip file lists its members' names at its end, and names the first at its start. */
static bool zip_names(tn_bytes file, const char *name) {
  enum { REACH = 256 << 10 };
  for (size_t at = 0; at < file.bytes; at++) {
    at = at == REACH && file.bytes > 2 * REACH ? file.bytes - REACH : at;
    if (has_mark(file, at, name, strlen(name))) {
      return true;
    }
  }
  return false;
}

/* The first visible character of a file that starts as text, and otherwise zero. */
static char text_starts_with(tn_bytes file) {
  char first = 0;
  for (size_t at = has_mark(file, AT(0, "\xEF\xBB\xBF")) ? 3 : 0; at < file.bytes && at < 512;
       at++) {
    uint8_t byte = file.data[at];
    if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t') {
      return 0;
    }
    first = (char)(!first && byte > ' ' ? byte : first);
  }
  return first;
}

static tn_status stranger(const char *name, const char *what, const char *fix, tn_error *error) {
  return tn__fail(error, TN_BAD_MODEL, "\"%s\" is %s, not a model that tenure runs. %s", name, what,
                  fix);
}

static tn_status refuse_known_stranger(tn_bytes file, const char *name, tn_error *error) {
  for (size_t i = 0; i < TN_COUNT(strangers); i++) {
    if (has_mark(file, strangers[i].offset, strangers[i].mark, strangers[i].length)) {
      return stranger(name, strangers[i].what, strangers[i].fix, error);
    }
  }
  /* MediaPipe pads the start, so that the models inside are aligned. */
  bool padded = has_mark(file, AT(0, "\0\0PK\3\4")) || has_mark(file, AT(0, "\0\0\0\0PK\3\4"));
  if (padded || has_mark(file, AT(0, "PK"))) {
    if (padded || zip_names(file, ".tflite")) {
      return stranger(
          name, "a zip archive of models, such as a MediaPipe .task bundle",
          "Unpack it with `unzip`, and load one of the .tflite files inside. A bundle's steps "
          "between its models are MediaPipe's own, and are not in those files.",
          error);
    }
    if (zip_names(file, "data.pkl")) {
      return stranger(name, "a PyTorch file (a zip archive)", EXPORT, error);
    }
    return zip_names(file, "model.weights.h5")
               ? stranger(name, "a Keras file (a zip archive)", EXPORT, error)
               : stranger(name, "a zip archive", UNPACK, error);
  }
  switch (text_starts_with(file)) {
    case 0:
      return TN_OK;
    case '<':
      return stranger(name, "a saved web page (HTML)",
                      "Download the file itself, from the page's raw or download link.", error);
    case '{':
    case '[':
      return stranger(name, "JSON text", "Give the model's own file.", error);
    default:
      return stranger(name, "plain text", "Give the model's own file.", error);
  }
}

static tn_status identify_stranger(tn_bytes file, const char *name, tn_error *error) {
  if (file.bytes == 0) {
    return tn__fail(error, TN_BAD_MODEL, "\"%s\" is empty. Copy or download it again.", name);
  }
  TN_TRY(refuse_known_stranger(file, name, error));
  if (file.data[0] == 0x08 || file.data[0] == 0x0A || file.bytes < 8) {
    return tn__fail(error, TN_BAD_MODEL,
                    "\"%s\" starts like a model, but is truncated or damaged (%zu bytes). Copy or "
                    "download it again.",
                    name, file.bytes);
  }
  return tn__fail(error, TN_BAD_MODEL,
                  "\"%s\" is not an ONNX, TFLite or TensorFlow model, nor any file that tenure "
                  "recognises.",
                  name);
}

static bool is_message(tn_proto bytes) {
  size_t fields = 0;
  for (tn_field field; tn__proto_next(&bytes, &field);) {
    fields++;
  }
  return fields > 0 && !bytes.malformed;
}

/* ModelProto has its graph in field 7, SavedModel its meta graphs in 2, GraphDef its nodes in 1. */
static tn_format protobuf_format(tn_proto file) {
  if (!is_message(file)) {
    return 0;
  }
  if (is_message(tn__proto_get(file, 7).bytes)) {
    return TN_FORMAT_ONNX;
  }
  tn_proto node = tn__proto_get(file, 1).bytes;
  if (is_message(node) && tn__proto_get(node, 2).bytes.left > 0) {
    return TN_FORMAT_FROZEN_GRAPH;
  }
  tn_proto meta_graph = tn__proto_get(file, 2).bytes;
  return is_message(meta_graph) && is_message(tn__proto_get(meta_graph, 2).bytes)
             ? TN_FORMAT_SAVED_MODEL
             : 0;
}

static tn_format flatbuffer_format(tn_bytes file) {
  return has_mark(file, AT(4, "TFL3"))   ? TN_FORMAT_TFLITE
         : has_mark(file, AT(4, "ORTM")) ? TN_FORMAT_ORT
                                         : 0;
}

tn_status tn__format_of(tn_bytes file, const char *name, tn_format *format, tn_error *error) {
  *format = flatbuffer_format(file);
  if (!*format) {
    *format = protobuf_format(tn__proto(file.data, file.bytes));
  }
  return *format ? TN_OK : identify_stranger(file, name, error);
}

/* Steps over the outermost fields. Zero where that is not enough to tell. */
static tn_format outline_format(const tn_file *file) {
  enum { WINDOW = 20, MOST_FIELDS = 4096, GRAPH = 7 };
  bool has_graph = false;
  uint64_t at = 0;
  for (int fields = 0; at < file->bytes && fields < MOST_FIELDS; fields++) {
    uint8_t window[WINDOW];
    size_t bytes = file->bytes - at < WINDOW ? (size_t)(file->bytes - at) : WINDOW;
    if (!tn__file_read_at(file, at, window, bytes)) {
      return 0;
    }
    tn_format flat = at == 0 ? flatbuffer_format((tn_bytes){window, bytes}) : 0;
    tn_proto header = tn__proto(window, bytes);
    uint64_t tag, value;
    if (flat || !tn__proto_varint(&header, &tag) || !tn__proto_varint(&header, &value)) {
      return flat;
    }
    bool has_body = (tag & 7) == TN_WIRE_BYTES;
    if (tag < 8 || (has_body ? value > file->bytes : (tag & 7) != TN_WIRE_VARINT)) {
      return 0;
    }
    has_graph |= has_body && tag >> 3 == GRAPH && value > 0;
    at += bytes - header.left + (has_body ? value : 0);
  }
  return has_graph && at == file->bytes ? TN_FORMAT_ONNX : 0;
}

tn_status tn__format_of_source(tn_source *source, tn_format *format, tn_error *error) {
  enum { WORTH_SKIPPING = 256 << 10 };
  const tn_opened *opened = NULL;
  TN_TRY(tn__recipe_has_file(source->recipe) ? tn__source_peek(source, NULL, &opened, error)
                                             : TN_OK);
  if (opened && opened->file.bytes >= WORTH_SKIPPING && (*format = outline_format(&opened->file))) {
    return TN_OK;
  }
  tn_bytes model;
  TN_TRY(tn__source_model(source, &model, error));
  return tn__format_of(model, source->recipe->options.name, format, error);
}

tn_status tn__format_check_huge(tn_bytes start, const char *name, tn_error *error) {
  if (flatbuffer_format(start)) {
    return TN_OK;
  }
  TN_TRY(refuse_known_stranger(start, name, error));
  return tn__fail(error, TN_BAD_MODEL,
                  "\"%s\" is over 2 GiB, the limit of an ONNX or TensorFlow file. If it is a "
                  "model, export it with its weights in external data or variables.",
                  name);
}

const char *tn__format_title(tn_format format) {
  switch (format) {
    case TN_FORMAT_TFLITE:
      return "a TFLite model";
    case TN_FORMAT_SAVED_MODEL:
      return "a TensorFlow SavedModel";
    case TN_FORMAT_FROZEN_GRAPH:
      return "a frozen TensorFlow graph";
    default:
      return "an ONNX model";
  }
}
