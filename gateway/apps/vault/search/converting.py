"""A BERT's published weights as a quantised ONNX file, for hubs and mirrors that have no such file.

The usual exporters need PyTorch, which is ten times the size of all else that the vault installs.
"""

import json
import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.numpy import load_file  # it reads bfloat16, since onnx teaches that to NumPy

_INPUTS = ("input_ids", "attention_mask")
_BERT, _XLM = ["BertModel"], ["XLMRobertaModel"]  # they differ only in where positions start


def can_convert(config: Path) -> bool:
    said = json.loads(config.read_bytes())
    plain = said.get("position_embedding_type", "absolute") == "absolute"
    return bool(
        plain and said.get("architectures") in (_BERT, _XLM) and said["hidden_act"] == "gelu"
    )


def to_onnx(config: Path, published: Path, target: Path) -> None:
    graph = _Graph(json.loads(config.read_bytes()), load_file(published))
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        save(graph.model(), full)
        del graph
        logging.disable(logging.WARNING)  # its advice is for other kinds of model
        try:
            # The settings of the hub's own `quint8_avx2` files.
            quantize_dynamic(full, small, per_channel=True, weight_type=QuantType.QUInt8)
        finally:
            logging.disable(logging.NOTSET)
        small.replace(target)


class _Graph:
    """Each method adds nodes, and returns the name of what they give."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Any]) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def model(self) -> Any:
        op, constant = self._op, self._constant
        length = op("Squeeze", op("Shape", "input_ids", start=1))
        places = op("Range", constant(np.int64(0)), length, constant(np.int64(1)))
        words = op("Gather", self._weight("embeddings.word_embeddings.weight"), "input_ids")
        kind = self._weights["embeddings.token_type_embeddings.weight"][0].astype("f4")
        first = 0 if self._config["architectures"] == _BERT else self._config["pad_token_id"] + 1
        positions = self._weights["embeddings.position_embeddings.weight"][first:].astype("f4")
        table = constant(positions + kind)
        state = self._norm("embeddings", words, op("Gather", table, places))
        padding = op(
            "Sub", constant(np.float32(1)), op("Cast", "attention_mask", to=TensorProto.FLOAT)
        )
        mask = op(
            "Unsqueeze",
            op("Mul", padding, constant(np.float32(-1e4))),
            constant(np.array([1, 2], np.int64)),
        )
        for layer in range(self._config["num_hidden_layers"]):
            at = f"encoder.layer.{layer}"
            attended = self._attention(f"{at}.attention.self", state, mask)
            state = self._norm(
                f"{at}.attention.output",
                state,
                self._dense(f"{at}.attention.output.dense", attended),
            )
            wide = op("Gelu", self._dense(f"{at}.intermediate.dense", state))
            state = self._norm(f"{at}.output", state, self._dense(f"{at}.output.dense", wide))
        shape = ["batch", "length"]
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in _INPUTS]
        output = helper.make_tensor_value_info(state, TensorProto.FLOAT, [*shape, "width"])
        graph = helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

    def _attention(self, at: str, state: str, mask: str) -> str:
        op, constant, heads = self._op, self._constant, self._config["num_attention_heads"]
        apart = constant(np.array([0, 0, heads, -1], np.int64))
        query, key, value = (
            op("Transpose", op("Reshape", self._dense(f"{at}.{name}", state), apart), perm=order)
            for name, order in (
                ("query", [0, 2, 1, 3]),
                ("key", [0, 2, 3, 1]),
                ("value", [0, 2, 1, 3]),
            )
        )
        scale = constant(np.float32((self._config["hidden_size"] / heads) ** -0.5))
        shares = op("Softmax", op("Add", op("Mul", op("MatMul", query, key), scale), mask), axis=-1)
        mixed = op("Transpose", op("MatMul", shares, value), perm=[0, 2, 1, 3])
        return op("Reshape", mixed, constant(np.array([0, 0, -1], np.int64)))

    def _dense(self, at: str, state: str) -> str:
        matrix = self._constant(self._weights[f"{at}.weight"].T.astype("f4"))
        return self._op("Add", self._op("MatMul", state, matrix), self._weight(f"{at}.bias"))

    def _norm(self, at: str, *summed: str) -> str:
        scales = (self._weight(f"{at}.LayerNorm.{name}") for name in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", self._op("Add", *summed), *scales, epsilon=epsilon)

    def _weight(self, name: str) -> str:
        return self._constant(self._weights.pop(name).astype("f4", copy=False))

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name
