/* A library of one custom operator, test.tenure's NoSuchOp, which negates two floats. */
#include <onnxruntime_c_api.h>

static const OrtApi *ort;
static OrtCustomOpDomain *domain;

static void check(OrtStatus *failure) {
  if (failure) {
    abort();
  }
}

static void *create(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info) {
  (void)op, (void)api, (void)info;
  return NULL;
}

static void destroy(void *kernel) { (void)kernel; }

static const char *name(const OrtCustomOp *op) { return (void)op, "NoSuchOp"; }

static const char *provider(const OrtCustomOp *op) { return (void)op, NULL; }

static size_t one(const OrtCustomOp *op) { return (void)op, 1; }

static ONNXTensorElementDataType type(const OrtCustomOp *op, size_t index) {
  return (void)op, (void)index, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp *op, size_t index) {
  return (void)op, (void)index, INPUT_OUTPUT_REQUIRED;
}

static OrtMemType memory(const OrtCustomOp *op, size_t index) {
  return (void)op, (void)index, OrtMemTypeDefault;
}

static void compute(void *kernel, OrtKernelContext *context) {
  (void)kernel;
  const OrtValue *input;
  OrtValue *output;
  float *x, *y;
  check(ort->KernelContext_GetInput(context, 0, &input));
  check(ort->KernelContext_GetOutput(context, 0, (int64_t[]){2}, 1, &output));
  check(ort->GetTensorMutableData((OrtValue *)input, (void **)&x));
  check(ort->GetTensorMutableData(output, (void **)&y));
  y[0] = -x[0];
  y[1] = -x[1];
}

static const OrtCustomOp negate = {.version = 13,
                                   .CreateKernel = create,
                                   .GetName = name,
                                   .GetExecutionProviderType = provider,
                                   .GetInputType = type,
                                   .GetInputTypeCount = one,
                                   .GetOutputType = type,
                                   .GetOutputTypeCount = one,
                                   .KernelCompute = compute,
                                   .KernelDestroy = destroy,
                                   .GetInputCharacteristic = required,
                                   .GetOutputCharacteristic = required,
                                   .GetInputMemoryType = memory};

__attribute__((visibility("default"))) OrtStatus *RegisterCustomOps(OrtSessionOptions *options,
                                                                    const OrtApiBase *base) {
  if (!domain) {
    ort = base->GetApi(13);
    check(ort->CreateCustomOpDomain("test.tenure", &domain));
    check(ort->CustomOpDomain_Add(domain, &negate));
  }
  return ort->AddCustomOpDomain(options, domain);
}

__attribute__((destructor)) static void unload(void) {
  if (domain) {
    ort->ReleaseCustomOpDomain(domain);
  }
}
