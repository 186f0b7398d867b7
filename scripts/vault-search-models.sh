#!/bin/sh
# Put the vault's two embedding models and a reranker in .tools/search, for tests and benchmarks.
# The first two are fetched as a user's are. Some mirrors of the hub carry only the reranker's
# safetensors weights, so it is exported and quantised here.
set -eu
folder=.tools/search
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$folder"

fetch() {
    [ ! -d "$folder/$1" ] || return 0
    .venv/bin/fold vault init "$work/vault" >/dev/null
    XDG_CACHE_HOME=$work .venv/bin/fold vault models --vault "$work/vault" --embedding "$2"
    mv "$work"/fold/models/* "$folder/$1"
}
fetch granite ibm-granite/granite-embedding-97m-multilingual-r2
fetch embedding sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

[ ! -f "$folder/reranker/onnx/model_quantized.onnx" ] || exit 0
.venv/bin/python -m venv "$work"
"$work/bin/pip" install --quiet --no-compile torch==2.13.0 transformers onnx onnxruntime
"$work/bin/python" - "$folder" "$work/float.onnx" <<'PYTHON'
import sys
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModelForSequenceClassification


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


name = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
target = Path(sys.argv[1], "reranker")
snapshot_download(name, local_dir=target, allow_patterns=["*.json", "model.safetensors"])
ids, mask = torch.full((2, 8), 5), torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
names = ["input_ids", "attention_mask"]
torch.onnx.export(
    FirstOutput(AutoModelForSequenceClassification.from_pretrained(target, attn_implementation="eager")).eval(),
    (ids, mask),
    sys.argv[2],
    input_names=names,
    dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
    dynamo=False,
)
(target / "onnx").mkdir(exist_ok=True)
small = target / "onnx/model_quantized.onnx"
# The settings of the hub's own `quint8_avx2` files.
quantize_dynamic(sys.argv[2], small, per_channel=True, weight_type=QuantType.QUInt8)
(target / "model.safetensors").unlink()
PYTHON
