// Imported for its effect. This gives sessions their `model`.
import './onnxruntime'
