"""Where a model's files are: in a folder that the person names, or fetched once from the hub."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from fold import FoldError

EMBEDDING = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_ARM = platform.machine().lower() in ("arm64", "aarch64")
# Quantised weights first: they are a quarter of the size, and faster.
_WEIGHTS = (
    "onnx/model_qint8_arm64.onnx" if _ARM else "onnx/model_quint8_avx2.onnx",
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*")


@dataclass(frozen=True, slots=True)
class ModelFiles:
    folder: Path
    weights: Path

    @property
    def tokenizer(self) -> Path:
        return self.folder / "tokenizer.json"

    @property
    def fingerprint(self) -> str:
        """Changes when the weights do. Vectors from two models cannot be compared."""
        found = self.weights.stat()
        return f"{self.weights.name} {found.st_size} {found.st_mtime_ns}"


def locate(name: str, root: Path) -> ModelFiles:
    """Never uses the network. A relative folder is taken from the vault's `root`."""
    folder = _downloads(name) if _is_on_hub(name, root) else root / os.path.expanduser(name)
    for weights in _WEIGHTS:
        if (folder / weights).is_file() and (folder / "tokenizer.json").is_file():
            return ModelFiles(folder, folder / weights)
    message = f"{folder} lacks model.onnx or tokenizer.json."
    if _is_on_hub(name, root):
        message = f"{name} is not on this machine yet; run `fold vault models`."
    raise FoldError("model_missing", message, target=name)


def fetch(name: str, root: Path) -> ModelFiles:
    if _is_on_hub(name, root):
        from huggingface_hub import hf_hub_download, list_repo_files

        try:
            listed = list_repo_files(name)
            weights = next((file for file in _WEIGHTS if file in listed), None)
            wanted = ("tokenizer.json", "1_Pooling/config.json", f"{weights}_data", weights)
            for file in wanted if weights else ():
                if file is not None and file in listed:
                    hf_hub_download(name, file, local_dir=_downloads(name))
        except Exception as error:  # the hub's, its HTTP client's, or the disk's
            why = str(error).strip().partition("\n")[0]
            message = f"{name} could not be fetched ({why}); try again, or name a folder."
            raise FoldError("model_missing", message, target=name) from None
        if weights is None:
            message = f"The hub has no ONNX weights for {name}; name another model, or a folder."
            raise FoldError("model_missing", message, target=name)
    return locate(name, root)


def _is_on_hub(name: str, root: Path) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and not (root / name).is_dir()


def _downloads(name: str) -> Path:
    """Outside the vault, which people sync."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "fold", "models", name.replace("/", "--"))
