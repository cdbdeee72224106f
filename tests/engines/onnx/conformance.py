"""Every node case of ONNX's that the onnxruntime package passes must pass through tenure.

The package brings a second copy of the engine into the process, so this tests that too.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from libtenure import Tenure
from onnx import numpy_helper

CASES = Path("/usr/share/libonnx-testdata/data/node")
READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
}


def read(case, prefix, ports):
    values = {}
    for i, port in enumerate(ports):
        proto, convert = READERS[port.type.WhichOneof("value")]
        data = (case / "test_data_set_0" / f"{prefix}_{i}.pb").read_bytes()
        values[port.name] = convert(proto.FromString(data))
    return values


def same(got, wanted):
    if wanted is None or got is None:
        return got is wanted
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(same, got, wanted))
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return False
    if wanted.dtype.kind == "f":
        return np.allclose(got, wanted, rtol=1e-3, atol=1e-7, equal_nan=True)
    return np.array_equal(got, wanted)


def by_package(path, feeds, _):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]).run(None, feeds)


def fault(run, case):
    """What is wrong, or None."""
    graph = onnx.load(case / "model.onnx").graph
    try:
        wanted = list(read(case, "output", graph.output).values())
        got = run(case / "model.onnx", read(case, "input", graph.input), len(wanted))
    except Exception as error:
        return str(error)
    return None if same(got, wanted) else "wrong answer"


def main():
    onnxruntime.set_default_logger_severity(4)
    cases = sorted(CASES.iterdir())
    tenure = Tenure(sys.argv[1])
    ours = {case: fault(tenure.run, case) for case in cases}
    passed = [case for case in cases if fault(by_package, case) is None]
    missed = [case for case in passed if ours[case] is not None]
    for case in missed:
        print(f"{case.name}: {ours[case]}")
    count = list(ours.values()).count(None)
    print(f"Of {len(cases)} cases, onnxruntime passes {len(passed)} and tenure {count}.")
    return 1 if missed or len(passed) < 0.8 * len(cases) else 0


if __name__ == "__main__":
    sys.exit(main())
