import asyncio
import io
import shutil

import mutagen
import numpy as np
import pytest
import soundfile

from fold.renderers.voice import audio, cache
from tests.support.batches import ask, new, patch
from tests.support.edge import tone
from tests.support.processes import free_port

MP3 = ("audio/mpeg",)


@pytest.fixture(autouse=True)
def _three_items(person):
    person.commit(
        ask("visa", summary="Bring the statement & a photo."),
        new("report", "high", "done", summary="初稿写好了。"),
        new("build", summary="2 / 3 passed."),
    )


def silences(data):
    """The length of each gap between sounds."""
    wave, rate = soundfile.read(io.BytesIO(data))
    gaps = np.diff(np.flatnonzero(np.abs(wave) > 0.02)) / rate
    return list(gaps[gaps > 0.1])


def test_an_mp3_is_tagged_and_pauses_between_items(speak, edge):
    artifact = speak(accepts=("image/png", *MP3), lang="zh")
    (file,) = artifact.files
    assert (file.name, file.media_type, artifact.failure) == ("voice.mp3", "audio/mpeg", None)
    assert edge.texts == artifact.text.splitlines()
    parsed = mutagen.File(io.BytesIO(file.data))
    assert parsed["TIT2"].text == ["语音摘要，10月9日（周五）08:31"]
    assert parsed["USLT::und"].text == artifact.text
    assert parsed.info.length == pytest.approx(artifact.seconds, abs=0.1)
    assert parsed.info.bitrate == pytest.approx(64_000, rel=0.01)
    assert [gap > 0.8 for gap in silences(file.data)] == [False, True, False, True, False]


def test_a_voice_note_is_opus(speak, edge):
    artifact = speak(accepts=("audio/ogg", *MP3))
    parsed = mutagen.File(io.BytesIO(artifact.files[0].data))
    assert (artifact.files[0].name, type(parsed).__name__) == ("voice.ogg", "OggOpus")
    assert parsed["comment"] == [artifact.text]
    assert parsed.info.length == pytest.approx(artifact.seconds, abs=0.05)


def test_no_engine_is_asked_unless_sound_is_wanted(speak, edge):
    for accepts in ((), ("image/png",)):
        artifact = speak(accepts=accepts)
        assert (artifact.files, artifact.warnings, edge.said) == ((), (), [])


def test_chinese_goes_to_a_chinese_voice_at_the_chosen_speed(person, speak, edge):
    person.configure(
        edge.table.replace("[voice]", "[voice]\nspeed = 1.2") + 'en = "en-GB-RyanNeural"'
    )
    speak(accepts=MP3)
    assert {text for voice, _, text in edge.said if "Xiaoxiao" in voice} == {"初稿写好了。"}
    assert "en-GB, RyanNeural" in edge.said[0][0] and edge.said[0][1] == "+20%"


def test_microsoft_is_named_once(speak, edge):
    assert ["Microsoft" in warning for warning in speak(accepts=MP3).warnings] == [True]
    assert speak(accepts=MP3).warnings == ()


@pytest.mark.parametrize("budget", [4, 9, 14, 25])
def test_a_slow_voice_still_keeps_the_budget(speak, edge, budget):
    edge.seconds_per_byte = 0.2
    artifact = speak(accepts=MP3, budget=budget)
    assert mutagen.File(io.BytesIO(artifact.files[0].data)).info.length <= budget
    assert len(artifact.text) < len(speak(budget=budget).text) or budget == 4
    assert len(silences(artifact.files[0].data)) == artifact.text.count("\n")


def test_a_voice_too_slow_for_any_script_fails(speak, edge):
    edge.seconds_per_byte = 0.5
    artifact = speak(accepts=MP3, budget=2)
    assert (artifact.files, artifact.text, artifact.failure.code) == ((), "Visa.", "voice_failed")


def test_only_a_changed_sentence_is_spoken_again(person, speak, edge):
    first = speak(accepts=MP3)
    edge.said.clear()
    assert speak(accepts=MP3).files == first.files
    person.commit(patch("build", summary="3 / 3 passed."))
    speak(accepts=MP3)
    assert edge.texts == ["Three of three passed."]


def test_the_cache_may_be_damaged_lost_or_unwritable(person, speak, edge):
    first = speak(accepts=MP3)
    for size, path in enumerate(person.home.cache.glob("voice/*.flac")):
        path.write_bytes(path.read_bytes()[: size * 999])
    assert speak(accepts=MP3).files == first.files
    shutil.rmtree(person.home.cache / "voice")
    (person.home.cache / "voice").write_text("in the way")
    again = speak(accepts=MP3)
    assert again.files == first.files
    assert sum("cannot be cached" in warning for warning in again.warnings) == 1


def test_the_cache_is_bounded_and_keeps_what_is_in_use(person, speak, edge, monkeypatch):
    def size():
        return sum(path.stat().st_size for path in person.home.cache.glob("voice/*.flac"))

    speak(accepts=MP3)
    monkeypatch.setattr(cache, "MOST_BYTES", size() * 1.2)
    for n in range(8):
        edge.said.clear()
        person.commit(patch("build", summary=f"{n} of 9 passed."))
        speak(accepts=MP3)
        assert len(edge.said) == 1 and size() <= cache.MOST_BYTES


@pytest.mark.parametrize("fault", ["cut", 403])
def test_one_cut_or_one_refusal_is_tried_again(person, speak, edge, fault):
    whole = speak(accepts=MP3)
    shutil.rmtree(person.home.cache / "voice")
    edge.faults = [None, fault]
    assert speak(accepts=MP3).files == whole.files


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ("cut", "cut twice"),
        ("stall", "within 1.5 seconds"),
        ("mute", "no audio"),
        ("noise", "not audio"),
        (403, "403. Upgrade edge-tts"),
        (429, "429"),
    ],
)
def test_a_failure_leaves_the_script_and_spoils_no_later_run(person, speak, edge, fault, why):
    person.configure(edge.table + ("timeout = 1.5" if fault == "stall" else ""))
    edge.always = fault
    artifact = speak(accepts=MP3)
    assert (artifact.files, artifact.text) == ((), speak().text)
    assert artifact.failure.code == "voice_failed" and why in artifact.failure.message
    assert not list(person.home.cache.glob("voice/*.flac"))
    person.configure(edge.table)
    edge.always = None
    assert speak(accepts=MP3).files


def test_a_proxy_that_is_down_does_not_show_its_password(person, speak, edge):
    person.configure(edge.table + f'proxy = "http://me:hunter2@127.0.0.1:{free_port()}"')
    message = speak(accepts=MP3).failure.message
    assert "cannot be reached" in message and "hunter2" not in message and not edge.said


def test_it_speaks_inside_an_event_loop(speak, edge):
    async def caller():
        return speak(accepts=MP3)

    assert asyncio.run(caller()).files


@pytest.mark.parametrize(
    ("setting", "target"),
    [
        ("engine = 'locl'", "voice.engine"),
        ("edge.en = 'Aria'", "voice.edge.en"),
        ("edge.timeout = 0", "voice.edge.timeout"),
        ("edge.voice = 'x'", "voice.edge.voice"),
        ("engine = 'local'\nlocal.zh = '../x'", "voice.local.zh"),
        ("engine = 'local'\nlocal.models = 'here'", "voice.local.models"),
    ],
)
def test_a_wrong_engine_setting_is_named_and_the_script_stands(
    person, speak, edge, setting, target
):
    person.configure(f"[voice]\nfallback = false\nedge.api_base = '{edge.url}'\n{setting}")
    artifact = speak(accepts=MP3)
    assert (artifact.failure.code, artifact.failure.details["target"]) == ("invalid_config", target)
    assert artifact.text == speak().text


PLUGIN = """
from pathlib import Path

class Hum:
    identity, notice = "1", None

    def __init__(self, setup):
        self.path = setup.options.get("file", "")

    def say(self, sentence):
        return Path(self.path).read_bytes()

    def close(self):
        pass
"""


def test_an_engine_from_another_package(person, speak, tmp_path, monkeypatch):
    (tmp_path / "hum_engine.py").write_text(PLUGIN)
    (info := tmp_path / "hum-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: hum\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[fold.voices]\nhum = hum_engine:Hum\n")
    monkeypatch.syspath_prepend(tmp_path)
    sound = tmp_path / "hum.wav"
    person.configure(f"[voice]\nengine = 'hum'\nfallback = false\nhum.file = '{sound}'")
    assert "FileNotFoundError" in speak(accepts=MP3).failure.message
    sound.write_bytes(tone(1, rate=44_100))
    assert len(silences(speak(accepts=MP3).files[0].data)) == 5


def test_another_sample_rate_keeps_its_pitch_and_length():
    samples = audio.decode(tone(2, rate=22_050))
    seconds = len(samples) / audio.RATE
    assert seconds == pytest.approx(2.07, abs=0.02)
    assert np.abs(np.fft.rfft(samples)).argmax() / seconds == pytest.approx(220, abs=1)


def test_the_command_writes_both_files_and_a_failed_run_leaves_them(person, edge, tmp_path):
    out, script = tmp_path / "morning.mp3", tmp_path / "morning.txt"
    done = person.run("render", "voice", "--out", out)
    assert done.returncode == 0 and "Microsoft" in done.stderr
    assert script.read_text(encoding="utf-8").splitlines() == edge.texts
    before = out.read_bytes(), script.read_bytes()
    person.commit(patch("build", summary="All passed."))
    edge.always = "cut"
    failed = person.run("render", "voice", "--out", out)
    assert failed.returncode == 1 and "cut twice" in failed.stdout + failed.stderr
    assert (out.read_bytes(), script.read_bytes()) == before
