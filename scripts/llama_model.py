"""Write a SmolLM2 model from the hub as 8-bit GGUF, with no need of PyTorch: REPOSITORY FILE."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

repository, target = sys.argv[1], Path(sys.argv[2])
config, tokenizer, chat = (
    json.loads(Path(hf_hub_download(repository, f"{name}.json")).read_bytes())
    for name in ("config", "tokenizer", "tokenizer_config")
)
draft = target.with_suffix(".part")
out = gguf.GGUFWriter(draft, "llama")
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(config["num_attention_heads"])
out.add_head_count_kv(config["num_key_value_heads"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])

vocabulary, special = tokenizer["model"]["vocab"], {t["content"] for t in tokenizer["added_tokens"]}
tokens = sorted(vocabulary, key=vocabulary.get)
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType["CONTROL" if t in special else "NORMAL"] for t in tokens])
out.add_token_merges(
    [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
)
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)
out.add_chat_template(chat["chat_template"])

data = np.memmap(hf_hub_download(repository, "model.safetensors"), mode="r")
start = 8 + int.from_bytes(data[:8], "little")
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
for name, entry in json.loads(bytes(data[8:start])).items():
    if name == "__metadata__":
        continue
    assert entry["dtype"] == "BF16", entry
    halves = np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<u2")
    weights = (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
    if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not halves
        weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2)
        weights = weights.reshape(entry["shape"])
    kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
    stored = gguf.quants.quantize(weights, kind)
    out.add_tensor(names.get_name(name, (".weight",)), stored, raw_dtype=kind)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
draft.replace(target)
