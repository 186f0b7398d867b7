"""The local engine: Kokoro, in a process that lives for one script.

The model takes most of a gigabyte, which a daemon that speaks once a day should not keep, and a
crash in native code then costs one recording and not the daemon.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

from fold.kernel.errors import FoldError
from fold.renderers.voice.api import Setup

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
INSTALL = 'install Fold\'s `local` extra: pip install ".[local]" in its folder.'
_MODULES = "espeakng_loader huggingface_hub onnxruntime pinyin_to_ipa pypinyin rjieba"
_VOICES = {"en": "af_heart", "zh": "zf_xiaoxiao"}
_SOUND = 1  # raise it when a change here makes cached sentences sound wrong


def installed() -> bool:
    return all(map(find_spec, _MODULES.split()))


class Local:
    notice: str | None = None

    def __init__(self, setup: Setup) -> None:
        options = setup.options
        options.allow("en", "zh", "models", "threads", "timeout")
        self._voices = options.names(_VOICES, r"[a-z][fm]_[a-z]+")
        self._folder = os.path.expanduser(options.get("models", ""))
        if self._folder and not os.path.isabs(self._folder):
            raise options.wrong("models", "should be the folder's full path.")
        self._threads, self._timeout = options.get("threads", 0), options.get("timeout", 300.0)
        if self._threads < 0:
            raise options.wrong("threads", "should be 1 or more, or 0 for every core.")
        if not 0 < self._timeout <= 3600:
            raise options.wrong("timeout", "should be a number of seconds, up to 3600.")
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None
        self._open = ExitStack()
        self.identity = f"kokoro {_SOUND} {self._voices} {self._folder}"

    def say(self, sentence: str) -> bytes:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        deadline = threading.Timer(self._timeout, process.kill)
        deadline.daemon = True
        deadline.start()
        try:
            with suppress(OSError):  # it has died, and says why below
                process.stdin.write(json.dumps(sentence).encode() + b"\n")
                process.stdin.flush()
            size = int.from_bytes(process.stdout.read(4))
            data = process.stdout.read(size)
            if size and len(data) == size:
                return data
            status = process.wait()
        finally:
            deadline.cancel()
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip().splitlines()
        if status == 1 and said:
            raise FoldError("voice_failed", f"{said[-1][:300]} Check [voice.local] and its models.")
        late = f"it was stopped (status {status}): out of memory, or a sentence took over"
        raise FoldError("voice_failed", f"{late} {self._timeout:g} seconds.")

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None
        with suppress(OSError):  # input that it never read
            self._open.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        if not installed():
            raise FoldError("voice_failed", f"it is not installed. To use it, {INSTALL}")
        job = {
            "voices": {lang: self._file(f"voices/{v}.bin") for lang, v in self._voices.items()},
            "tokenizer": self._file("tokenizer.json"),
            "model": self._file("onnx/model.onnx"),
            "speed": self._setup.speed,
            "threads": self._threads,
        }
        self._errors = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            # -P, so that no file in the working folder is imported in place of a module.
            [sys.executable, "-P", "-m", "fold.renderers.voice.kokoro", json.dumps(job)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Unless told not to, ONNX Runtime reports its use to Microsoft.
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        return self._open.enter_context(process)

    def _file(self, name: str) -> str:
        """From the person's folder, else from the hub's cache, else downloaded into it."""
        if self._folder:
            path = Path(self._folder, name)
            if not path.is_file():
                cure = f"Copy {name} there from {REPOSITORY}, or remove [voice.local] models."
                raise FoldError("voice_failed", f"{path} is missing. {cure}")
            return str(path)

        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(REPOSITORY, name), str):
            return cached
        try:
            return str(hf_hub_download(REPOSITORY, name))
        except Exception as error:  # the hub's own errors, its HTTP client's and the disk's
            problem = f"{name} of {REPOSITORY} cannot be downloaded ({type(error).__name__})."
            cure = "Set HF_ENDPOINT to a mirror, or [voice.local] models to a folder that has it."
            raise FoldError("voice_failed", f"{problem} {cure}") from None
