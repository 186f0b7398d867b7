"""Sound as 16-bit mono samples at one rate: decoding, joining, encoding and tagging."""

import io
from collections.abc import Iterable, Mapping

import numpy as np
import soundfile
from numpy.typing import NDArray

from fold.kernel.document import File
from fold.kernel.errors import FoldError

RATE = 24_000  # of both built-in engines, and one that Opus accepts
Samples = NDArray[np.int16]
# Speakers and Bluetooth links swallow the start of a sound, and may clip its end.
_MARGIN = 0.15
_FRAME = 576  # samples in an MP3 frame at this rate
_LOUDNESS, _PEAK, _SILENCE = 0.1, 0.9, 0.004


def decode(data: bytes) -> Samples:
    """An engine's file, at one loudness and without the silence at either end."""
    try:
        channels, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    except soundfile.SoundFileError:
        raise FoldError("voice_failed", "what it returned is not audio.") from None
    wave = np.nan_to_num(channels.mean(axis=1))
    heard = np.flatnonzero(np.abs(wave) > _SILENCE)
    if len(heard) < rate // 100:
        raise FoldError("voice_failed", "it returned silence.")
    wave = wave[max(0, heard[0] - rate // 50) : heard[-1] + rate // 20]
    if rate != RATE:
        length = len(wave) * RATE // rate
        wave = np.fft.irfft(np.fft.rfft(wave), length)
    gain = min(_LOUDNESS / np.sqrt(np.mean(wave**2)), _PEAK / np.abs(wave).max())
    return np.asarray(wave * gain * 32767, dtype=np.int16)


def join(parts: Iterable[tuple[Samples, float]]) -> Samples:
    """Each part comes after its pause."""
    pieces = [piece for samples, pause in parts for piece in (_silence(pause), samples)]
    return np.concatenate([_silence(_MARGIN), *pieces, _silence(_MARGIN)])


def longest(samples: Samples) -> float:
    """The most seconds that a player can count in the encoded file: MP3 pads it by a few frames."""
    return (len(samples) + 4 * _FRAME) / RATE


def encode(samples: Samples, media_type: str, tags: Mapping[str, str]) -> File:
    """`tags` holds title, artist, date, genre and comment."""
    buffer = io.BytesIO()
    if media_type == "audio/ogg":
        how = {"format": "OGG", "subtype": "OPUS", "compression_level": 0.9}  # about 32 kbit/s
        with soundfile.SoundFile(buffer, "w", RATE, 1, **how) as sound:
            for name, value in tags.items():
                setattr(sound, name, value)
            sound.write(samples)
        return File("voice.ogg", media_type, buffer.getvalue())
    # A constant 64 kbit/s, because simple speakers work out the length from the size.
    soundfile.write(
        buffer, samples, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.63
    )
    return File("voice.mp3", media_type, _id3(tags) + buffer.getvalue())


def _silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE), dtype=np.int16)


def _id3(tags: Mapping[str, str]) -> bytes:
    """ID3v2.4, by hand: libsndfile writes only Latin-1 there, and mutagen is under the GPL."""

    def sized(data: bytes, flags: bytes = b"") -> bytes:
        return bytes(len(data) >> shift & 0x7F for shift in (21, 14, 7, 0)) + flags + data

    names = {"title": b"TIT2", "artist": b"TPE1", "date": b"TDRC", "genre": b"TCON"}
    frames = [(frame, tags[name].encode()) for name, frame in names.items()]
    frames.append((b"USLT", b"und\0" + tags["comment"].encode()))  # players show it as lyrics
    body = b"".join(frame + sized(b"\x03" + data, b"\0\0") for frame, data in frames)
    return b"ID3\x04\0\0" + sized(body)
