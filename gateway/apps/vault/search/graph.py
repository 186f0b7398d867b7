"""The parts that a text encoder's ONNX graph is built from, with its weights in 8 bits.

Each row of a table, and each short run of a matrix, has a scale of its own. With one scale for a
whole table or a whole batch, as ONNX Runtime's `quantize_dynamic` has, a few large values leave
the rest with hardly any bits, and a text's vector depends on the texts beside it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_INPUTS = ("input_ids", "attention_mask")
_RUN = 128  # the most weights, or activations, that share a scale
_IN_8_BITS = 4  # the `accuracy_level` at which activations are quantised too


class Graph:
    """Each method adds nodes, and returns the name of what they give."""

    def __init__(self, weights: dict[str, Any]) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def model(self, state: str) -> Any:
        shape = ["batch", "length"]
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in _INPUTS]
        output = helper.make_tensor_value_info(state, TensorProto.FLOAT, [*shape, "width"])
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights[name], np.float32)

    def words(self, at: str) -> str:
        """Each token's row of a table."""
        parts = np.array_split(self._weights.pop(f"{at}.weight"), 16)  # it is large as floats
        table = map(np.concatenate, zip(*(_in_8_bits(p.astype("f4")) for p in parts), strict=True))
        rows, scales = (self.op("Gather", each, "input_ids") for each in table)
        return self.op("Mul", self.op("Cast", rows, to=TensorProto.FLOAT), scales)

    def places(self) -> str:
        """0, 1, 2 and so on, for each token."""
        length = self.op("Squeeze", self.op("Shape", "input_ids", start=1))
        return self.op("Range", np.int64(0), length, np.int64(1))

    def padding(self) -> str:
        """What to add to attention's scores, so that padding gets none."""
        real = self.op("Cast", "attention_mask", to=TensorProto.FLOAT)
        mask = self.op("Mul", self.op("Sub", np.float32(1), real), np.float32(-1e4))
        return self.op("Unsqueeze", mask, np.array([1, 2], np.int64))

    def heads(self, state: str, count: int) -> str:
        apart = self.op("Reshape", state, np.array([0, 0, count, -1], np.int64))
        return self.op("Transpose", apart, perm=[0, 2, 1, 3])

    def attention(self, query: str, key: str, value: str, mask: str, width: int) -> str:
        """The first three are split into `heads`, each of this `width`."""
        op = self.op
        scores = op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2]))
        shares = op("Softmax", op("Add", op("Mul", scores, np.float32(width**-0.5)), mask), axis=-1)
        mixed = op("Transpose", op("MatMul", shares, value), perm=[0, 2, 1, 3])
        return op("Reshape", mixed, np.array([0, 0, -1], np.int64))

    def dense(self, at: str, state: str, part: int = 0, of: int = 1) -> str:
        """A matrix may be several layers, one above another. This is that `part` of it."""
        matrix = np.split(self.weight(f"{at}.weight"), of)[part]
        outputs, inputs = matrix.shape
        run = int(np.gcd(inputs, _RUN))
        values, scales = _in_8_bits(matrix.reshape(outputs, -1, run))
        unsigned = (values.astype(np.int16) + 128).astype(np.uint8)
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": run}
        manner = {"domain": "com.microsoft", "accuracy_level": _IN_8_BITS}
        product = self.op("MatMulNBits", state, unsigned, scales.ravel(), **sizes, **manner)
        if f"{at}.bias" not in self._weights:
            return product
        return self.op("Add", product, np.split(self.weight(f"{at}.bias"), of)[part])

    def norm(self, at: str, state: str, epsilon: float) -> str:
        names = (name for name in (f"{at}.weight", f"{at}.bias") if name in self._weights)
        return self.op("LayerNormalization", state, *map(self.weight, names), epsilon=epsilon)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a node's output, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _in_8_bits(rows: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The values, and what each row of them is to be multiplied by."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-12) / np.float32(127)
    return np.rint(rows / scales).astype(np.int8), scales
