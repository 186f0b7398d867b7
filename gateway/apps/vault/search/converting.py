"""A BERT's published weights as a quantised ONNX file.

The usual exporters need PyTorch, which is ten times the size of all else that the vault installs.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from onnx import TensorProto, save
from safetensors.numpy import load_file  # it reads bfloat16, since onnx teaches that to NumPy

from fold.gateway.apps.vault.search.graph import Graph

_BERT, _XLM = ["BertModel"], ["XLMRobertaModel"]  # they differ only in where positions start
_MODERN = ["ModernBertModel"]


def can_convert(config: Path) -> bool:
    said = json.loads(config.read_bytes())
    if said.get("architectures") == _MODERN:
        return said["hidden_activation"] in ("gelu", "silu") and "global_rope_theta" in said
    plain = said.get("position_embedding_type", "absolute") == "absolute"
    return bool(
        plain and said.get("architectures") in (_BERT, _XLM) and said["hidden_act"] == "gelu"
    )


def to_onnx(config: Path, published: Path, target: Path) -> None:
    said, graph = json.loads(config.read_bytes()), Graph(load_file(published))
    state = (_modern_bert if said["architectures"] == _MODERN else _bert)(graph, said)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        save(graph.model(state), whole := Path(scratch, target.name))
        whole.replace(target)


def _bert(graph: Graph, config: dict[str, Any]) -> str:
    op, heads = graph.op, config["num_attention_heads"]

    def norm(at: str, *summed: str) -> str:
        return graph.norm(f"{at}.LayerNorm", op("Add", *summed), config["layer_norm_eps"])

    first = 0 if config["architectures"] == _BERT else config["pad_token_id"] + 1
    positions = graph.weight("embeddings.position_embeddings.weight")[first:]
    kind = graph.weight("embeddings.token_type_embeddings.weight")[0]
    words, mask = graph.words("embeddings.word_embeddings"), graph.padding()
    state = norm("embeddings", words, op("Gather", positions + kind, graph.places()))
    for layer in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{layer}"
        query, key, value = (
            graph.heads(graph.dense(f"{at}.attention.self.{name}", state), heads)
            for name in ("query", "key", "value")
        )
        mixed = graph.attention(query, key, value, mask, config["hidden_size"] // heads)
        mixed = graph.dense(f"{at}.attention.output.dense", mixed)
        state = norm(f"{at}.attention.output", state, mixed)
        wide = op("Gelu", graph.dense(f"{at}.intermediate.dense", state))
        state = norm(f"{at}.output", state, graph.dense(f"{at}.output.dense", wide))
    return state


def _modern_bert(graph: Graph, config: dict[str, Any]) -> str:
    """Most of its layers look only at nearby tokens, and a token's place is told by a rotation."""
    op, heads, epsilon = graph.op, config["num_attention_heads"], config["norm_eps"]
    width, padding = config["hidden_size"] // heads, graph.padding()
    places = op("Cast", graph.places(), to=TensorProto.FLOAT)
    column = op("Unsqueeze", places, np.array([1], np.int64))
    far = op(
        "Greater", op("Abs", op("Sub", column, places)), np.float32(config["local_attention"] // 2)
    )
    masks = {"global": padding, "local": op("Where", far, np.float32(-1e4), padding)}
    turns = {reach: _turn(graph, column, config[f"{reach}_rope_theta"], width) for reach in masks}

    def turned(state: str, cosines: str, sines: str) -> str:
        halves = (
            op("Slice", state, *np.array([[at], [at + width // 2], [3]], np.int64))
            for at in (width // 2, 0)
        )
        swapped = op("Concat", *halves, axis=3)
        return op("Add", op("Mul", state, cosines), op("Mul", swapped, sines))

    state = graph.norm("embeddings.norm", graph.words("embeddings.tok_embeddings"), epsilon)
    for layer in range(config["num_hidden_layers"]):
        at = f"layers.{layer}"
        reach = "local" if layer % config["global_attn_every_n_layers"] else "global"
        read = graph.norm(f"{at}.attn_norm", state, epsilon) if layer else state
        query, key, value = (
            graph.heads(graph.dense(f"{at}.attn.Wqkv", read, part, of=3), heads)
            for part in range(3)
        )
        query, key = (turned(each, *turns[reach]) for each in (query, key))
        mixed = graph.attention(query, key, value, masks[reach], width)
        state = op("Add", state, graph.dense(f"{at}.attn.Wo", mixed))
        read = graph.norm(f"{at}.mlp_norm", state, epsilon)
        wide, gate = (graph.dense(f"{at}.mlp.Wi", read, part, of=2) for part in range(2))
        silu = config["hidden_activation"] == "silu"
        wide = op("Mul", wide, op("Sigmoid", wide)) if silu else op("Gelu", wide)
        state = op("Add", state, graph.dense(f"{at}.mlp.Wo", op("Mul", wide, gate)))
    return graph.norm("final_norm", state, epsilon)


def _turn(graph: Graph, places: str, base: float, width: int) -> tuple[str, str]:
    """For each place, what multiplies a head, and what multiplies it with its halves swapped."""
    speeds = (base ** (-np.arange(0, width, 2) / width)).astype(np.float32)
    angles = graph.op("Mul", places, np.concatenate([-speeds, speeds]))
    return graph.op("Cos", angles), graph.op("Sin", angles)
