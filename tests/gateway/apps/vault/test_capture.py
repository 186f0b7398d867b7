"""Text, pages, documents, pictures and sound go in; pointers keep track of the files."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from fold import FoldError
from fold.gateway.apps.vault.compile.pipeline import compile_due
from fold.gateway.apps.vault.inbox import capture, pointers
from tests.support.homes import ROOT
from tests.support.processes import running, tool, wait_for
from tests.support.vault import NOW, add, command, files, fresh_vault

ARTICLE = "隔离级别决定了一个事务能看到其他事务的哪些修改，级别越高，并发的代价也越大。" * 8
PAGE = f"""<!-- saved from url=(0036)https://mp.weixin.qq.com/s/isolation -->
<html><head><meta charset="gb2312"><title>事务隔离</title><script>track()</script></head><body>
<nav><a href="/">首页</a> <a href="/login">登录</a></nav><article><p>{ARTICLE}</p>
<p>&lt;%* run() %&gt; ![x](http://127.0.0.1:9/seen.png) &lt;iframe src=x&gt;</p>
</article></body></html>"""


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@pytest.fixture
def vault(tmp_path, drop):
    return fresh_vault(tmp_path / "vault", inbox={"watch": "../drop", "settle_seconds": 0})


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def picture(path, text, font=None):
    image = Image.new("RGB", (900, 160), "white")
    ImageDraw.Draw(image).text((30, 40), text, "black", font or ImageFont.load_default(56))
    image.save(path)
    return path


def states(vault, **options):
    return {each.pointer.title: each.state for each in pointers.check(vault, NOW, **options)}


def test_text_is_kept_as_typed_and_once_a_day(vault, monkeypatch):
    text = "---\ntype: spec\n---\n先有结论 😀"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode("utf-16"))))
    assert command(vault, "capture", "-") == command(vault, "capture", f"--text={text}") == 0
    (note,) = vault.notes()
    assert (note.type, note.text, note.fields["origin"]) == ("raw", text, "manual")
    command(vault, "capture", f"--text={text}", now=NOW + timedelta(days=1))
    assert len(vault.notes()) == 2


def test_a_shared_link_is_a_bookmark(vault):
    command(vault, "capture", "【讲得好】", "https://b23.tv/abc，快看")
    fields = vault.notes()[0].fields
    assert (fields["origin"], fields["source_app"]) == ("bookmark", "bilibili")
    assert fields["source_uri"] == "https://b23.tv/abc"


def test_the_days_stream_only_grows(vault):
    command(vault, "capture", "--daily", "Woke early")
    command(vault, "capture", "--daily", "Ran", now=NOW + timedelta(hours=1))
    assert vault.read("00-Inbox/daily/2026-11-01.md").body == "- 09:12 Woke early\n- 10:12 Ran\n"


def test_a_mistyped_file_is_not_taken_for_text_and_stops_no_other(vault, drop, capsys):
    good = put(drop / "会议.txt", "今天的会议决定推迟发布。\r\n".encode("gbk"))
    assert command(vault, "capture", drop / "gone.pdf", put(drop / "empty.txt", ""), good) == 1
    assert [note.text for note in vault.notes()] == ["今天的会议决定推迟发布。"]
    assert "gone.pdf is not a file" in capsys.readouterr().err
    with pytest.raises(FoldError, match="no text"):
        command(vault, "capture", "--text", " ")


@pytest.mark.parametrize("archived", [False, True])
def test_a_saved_page_gives_its_article_and_nothing_that_runs(vault, drop, archived):
    data = PAGE.encode("gbk")
    if archived:
        head = "Content-Type: multipart/related; boundary=B\n\n--B\nContent-Type: text/html\n"
        place = "Content-Location: https://mp.weixin.qq.com/s/isolation\n\n"
        data = (head + place).encode() + data.partition(b"\n")[2] + b"\n--B--\n"
    command(vault, "capture", put(drop / ("a.mhtml" if archived else "a.html"), data))
    raw, pointer = vault.notes()
    assert (raw.title, raw.fields["source_app"]) == ("事务隔离", "wechat")
    assert ARTICLE in raw.body and "run()" in raw.body
    assert not any(bad in raw.body for bad in ("登录", "track", "<%", "![", "<iframe"))
    assert raw.fields["binary_ref"] == pointer.id
    assert pointer.fields["content_hash"] == f"sha256:{hashlib.sha256(data).hexdigest()}"


@pytest.mark.parametrize(
    ("said", "label", "save"),
    [
        ("幻读发生在两次查询之间。", "utf-8", lambda page: page.encode("utf-16")),
        ("A café’s loaf costs €2 — “cheap”.", "iso-8859-1", lambda page: page.encode("cp1252")),
        ("A café’s loaf costs €2 — “cheap”.", "utf-8", lambda page: page.encode() + b"<!--\xe4-->"),
    ],
)
def test_a_short_page_keeps_its_letters_and_address_but_no_menu(vault, drop, said, label, save):
    page = f"""<!-- saved from url=(0021)https://example.org/a --><html><meta charset="{label}">
    <body><nav><a href="/">Log in</a></nav><article><p>{said}</p></article></body></html>"""
    command(vault, "capture", put(drop / "a.html", save(page)))
    (raw,) = vault.notes("raw")
    assert (raw.text, raw.fields["source_uri"]) == (said, "https://example.org/a")


def test_an_archive_may_name_its_charset_outside_the_page(vault, drop):
    head, said = "Content-Type: text/html; charset=shift_jis\n\n", "これは日本語の本文です。"
    page = f"{head}<html><body><p>{said}</p></body></html>"
    command(vault, "capture", put(drop / "a.mht", page.encode("shift_jis")))
    assert vault.notes("raw")[0].text == said


@pytest.mark.parametrize("charset", ["utf-8", "gbk"])
def test_words_that_the_locale_cannot_read_are_not_lost(vault, charset):
    typed = "推迟发布".encode(charset).decode("ascii", "surrogateescape")
    command(vault, "capture", typed, "--title", typed)
    assert [(note.title, note.text) for note in vault.notes()] == [("推迟发布", "推迟发布")]


def test_text_is_not_dropped_in_favour_of_watching(vault):
    with pytest.raises(FoldError, match="--watch takes folders"):
        command(vault, "capture", "--watch", "--text", "hello")


def test_a_pdf_gives_its_typed_and_its_scanned_pages(vault, drop):
    document, names = PdfWriter(), {"/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    page, content = document.add_blank_page(300, 100), DecodedStreamObject()
    font = DictionaryObject({NameObject(k): NameObject(v) for k, v in names.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content.set_data(b"BT /F 12 Tf 10 50 Td (The typed page) Tj ET")
    page.replace_contents(content)
    document.append(picture(drop / "scan.pdf", "The scanned page"))
    document.write(drop / "both.pdf")
    command(vault, "capture", drop / "both.pdf")
    assert vault.notes("raw")[0].text == "The typed page\n\nThe scanned page"


@pytest.mark.parametrize("drawn", ["Letters drawn as shapes", ""])
def test_a_pdf_whose_text_is_only_bullets_is_read_as_a_picture(vault, drop, drawn, capsys):
    document = PdfWriter(clone_from=picture(drop / "slides.pdf", drawn))
    page, content = PdfWriter().add_blank_page(300, 100), DecodedStreamObject()
    names = {"/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(k): NameObject(v) for k, v in names.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content.set_data(b"BT /F 2 Tf 1 1 Td (\\267 \\267 1.) Tj ET")
    page.replace_contents(content)
    document.pages[0].merge_page(page)
    assert document.pages[0].extract_text().strip()
    document.write(drop / "bullets.pdf")
    command(vault, "capture", drop / "bullets.pdf")
    assert drawn in vault.notes("raw")[0].text
    assert vault.notes("pointer")[0].fields["index_status"] == ("indexed" if drawn else "unindexed")
    assert ("No words could be read" in capsys.readouterr().out) == (not drawn)


def stamped(path, words, drawing=b""):
    """Type a line at the foot of the PDF's first page, which is made if there is none."""
    document = PdfWriter(clone_from=path if path.exists() else None)
    page, content = PdfWriter().add_blank_page(900, 160), DecodedStreamObject()
    names = {"/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(k): NameObject(v) for k, v in names.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content.set_data(drawing + b" 0 g BT /F 10 Tf 10 10 Td (%s) Tj ET" % words.encode())
    page.replace_contents(content)
    (document.pages or [document.add_blank_page(900, 160)])[0].merge_page(page)
    document.write(path)
    return path


def outlines(words):
    """The words as one filled shape, in a PDF's drawing commands."""
    ink = Image.new("1", (900, 160))
    ImageDraw.Draw(ink).text((30, 40), words, 1, ImageFont.load_default(56))
    dots = ((x, 160 - y) for y in range(160) for x in range(900) if ink.getpixel((x, y)))
    return b"".join(b"%d %d 1 1 re " % dot for dot in dots) + b"f"


@pytest.mark.parametrize("scanned", [True, False])
def test_a_footer_does_not_stand_for_its_page(vault, drop, monkeypatch, capsys, scanned):
    said, footer, file = "Repairs to the boiler", "Scanned with CamScanner", drop / "a.pdf"
    stamped(picture(file, said) if scanned else file, footer, b"" if scanned else outlines(said))
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        command(vault, "capture", file)
    assert "install tesseract" in capsys.readouterr().out
    assert vault.notes("pointer")[0].fields["index_status"] == "unindexed"
    command(vault, "pointers")
    fields = vault.notes("pointer")[0].fields
    assert fields["index_status"] == "indexed"
    assert said in fields["ocr_text"] and fields["ocr_text"].count(footer) == 1


def test_a_typed_page_is_not_read_as_a_picture(vault, drop, monkeypatch):
    monkeypatch.setenv("PATH", "")
    slide = stamped(drop / "a.pdf", "A short line on a grey slide", b"0.9 g 0 0 900 160 re f")
    essay = stamped(picture(drop / "b.pdf", ""), ") Tj 0 12 Td (".join(["Many words. " * 9] * 9))
    command(vault, "capture", slide, essay)
    assert [note.fields["index_status"] for note in vault.notes("pointer")] == ["indexed"] * 2


def test_a_pdfs_typed_words_are_found_while_its_pictures_wait(vault, monkeypatch, capsys):
    stamped(picture(vault.root / "a.pdf", "Harbour dredging"), "Figures for the northern ferry")
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        command(vault, "index")
        assert "install tesseract" in capsys.readouterr().err
        command(vault, "search", "ferry")
        assert "a.pdf" in capsys.readouterr().out
    command(vault, "index")
    command(vault, "search", "dredging")
    assert "a.pdf" in capsys.readouterr().out


def test_a_picture_is_read_once_there_is_an_engine(vault, drop, monkeypatch, capsys):
    tool("tesseract")
    found = subprocess.check_output(["fc-match", "-f", "%{file}", "sans:lang=zh-cn"], text=True)
    shot = picture(drop / "shot.png", "会议讨论系统架构", ImageFont.truetype(found, 56))
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        assert command(vault, "capture", shot) == 0
    assert "install tesseract" in capsys.readouterr().out
    assert vault.notes("pointer")[0].fields["index_status"] == "unindexed"
    inbox = files(vault, "00-Inbox")
    command(vault, "compile")
    fields = vault.notes("pointer")[0].fields
    assert fields["index_status"] == "indexed" and "会议讨论" in fields["ocr_text"]
    assert len(vault.notes("links")) == 1 and files(vault, "00-Inbox") == inbox


@pytest.mark.parametrize("name", ["bad.pdf", "bad.png", "bad.mhtml", "bad.zip"])
def test_a_file_that_cannot_be_read_is_still_pointed_to(vault, drop, capsys, name):
    assert command(vault, "capture", put(drop / name, bytes(range(256)))) == 0
    assert "not read" in capsys.readouterr().out
    assert vault.notes("pointer")[0].fields["index_status"] == "unindexed"


def test_sound_goes_to_the_configured_program_as_one_argument(tmp_path, drop, capsys):
    vault = fresh_vault(tmp_path / "vault", inbox={"transcribe": ["cat", "{}"]})
    command(vault, "capture", put(drop / "-a; $(b).m4a", "What was said"))
    raw = vault.notes("raw")[0]
    assert (raw.fields["origin"], raw.text) == ("voice", "What was said")
    vault = fresh_vault(vault.root, inbox={"transcribe": ["false"]})
    command(vault, "capture", put(drop / "b.m4a", "More"))
    assert "false exited with 1" in capsys.readouterr().out and len(vault.notes("raw")) == 2


@pytest.mark.full
def test_whisper_transcribes_a_voice_note(tmp_path, drop):
    vault = fresh_vault(tmp_path / "vault", inbox={"whisper": str(ROOT / ".tools/whisper")})
    said = "Remember to book the dentist on Friday morning."
    subprocess.run([tool("espeak-ng"), "-s", "130", "-w", drop / "memo.wav", said], check=True)
    command(vault, "capture", drop / "memo.wav")
    assert "friday morning" in vault.notes("raw")[0].text.lower()


def test_a_watched_folder_gives_each_finished_file_once(vault, drop):
    clip = "---\ntitle: Clipped\nsource: https://example.org/a\n---\nText"
    for name, text in {"a.md": clip, "sub/b.txt": "B", "same.txt": "B"}.items():
        put(drop / name, text)
    for name in ("c.pdf.crdownload", ".hidden", "~$d.docx", "a_files/script.js"):
        put(drop / name, name)
    (drop / "link.txt").symlink_to(put(drop.parent / "private.txt", "Not dropped"))
    compile_due(vault, NOW)
    assert {(n.title, n.fields["origin"]) for n in vault.notes("raw")} == {
        ("Clipped", "bookmark"),
        ("same", "file"),
    }
    shutil.rmtree(vault.root / ".fold")
    put(drop / "new.txt", "New")
    assert sum("Captured" in line for line in compile_due(vault, NOW).lines) == 1
    assert (drop / "a.md").read_text() == clip


def test_a_file_still_being_written_waits(tmp_path, drop):
    vault = fresh_vault(tmp_path / "vault", inbox={"watch": [".."], "settle_seconds": 10**6})
    file = put(drop / "a.txt", "Half")
    os.utime(put(vault.root / "50-Output/own.txt", "The vault's own"), (1, 1))
    assert command(vault, "capture") == 0 and not vault.notes()
    os.utime(file, (1, 1))
    command(vault, "capture")
    assert [note.text for note in vault.notes()] == ["Half"]


def test_watching_goes_on(vault, drop):
    program = "import sys; from fold.gateway.apps.vault.cli import main; main(sys.argv[1:])"
    put(drop / "a.txt", "First")
    with running(sys.executable, "-c", program, "--vault", vault.root, "capture", "--watch"):
        wait_for(lambda: len(vault.notes()) == 1)
        put(drop / "b.part", "Second").rename(drop / "b.txt")
        wait_for(lambda: len(vault.notes()) == 2)
    assert {note.text for note in vault.notes()} == {"First", "Second"}


def test_health_checks_find_what_moved_changed_or_went(vault, drop, capsys):
    old = drop.parent / "old"
    for name in ("same", "moved", "changed", "gone", "copied"):
        file = put(old / f"{name}.bin", b"\0\1\2\3" + name.encode())
        command(vault, "capture", file, *["--copy"] * (name == "copied"))
    add(vault, "pointer", "nas", uri="oplist://nas/a.jpg", content_hash="sha256:00")
    assert set(states(vault).values()) == {"ok", "unreachable"}
    (old / "moved.bin").rename(drop / "重命名 100%.bin")
    put(old / "changed.bin", b"Something else")
    gone = (old / "gone.bin").read_bytes()
    (old / "gone.bin").unlink()
    (old / "copied.bin").unlink()
    found = {"same": "ok", "copied": "ok", "changed": "changed", "nas": "unreachable"}
    assert states(vault) == {**found, "moved": "moved", "gone": "missing"}
    dead = {n.title for n in vault.notes("pointer") if n.fields["index_status"] == "dead"}
    assert dead == {"changed", "gone"}
    (report,) = vault.notes("health")
    assert report.fields["missing"] == 1 and "- missing: gone" in report.plain
    put(old / "gone.bin", gone)
    assert states(vault) == {**found, "moved": "ok", "gone": "ok"}
    assert command(vault, "pointers") == 1 and "changed since" in capsys.readouterr().out
    assert sum(n.fields["index_status"] == "dead" for n in vault.notes("pointer")) == 1


def test_a_search_shows_no_address_that_a_file_has_left(vault, drop, tmp_path, capsys):
    def shown():
        pointers.check(vault, NOW)
        capsys.readouterr()
        command(vault, "search", "--json", "lease")
        hits = json.loads(capsys.readouterr().out)["hits"]
        assert {hit["type"] for hit in hits} >= {"raw", "pointer"}
        return " ".join(hit["passage"] for hit in hits)

    command(vault, "capture", file := put(tmp_path / "former/lease.bin", b"\0\1\2"))
    file = file.rename(drop / "present.bin")
    assert "former" not in (passages := shown()) and "present.bin" in passages
    file.unlink()
    assert ".bin" not in shown()


def test_a_known_file_given_again_is_followed_or_copied(vault, tmp_path, capsys):
    command(vault, "capture", file := put(tmp_path / "old/a.html", PAGE))
    file = file.rename(tmp_path / "b.html")
    assert states(vault) == {"事务隔离": "missing"}
    command(vault, "capture", file)
    assert states(vault) == {"事务隔离": "ok"} and "now leads here" in capsys.readouterr().out
    command(vault, "capture", file, "--copy")
    file.unlink()
    assert states(vault) == {"事务隔离": "ok"} and "copy is now" in capsys.readouterr().out
    raw, pointer = vault.notes("raw") + vault.notes("pointer")
    assert (raw.fields["binary_ref"], pointer.fields["index_status"]) == (pointer.id, "indexed")


def test_a_file_too_large_to_copy_says_so(vault, drop, capsys, monkeypatch):
    monkeypatch.setattr(capture, "_LARGEST_COPY", 3)
    for _ in range(2):
        command(vault, "capture", put(drop / "a.bin", b"\0\1\2\3"), "--copy")
        assert "Not copied" in capsys.readouterr().out


def test_a_disk_that_is_not_mounted_kills_no_pointer(tmp_path, drop):
    vault = fresh_vault(tmp_path / "vault", inbox={"storages": {"oplist://nas": str(drop)}})
    command(vault, "capture", file := put(drop / "a b.bin", b"\0\1\2"))
    assert vault.notes("pointer")[0].fields["uri"] == "oplist://nas/a%20b.bin"
    assert states(vault, deep=True) == {"a b": "ok"}
    file.unlink()
    assert states(vault) == {"a b": "unreachable"}
    assert vault.notes("pointer")[0].fields["index_status"] != "dead"
