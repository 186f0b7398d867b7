"""Where a model's files are: in a folder that the person names, or fetched once from the hub."""

import os
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fold import FoldError

EMBEDDING = "ibm-granite/granite-embedding-97m-multilingual-r2"
PICTURES = "Xenova/clip-vit-base-patch32"
PREPARING = "preprocessor_config.json"  # how a picture is made ready for its model

_ARM = platform.machine().lower() in ("arm64", "aarch64")
# Quantised weights first: they are a quarter of the size, and faster.
_QUANTISED = (
    "onnx/model_qint8_arm64.onnx" if _ARM else "onnx/model_quint8_avx2.onnx",
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
)
_WEIGHTS = (*_QUANTISED, "onnx/model.onnx", "model.onnx")
_HALVES = tuple(
    (f"onnx/{half}_model_quantized.onnx", f"onnx/{half}_model.onnx") for half in ("vision", "text")
)
_PUBLISHED = ("config.json", "model.safetensors")  # as a model is trained; not every one has ONNX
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


def locate(name: str, root: Path, choices: Sequence[str] = _WEIGHTS) -> ModelFiles:
    """Never uses the network. A relative folder is taken from the vault's `root`."""
    folder = _downloads(name) if _is_on_hub(name, root) else root / os.path.expanduser(name)
    for weights in choices:
        if (folder / weights).is_file() and (folder / "tokenizer.json").is_file():
            return ModelFiles(folder, folder / weights)
    message = f"{folder} lacks {choices[-1]} or tokenizer.json."
    if _is_on_hub(name, root):
        message = f"{name} is not on this machine yet; run `fold vault models`."
    raise FoldError("model_missing", message, target=name)


def locate_pair(name: str, root: Path) -> list[ModelFiles]:
    """The halves of an image-and-text model: the one that sees, and the one that reads."""
    return [locate(name, root, half) for half in _HALVES]


def fetch(name: str, root: Path) -> ModelFiles:
    with suppress(FoldError):
        return locate(name, root)
    if _is_on_hub(name, root):
        with _fetching(name) as (listed, get):
            weights = next((file for file in _WEIGHTS if file in listed), None)
            convertible = set(_PUBLISHED) <= set(listed)
            if not (convertible and _converted(_downloads(name), get)):
                if weights is None:
                    raise ValueError("it has no ONNX weights, and is no BERT that can be converted")
                get(f"{weights}_data", weights)
    return locate(name, root)


def _converted(folder: Path, get: Callable[..., None]) -> bool:
    """Download the published weights and quantise them, if the model is of a kind that allows.

    The hub's own quantised files are made by `quantize_dynamic`, which loses more; see graph.py.
    """
    from fold.gateway.apps.vault.search.converting import can_convert, to_onnx

    config, published = (folder / file for file in _PUBLISHED)
    get(config.name)
    if not can_convert(config):
        return False
    get(published.name)
    to_onnx(config, published, folder / "onnx/model_quantized.onnx")
    published.unlink()
    return True


def fetch_pair(name: str, root: Path) -> list[ModelFiles]:
    if _is_on_hub(name, root):
        with _fetching(name) as (listed, get):
            halves = [[file for file in half if file in listed] for half in _HALVES]
            if not all(halves):
                raise ValueError("it lacks onnx/vision_model.onnx or onnx/text_model.onnx")
            get(PREPARING, *(half[0] for half in halves))
    return locate_pair(name, root)


@contextmanager
def _fetching(name: str) -> Iterator[tuple[list[str], Callable[..., None]]]:
    """The model's files on the hub, and a function that downloads those of them that it names."""
    from huggingface_hub import hf_hub_download, list_repo_files

    def get(*files: str) -> None:
        for file in ("tokenizer.json", "1_Pooling/config.json", *files):
            if file in listed:
                hf_hub_download(name, file, local_dir=_downloads(name))

    try:
        yield (listed := list_repo_files(name)), get
    except Exception as error:  # the hub's, its HTTP client's, or the disk's
        why = str(error).strip().partition("\n")[0]
        message = (
            f"{name} could not be fetched ({why}); try again, or name another model or a folder."
        )
        raise FoldError("model_missing", message, target=name) from None


def _is_on_hub(name: str, root: Path) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and not (root / name).is_dir()


def _downloads(name: str) -> Path:
    """Outside the vault, which people sync."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "fold", "models", name.replace("/", "--"))
