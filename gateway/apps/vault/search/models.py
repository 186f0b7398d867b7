"""The search models, run by ONNX Runtime on this machine."""

import json
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fold import FoldError
from fold.gateway.apps.vault.search.model_files import PREPARING, ModelFiles
from fold.gateway.apps.vault.terms import is_chinese

Floats = NDArray[np.float32]
_Mask = NDArray[np.int64]

CAPTION = 77  # the most tokens that CLIP reads
_CHINESE = "这份需求延期两周，错误根因还没确认"
_MOST_CHARACTERS = 4000  # far beyond the tokens that are kept; the rest would only be cut off


class _Model:
    def __init__(self, files: ModelFiles, most_tokens: int) -> None:
        self._folder = files.folder
        try:
            self._session = _session(files.weights)
            self._tokenizer = _tokenizer(files.tokenizer, most_tokens)
        except Exception as error:  # neither library has an exception class of its own to catch
            raise self._unusable(error) from None
        unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        ids = self._tokenizer.encode(_CHINESE).ids
        # CLIP has no unknown token: it spells a character that it does not know in bytes.
        self._knows_chinese = unknown.isdisjoint(ids) and len(ids) < 1.5 * len(_CHINESE)
        self._inputs = [each.name for each in self._session.get_inputs()]

    def _unusable(self, why: object) -> FoldError:
        return _unusable(self._folder, why)

    def _run(self, texts: Sequence[Any], batch: int) -> Iterator[tuple[list[int], Floats, _Mask]]:
        """In batches of like length: the texts' places, the model's output, and the mask."""
        encoded = self._tokenizer.encode_batch(list(texts))
        order = sorted(range(len(encoded)), key=lambda n: len(encoded[n]))
        for start in range(0, len(order), batch):
            places = order[start : start + batch]
            ids, mask, kinds = np.zeros((3, len(places), len(encoded[places[-1]])), np.int64)
            for row, n in enumerate(places):
                length = len(encoded[n])
                ids[row, :length], kinds[row, :length] = encoded[n].ids, encoded[n].type_ids
                mask[row, :length] = 1
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": kinds}
            try:
                output = self._session.run(None, {name: given[name] for name in self._inputs})[0]
            except Exception as error:
                raise self._unusable(error) from None
            yield places, output, mask

    def reads(self, text: str) -> bool:
        """To an English model all Chinese texts look alike: a row of unknown tokens."""
        return self._knows_chinese or not is_chinese(text)


class Embedder(_Model):
    def __init__(self, files: ModelFiles, most_tokens: int = 256) -> None:
        super().__init__(files, most_tokens)
        self._first_token = _pools_first_token(files.folder)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A row of length 1 for each text."""
        rows: dict[int, Floats] = {}
        for places, output, mask in self._run([_fit(text) for text in texts], batch=4):
            if output.shape[-1] < 8:
                raise self._unusable("it gives scores, not embeddings.")
            if output.ndim == 3:
                output = output[:, 0] if self._first_token else (output * mask[..., None]).sum(1)
            rows.update(zip(places, output, strict=True))
        return unit(np.array([rows[n] for n in range(len(texts))], np.float32))


class Reranker(_Model):
    def __init__(self, files: ModelFiles) -> None:
        super().__init__(files, 160)

    def __call__(self, query: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers the query, as a logit."""
        scores: dict[int, float] = {}
        # These few differ much in length: in one batch, half the work would go on padding.
        for places, output, _ in self._run([(_fit(query), _fit(p)) for p in passages], batch=1):
            if output.ndim != 2 or output.shape[1] > 2:
                raise self._unusable("it gives embeddings, not scores.")
            scores.update(zip(places, output[:, -1].tolist(), strict=True))
        return [scores[n] for n in range(len(passages))]


class PictureEmbedder:
    """The half of a CLIP model that sees. `Embedder` runs the half that reads."""

    def __init__(self, files: ModelFiles) -> None:
        self._folder = files.folder
        try:
            self._session = _session(files.weights)
            usual = json.loads((files.folder / PREPARING).read_bytes())
            size = usual["crop_size"]
            self._size = (size, size) if isinstance(size, int) else (size["width"], size["height"])
            self._mean, self._spread = (
                np.float32(usual[name]) for name in ("image_mean", "image_std")
            )
        except Exception as error:
            raise _unusable(self._folder, error) from None

    def __call__(self, picture: Image.Image) -> Floats:
        """A vector of length 1, for the middle of an RGB picture."""
        fitted = ImageOps.fit(picture, self._size, Image.Resampling.BICUBIC)
        pixels = (np.asarray(fitted, np.float32) / 255 - self._mean) / self._spread
        try:
            given = {"pixel_values": pixels.transpose(2, 0, 1)[None]}
            vector: Floats = self._session.run(["image_embeds"], given)[0][0]
        except Exception as error:
            raise _unusable(self._folder, error) from None
        return vector / np.float32(max(float(np.linalg.norm(vector)), 1e-9))


def unit(vectors: Floats) -> Floats:
    """Each row at length 1, unless it is all zeros."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled


def _session(weights: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Idle threads would spin, and take the cores from the other model.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


def _unusable(folder: Path, why: object) -> FoldError:
    message = f"The model in {folder} cannot be used: {why}"
    return FoldError("model_unusable", message, target=str(folder))


def _tokenizer(path: Path, most_tokens: int) -> Any:
    """Version 1 of the library changed these calls, and speech engines still hold it below 1."""
    library: Any = import_module("tokenizers")
    tokenizer = library.Tokenizer.from_file(str(path))
    if hasattr(library, "Truncation"):
        tokenizer.padding, tokenizer.truncation = None, library.Truncation(most_tokens)
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.enable_truncation(most_tokens)
    return tokenizer


def _fit(text: str) -> str:
    return text[:_MOST_CHARACTERS]


def _pools_first_token(folder: Path) -> bool:
    try:
        pooling = json.loads((folder / "1_Pooling" / "config.json").read_bytes())
    except (OSError, ValueError):
        return False
    return bool(pooling.get("pooling_mode_cls_token"))
