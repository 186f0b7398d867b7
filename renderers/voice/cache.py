"""Sentences already spoken, and notices already given. The folder may vanish at any time."""

import hashlib
import io
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import soundfile

from fold.renderers.voice.audio import RATE, Samples

_FORMAT = 1
MOST_BYTES = 32 << 20  # about 20 minutes of speech


class SentenceCache:
    def __init__(self, cache: Path | None, warnings: list[str]) -> None:
        self._folder = cache and cache / "voice"
        self._warnings = warnings

    def get(self, voice: str, sentence: str) -> Samples | None:
        if not self._folder:
            return None
        path = self._folder / _name(voice, sentence)
        try:
            samples: Samples = soundfile.read(io.BytesIO(path.read_bytes()), dtype="int16")[0]
        except (OSError, soundfile.SoundFileError):
            return None
        with suppress(OSError):
            path.touch()
        return samples if len(samples) else None

    def put(self, voice: str, sentence: str, samples: Samples) -> None:
        buffer = io.BytesIO()
        soundfile.write(buffer, samples, RATE, format="FLAC")
        self._write(_name(voice, sentence), buffer.getvalue())

    def first_time(self, notice: str) -> bool:
        name = f"{hashlib.sha256(notice.encode()).hexdigest()[:16]}.told"
        if self._folder and os.path.exists(self._folder / name):
            return False
        self._write(name, notice.encode())
        return True

    def trim(self) -> None:
        """Drops the sentences that have gone unused the longest."""
        if not self._folder:
            return
        with suppress(OSError):  # another process is trimming
            files = [(p.stat(), p) for p in self._folder.iterdir() if p.suffix != ".told"]
            kept = 0
            for stat, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
                kept += stat.st_size
                if kept > MOST_BYTES:
                    path.unlink(missing_ok=True)

    def _write(self, name: str, data: bytes) -> None:
        if not self._folder:
            return
        try:
            # The cache's parent is the home, which only its owner may read.
            for folder in (self._folder.parent.parent, self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(data)
            os.replace(file.name, self._folder / name)
        except OSError as error:
            warning = f"Speech cannot be cached in {self._folder}: {error.strerror}."
            if warning not in self._warnings:
                self._warnings.append(warning)


def _name(voice: str, sentence: str) -> str:
    return hashlib.sha256(f"{_FORMAT}\0{voice}\0{sentence}".encode()).hexdigest()[:32] + ".flac"
