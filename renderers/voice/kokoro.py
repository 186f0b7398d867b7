"""The local engine's process. Each line in is a sentence; each answer is a size and a WAV file."""

import io
import json
import os
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from numpy.typing import NDArray

from fold.kernel.errors import Json
from fold.renderers.voice.phonemes import Phonemes

_RATE = 24_000
_MOST_PHONEMES = 400  # the model takes 510, and hurries near the limit


class Kokoro:
    def __init__(self, job: Json) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = job["threads"], 3
        self._model = onnxruntime.InferenceSession(job["model"], options, ["CPUExecutionProvider"])
        self._tokens = json.loads(Path(job["tokenizer"]).read_bytes())["model"]["vocab"]
        # A voice holds one style for each length of input.
        self._voices = {
            lang: np.fromfile(path, np.float32).reshape(-1, 1, 256)
            for lang, path in job["voices"].items()
        }
        # Either voice alone garbles the other language's words, and splicing them breaks the flow.
        self._voices["mixed"] = (self._voices["en"] + self._voices["zh"]) / 2
        self._speed, self._phonemes = job["speed"], Phonemes()

    def say(self, sentence: str) -> NDArray[np.float32]:
        waves = [np.zeros(0, np.float32)]
        for lang, phonemes in self._phonemes.stretches(sentence):
            for part in textwrap.wrap(phonemes, _MOST_PHONEMES):
                pause = 0.25 if part[-1] in ",.;:!?" else 0.04
                waves += [self._run(lang, part), np.zeros(int(pause * _RATE), np.float32)]
        return np.concatenate(waves)

    def _run(self, lang: str, phonemes: str) -> NDArray[np.float32]:
        tokens = [self._tokens[symbol] for symbol in phonemes if symbol in self._tokens]
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]], np.int64),
            "style": self._voices[lang][max(0, len(tokens) - 1)],
            "speed": np.array([self._speed], np.float32),
        }
        wave: NDArray[np.float32] = self._model.run(None, inputs)[0].ravel()
        heard = np.flatnonzero(np.abs(wave) > 0.004)
        if not len(heard):
            return wave[:0]
        wave = wave[max(0, heard[0] - _RATE // 50) : heard[-1] + _RATE // 50]
        # The two voices differ in loudness, and may share a sentence.
        return wave * np.float32(0.06 / np.sqrt(np.mean(wave**2)))


def main() -> None:
    # Whatever a library prints must not land among the answers.
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        kokoro = Kokoro(json.loads(sys.argv[1]))
        for line in sys.stdin.buffer:
            buffer = io.BytesIO()
            soundfile.write(buffer, kokoro.say(json.loads(line)), _RATE, "FLOAT", format="WAV")
            answers.write(len(buffer.getvalue()).to_bytes(4) + buffer.getvalue())
            answers.flush()


if __name__ == "__main__":
    main()
