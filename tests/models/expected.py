"""What each engine's own Python package makes of the real models."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from skimage import color, data, transform


def resized(image, height, width):
    """A batch of one, from 0 to 1."""
    return transform.resize(image, (height, width), anti_aliasing=True)[None].astype(np.float32)


def run_tflite(path, image):
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    (source,) = interpreter.get_input_details()
    interpreter.set_tensor(source["index"], image)
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    return {source["name"]: image}, {o["name"]: interpreter.get_tensor(o["index"]) for o in outputs}


def run_onnx(path, *arrays):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    inputs = dict(zip([i.name for i in session.get_inputs()], arrays, strict=True))
    names = [output.name for output in session.get_outputs()]
    return inputs, dict(zip(names, session.run(None, inputs), strict=True))


def record(folder, inputs, outputs):
    folder.mkdir(parents=True)
    lines = []
    for side, values in (("input", inputs), ("output", outputs)):
        for i, (name, value) in enumerate(values.items()):
            np.save(folder / f"{side}_{i}.npy", np.ascontiguousarray(value))
            value.tofile(folder / f"{side}_{i}.bin")
            lines.append(f"{side}_{i}\t{name}\t{value.dtype}\t{','.join(map(str, value.shape))}\n")
    (folder / "index.tsv").write_text("".join(lines))


def write(folder):
    models = Path(os.environ["TENURE_DEV"]) / "models"
    portrait, page = data.astronaut(), color.gray2rgb(data.page())
    # "This is an example sentence." and "Each sentence is converted.", which is padded.
    tokens = np.int64(
        [
            [101, 2023, 2003, 2019, 2742, 6251, 1012, 102],
            [101, 2169, 6251, 2003, 4991, 1012, 102, 0],
        ]
    )
    cases = {
        "pose_landmark_heavy.tflite": [resized(portrait, 256, 256)],
        "face_detection_short_range.tflite": [resized(portrait, 128, 128) * 2 - 1],
        "ocr_det.onnx": [resized(page, 192, 384).transpose(0, 3, 1, 2) * 2 - 1],
        "ocr_rec.onnx": [resized(page[8:36, :300], 48, 320).transpose(0, 3, 1, 2) * 2 - 1],
        "minilm.onnx": [tokens, np.int64(tokens != 0), np.zeros_like(tokens)],
    }
    for file, inputs in cases.items():
        run = run_onnx if file.endswith(".onnx") else run_tflite
        record(folder / "expected" / Path(file).stem, *run(models / file, *inputs))
