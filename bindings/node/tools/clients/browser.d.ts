// What onnxruntime-common's types name of a browser's, so that ours are checked without the rest.
type ImageData = never
type ImageBitmap = never
type WebGLTexture = never
