"""Mail as mailers really write it."""

import struct
import tracemalloc
from base64 import b64encode, encodebytes
from binascii import b2a_uu
from datetime import timedelta

import pytest
from asn1crypto.cms import ContentInfo
from compressed_rtf import compress
from hypothesis import given, settings
from hypothesis import strategies as st

from fold.gateway.sources import mail
from fold.kernel.errors import FoldError
from tests.support.homes import FIXTURES, START

VISA = (FIXTURES / "sources" / "visa.eml").read_bytes()
ASK = "还缺纸质银行流水，请在10月12日18点前送到。"
TRADITIONAL = "還缺紙本銀行明細，請在十月十二日前送到。"


def letter(body=b"", kind="text/plain", subject=b"S", more=b""):
    head = b"From: a@example.org\r\nSubject: %s\r\n%sContent-Type: %s\r\n\r\n"
    return head % (subject, more, kind.encode()) + body


def multipart(kind, *parts):
    body = b"".join(b"--x\r\nContent-Type: %s\r\n\r\n%s\r\n" % part for part in parts)
    return letter(body + b"--x--\r\n", f"multipart/{kind}; boundary=x")


def one(data):
    (found,) = mail.read(data, START)
    return found


def text(data):
    return one(data)["content"].removeprefix("S\n\n")


def unknowns(data):
    return " ".join(one(data)["interpretation"]["unknowns"][1:])


def test_a_mail_takes_the_contracts_shape_and_its_priority_is_only_interpretation():
    found = one(VISA)
    reading = found.pop("interpretation")
    assert found == {
        "id": found["id"],
        "source": {
            "channel": "email",
            "author": "签证代理 <agent@visa.example>",
            "ref": "mail:17@visa.example",
        },
        "subject_ref": None,
        "observed_at": START.isoformat(),
        "occurred_at": None,
        "content": f"请补银行流水\n\n{ASK}",
    }
    assert "X-Priority: 1 (Highest)" in reading["meaning"]
    assert "2026-10-09T10:00:12+08:00" in reading["meaning"]
    assert "清单.pdf (application/pdf, 9 bytes)" in reading["unknowns"][1]


@pytest.mark.parametrize(
    "saved",
    [
        VISA.replace(b"\n", b"\r\n"),
        VISA.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf\n" + VISA,
        VISA.replace(b"\n", b"  \n"),
        VISA.decode().encode("utf-16"),
        b"From agent@visa.example Fri Oct  9 10:00:12 2026\n" + VISA,
    ],
    ids=["crlf", "cr", "mark", "spaces", "utf-16", "mbox"],
)
def test_the_same_mail_has_the_same_id_however_and_whenever_it_is_saved(saved):
    (again,) = mail.read(saved, START + timedelta(days=1))
    assert again["id"] == one(VISA)["id"] != one(VISA.replace(b"18", b"19"))["id"]


def test_an_mbox_gives_each_of_its_mails():
    line = b"From a@example.org Fri Oct  9 10:00:12 2026\n"
    box = line + letter(b"one\n\nFrom here on, more\n\n") + line + letter(b"two\n")
    found = [entry["content"] for entry in mail.read(box, START)]
    assert found == ["S\n\none\n\nFrom here on, more", "S\n\ntwo"]


@pytest.mark.parametrize(
    ("words", "written", "label", "guessed"),
    [
        ("朱镕基路的喆啡酒店", "gbk", "GB2312", False),
        ("𠮷祥", "gb18030", "x-gbk", False),
        ("通知", "gbk", "gb2312", False),  # also valid UTF-8
        ("通知", "gbk", None, True),
        (TRADITIONAL, "gbk", "gbk", False),
        (TRADITIONAL, "big5", "big5", False),
        (TRADITIONAL, "big5", "gb2312", True),
        (TRADITIONAL, "big5", None, True),
        (ASK, "utf-8", "gb2312", False),
        (ASK, "utf-8", "iso-8859-1", False),
        (ASK, "gbk", "utf-8", True),
        (ASK, "gbk", "iso-8859-1", True),
        (ASK, "gbk", "us-ascii", True),
        (ASK, "gbk", "unknown-8bit", True),
        (ASK, "utf-16", "utf-16", False),
        (ASK, "utf-8", "utf-16", False),
        (ASK, "hz", "hz-gb-2312", False),
        ("“Café” costs €5", "cp1252", "iso-8859-1", False),
        ("“Café” costs €5", "cp1252", "utf-8", True),
        ("Größe ändern", "utf-8", "windows-1252", False),
        ("会議は明日です", "iso2022_jp", "ISO-2022-JP", False),
        ("会議は①明日です", "cp932", "Shift_JIS", False),
        ("회의는 내일입니다", "cp949", "ks_c_5601-1987", False),
        ("Встреча завтра", "koi8-r", "koi8-r", False),
        ("plain", "ascii", "base64", False),
    ],
)
def test_any_charset_under_any_label(words, written, label, guessed):
    kind = f"text/plain; charset={label}" if label else "text/plain"
    data = words.encode(written)
    for sent in (
        letter(data, kind),
        letter(b64encode(data), kind, more=b"Content-Transfer-Encoding: base64\r\n"),
    ):
        assert text(sent) == words
        assert ("was read as" in unknowns(sent)) == guessed


def test_one_damaged_character_spoils_no_other():
    sent = letter(ASK.encode()[:-1], "text/plain; charset=utf-8")
    assert text(sent) == ASK[:-1] + "�"
    assert "damaged" in unknowns(sent)


@pytest.mark.parametrize(
    "subject",
    [
        b"Re: =?gb2312?B?%s?=" % b64encode("喆啡 酒店".encode("gbk")).rstrip(b"="),
        b"Re: =?utf-8?B?%s?=\r\n =?UTF-8?b?%s?="
        % (b64encode("喆啡 酒店".encode()[:4]), b64encode("喆啡 酒店".encode()[4:])),
        b"Re: =?utf-8*zh?Q?=E5=96=86=E5=95=A1_?= =?gbk?Q?=BE=C6=B5=EA?=",
        "Re: 喆啡 酒店".encode(),
        "Re: 喆啡 酒店".encode("gbk"),
    ],
    ids=["unpadded", "split character", "two charsets", "raw utf-8", "raw gbk"],
)
def test_encoded_headers(subject):
    assert text(letter(b"", "text/plain; charset=gb2312", subject)) == "Re: 喆啡 酒店"


def test_html_alone_is_read_as_it_shows():
    page = """<html><head><meta charset="gb2312"><title>T</title><style>p {}</style></head><body>
    <div style="display: none">preview <div>more</div> still</div><![if !mso]><![odd]>
    <p>账单&nbsp;&amp;
    <b>收据</b><br>第二行</p><script>alert(1)</script>
    <table><tr><th>项目</th> <th>金额</th></tr> <tr><td>机票</td><td>¥1200</td></tr></table>
    <ul><li><a href="https://pay.example/1">付款</a></li><li><img alt="章" src="x"></li></ul>"""
    assert text(letter(page.encode("gb18030"), "text/html")) == (
        "账单 & 收据\n第二行\n\n项目 | 金额\n机票 | ¥1200\n\n- 付款 <https://pay.example/1>\n- 章"
    )


def test_the_plain_part_is_taken_only_if_it_has_the_words_that_are_shown():
    def chosen(plain, html):
        return text(multipart("alternative", (b"text/plain", plain), (b"text/html", html)))

    assert chosen(b"*Pay* $40 by Friday", b"<b>Pay</b> $40 by Friday") == "*Pay* $40 by Friday"
    assert chosen(b"Pay {amount} by Friday", b"Pay $40 by Friday") == "Pay $40 by Friday"
    assert chosen(b"See HTML.", b"Pay $40 by Friday") == "Pay $40 by Friday"
    assert chosen(b"Pay $40 by Friday", b"<img src=x>Legal") == "Legal\n\nPay $40 by Friday"


def test_a_forwarded_mail_is_quoted_and_flowed_lines_are_joined():
    note = (b"text/plain; format=flowed", b"Please see \r\nthis.\r\n-- \r\nLin")
    found = text(multipart("mixed", note, (b"message/rfc822", VISA)))
    assert found.startswith("Please see this.\n-- \nLin\n\n[Forwarded. From: 签证代理 <")
    assert found.endswith(ASK)


def test_what_was_not_read_is_said():
    long = letter(b"word " * 5000)
    assert len(one(long)["content"]) in range(15_990, 16_001)
    assert one(long)["content"].endswith(" word…") and "was cut" in str(one(long)["interpretation"])
    assert "encrypted" in unknowns(multipart("encrypted", (b"application/octet-stream", b"x")))


@pytest.mark.parametrize(
    ("data", "cure"),
    [(b"", ".eml"), (b"just words\n", ".eml"), (b"\xd0\xcf\x11\xe0\xa1", "Outlook .msg")],
)
def test_what_is_no_mail_is_refused(data, cure):
    with pytest.raises(FoldError) as caught:
        mail.read(data, START)
    assert caught.value.code == "invalid_request" and cure in caught.value.message


@settings(max_examples=300)
@given(st.integers(5, len(VISA)), st.integers(0, 40), st.binary(max_size=12))
def test_a_damaged_mail_is_read_or_refused(at, lost, junk):
    try:
        found = one(VISA[:at] + junk + VISA[at + lost :])
    except FoldError as error:
        found = {"content": error.message}
    assert found["content"].encode()


@pytest.mark.parametrize("label", ["", "; charset=bogus", "; charset=utf-8", "; charset=latin1"])
def test_a_raw_header_is_read_as_the_mislabelled_body_is(label):
    data = letter(ASK.encode("gbk"), f"text/plain{label}")
    found = one(data.replace(b"a@example.org", "王 <a@example.org>".encode("gbk")))
    assert found["source"]["author"] == "王 <a@example.org>" and ASK in found["content"]


@pytest.mark.parametrize(
    "head",
    [
        b"quite Delivered-To: x\r\nFrom: a@example.org\r\nSubject: S",
        b">From a Fri Oct 9\r\n left over\r\nFrom  : a@example.org\r\nSubject : S",
        "收件箱\r\nFrom: a@example.org\r\nno colon here\r\nSubject: S".encode(),
    ],
)
def test_an_odd_header_line_is_passed_over(head):
    found = one(head + b"\r\n\r\nWords")
    assert (found["source"]["author"], found["content"]) == ("a@example.org", "S\n\nWords")


INVITATION = """BEGIN:VCALENDAR
METHOD:REQUEST
BEGIN:VEVENT
SUMMARY:季度评审
DTSTART;TZID=China Standard Time:20270115T090000
DURATION:PT90M
LOCATION:Room 4\\, East
  wing
ORGANIZER;CN=Lin:mailto:lin@example.org
DESCRIPTION:Bring the figures.\\nAll of them.
BEGIN:VALARM
DESCRIPTION:REMINDER
END:VALARM
END:VEVENT
END:VCALENDAR
""".encode()
CARD = (
    "季度评审\n2027-01-15 09:00+08:00 – 2027-01-15 10:30+08:00 (China Standard Time)\n"
    "Room 4, East wing\nLin <lin@example.org>\nBring the figures.\nAll of them."
)


def test_an_invitation_gives_its_time_and_place():
    assert text(letter(INVITATION, "text/calendar; method=REQUEST")) == CARD
    both = multipart(
        "alternative", (b"text/plain", b"Please come."), (b"text/calendar", INVITATION)
    )
    assert text(both) == f"Please come.\n\n{CARD}"
    twice = multipart("mixed", (b"text/calendar", INVITATION), (b"x/y; name=a.ics", INVITATION))
    message = mail.message_of(twice)
    assert (message.text, message.files) == (CARD, (("a.ics", INVITATION),))


def test_a_cancelled_day_says_so_and_a_broken_invitation_loses_nothing():
    day = (
        b"BEGIN:VCALENDAR\nMETHOD:CANCEL\nBEGIN:VEVENT\nSUMMARY:Trip\nDTSTART;VALUE=DATE:20270115\n"
    )
    whole = day + b"DTEND;VALUE=DATE:20270116\nEND:VEVENT\nEND:VCALENDAR\n"
    assert text(letter(whole, "text/calendar")) == "[CANCELLED] Trip\n2027-01-15"
    assert "SUMMARY:Trip" in text(letter(day, "text/calendar"))


BASE64 = b"Content-Transfer-Encoding: base64\r\n"


@pytest.mark.parametrize(
    ("sent", "seen"),
    [
        (
            b"Subject: S\r\nWords, with no blank line\r\nTime: 5",
            "Words, with no blank line\nTime: 5",
        ),
        (b"Content-Type: text/plain\n\nNo sender", "No sender"),
        (b"18\nSubject: S\n\nWords\n<?xml version='1.0'?><plist/>", "Words"),
        (letter(b"--a b\r\n\r\nWords\r\n--a b--", 'multipart/mixed; boundary="a\r\n b"'), "Words"),
        (letter(b"--x\r\n\r\nCut sh", "multipart/mixed;\r\nboundary=x"), "Cut sh"),
        (letter(b"<b>Words</b>", "text/html charset=utf-8"), "Words"),
        (letter(b"<bold>1 << 2</bold>\nand\n\nso", "text/enriched"), "1 < 2 and\nso"),
        (letter(b"Plain words after all", more=BASE64), "Plain words after all"),
        (letter(b"--x\r\n\r\nWords\r\n--x-->\r\nUnseen", "multipart/mixed; boundary=x"), "Words"),
        (letter(b"a,b", "text/csv"), "a,b"),
        (letter(b"T25lIA==\r\ndHdv\r\n-- \r\nThe list", more=BASE64), "One two\n-- \nThe list"),
        (letter(b"V29yZHM", more=b"Content-Transfer-Encoding: Base64;\r\n"), "Words"),
        (
            letter(b"Wo= \r\nrds", more=b'Content-Transfer-Encoding: "quoted printable"\r\n'),
            "Words",
        ),
        (
            letter(b64encode(b"Subject: In\r\n\r\nWords"), "message/rfc822", more=BASE64),
            "[Forwarded.]\nIn\n\nWords",
        ),
        (
            multipart("report", (b"message/delivery-status", b"Action: failed\r\nStatus: 5.1.1")),
            "Action: failed\nStatus: 5.1.1",
        ),
    ],
)
def test_what_a_client_shows_is_stored(sent, seen):
    assert text(sent) == seen


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("<p hidden>preview<p>Shown", "Shown"),
        ("<table><tr><td style='display:none'>x<td>Shown</table>", "Shown"),
        ("<html><body>Text</body></html><p>The list's footer", "Text\n\nThe list's footer"),
        ("<ol start=3><li>Pay<li>Sign</ol>", "3. Pay\n4. Sign"),
        ("<s>$90</s> $9<sup>99</sup> on the 1<sup>st</sup>", "~~$90~~ $9^99 on the 1st"),
        ("<pre>if a:\n    b</pre>", "if a:\n    b"),
        ("Sale&nbsp;&zwnj;&nbsp;&zwnj;&#847; in&shy;voice", "Sale invoice"),
        ("<center>One</center><center>Two</center>", "One\nTwo"),
        ("<font>" * 5000 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:20],
)
def test_html_as_mailers_write_it(page, seen):
    assert text(letter(page.encode(), "text/html")) == seen


@pytest.mark.parametrize(
    ("sheet", "seen"),
    [
        (".a { display: none !important }", "two three"),
        ("SPAN.a, #b { color: red; DISPLAY : none }", "two three"),
        ("<!-- /* preview */ *[class=a] { visibility: hidden } -->", "two three"),
        (".box .a { opacity: 0 } .other .c { display: none }", "two three"),
        ("span { display: none } .c { display: inline }", "two three"),
        (".c { display: none !important } #b { display: none !important }", "one"),
        (".a { display: none } @media (max-width: 600px) { .a { display: block } }", "two three"),
        (".a { display: none } @media only screen { .a { display: inline } }", "one two three"),
        (".a { opacity: 0; animation: fade-in 1s forwards }", "one two three"),
        ("@media print { .a { display: none } }", "one two three"),
        (".a { display: none } :checked ~ div > .a { display: block }", "one two three"),
        ("span:empty, .a::after, i:not(.x, .a, .y) { display: none }", "one two three"),
        (".a { color: red; .inner { display: none } } { display: none }", "one two three"),
        ("[" * 3000 + "]" * 3000 + "{ display: none }", "one two three"),
    ],
    ids=lambda value: value[:20],
)
def test_what_a_style_sheet_hides_is_not_stored(sheet, seen):
    page = f"""<style>{sheet}</style><style media=print>div {{ display: none }}</style>
    <div class=box><span class=a>one</span> <span id=b style="display: inline">two</span>
    <span class="c d">three</span></div>"""
    assert text(letter(page.encode(), "text/html")) == seen


def winmail(*records):
    """As [MS-OXTNEF] lays it out: the level, id and data of each record."""
    packed = (
        struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) % 65536)
        for level, name, data in ((1, 0x69007, struct.pack("<II", 936, 0)), *records)
    )
    return b"application/ms-tnef\r\n" + BASE64.strip(), encodebytes(
        struct.pack("<IH", 0x223E9F78, 1) + b"".join(packed)
    )


def binary_property(name, value):
    head = struct.pack("<IHHII", 1, 0x102, name, 1, len(value))
    return 1, 0x69003, head + value + bytes(-len(value) % 4)


ESCAPED = "".join(f"\\'{byte:02x}" for byte in ASK.encode("gbk"))
RTF = compress(rf"{{\rtf1\ansi\ansicpg936 {ESCAPED}\u-10179?\u-8704?}}".encode())
PDF = [(2, 0x69002, bytes(14)), (2, 0x18010, b"visa.pdf\0"), (2, 0x6800F, b"%PDF-1.7")]


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        ((1, 0x2800C, ASK.encode("gbk") + b"\0"), ASK),
        (binary_property(0x1013, f"<p hidden>x<p>{ASK}".encode("gbk")), ASK),
        (binary_property(0x1009, RTF), f"{ASK}😀"),
    ],
    ids=["plain", "html", "rtf"],
)
def test_winmail_gives_up_its_words_once_and_its_files(body, seen):
    for plain in (b"", seen.encode()):
        sent = multipart("mixed", (b"text/plain; charset=utf-8", plain), winmail(body, *PDF))
        assert text(sent) == seen and "visa.pdf (application/pdf, 8 bytes)" in unknowns(sent)
        assert [(f.name, f.data) for f in mail.message_of(sent).files] == [
            ("visa.pdf", b"%PDF-1.7")
        ]


@pytest.mark.parametrize("records", [[(1, 0x69003, b"\xff" * 9), *PDF[1:]], PDF * 400])
def test_a_winmail_that_cannot_be_read_is_kept_as_a_file(records):
    sent = multipart("mixed", (b"text/plain", b"Words"), winmail(*records))
    assert text(sent) == "Words" and len(mail.message_of(sent).files) == 1
    assert "ms-tnef" in unknowns(sent)


def test_a_uuencoded_file_is_an_attachment():
    data = bytes(range(100))
    rows = b"".join(b2a_uu(data[at : at + 45], backtick=True) for at in range(0, 100, 45))
    sent = letter(b"The log.\n\nbegin 644 log.gz\n" + rows + b"`\nend\n")
    assert text(sent) == "The log." and mail.message_of(sent).files == (("log.gz", data),)
    for words in ("begin 2027 with\nTHE PLAN FOR IT\nend", "begin 100 days\nof it\nend"):
        assert text(letter(words.encode())) == words


def test_long_links_make_way_for_the_words():
    rows = (f'<p><a href="https://t.example/{"x" * 900}">Offer {n}</a>' for n in range(40))
    sent = letter("".join(rows).encode(), "text/html")
    assert text(sent).endswith("Offer 39") and "links" in unknowns(sent)


def test_a_mail_that_is_only_signed_is_read():
    inner = b"Content-Type: text/plain\r\n\r\nSigned words"
    content = {"content_type": "data", "content": inner}
    signed = {"version": "v1", "digest_algorithms": [], "encap_content_info": content}
    sealed = ContentInfo({"content_type": "signed_data", "content": signed | {"signer_infos": []}})
    sent = letter(b64encode(sealed.dump()), "application/pkcs7-mime", more=BASE64)
    assert (text(sent), unknowns(sent)) == ("Signed words", "")
    assert "encrypted" in unknowns(letter(b"sealed", "application/pkcs7-mime"))


def test_a_large_mail_is_not_held_again_and_again():
    picture = b"image/png\r\n" + BASE64.strip(), encodebytes(bytes(3_000_000))
    sent = multipart("mixed", (b"text/plain", b"Words"), picture)
    tracemalloc.start()
    try:
        assert text(sent) == "Words" and "3000000 bytes" in unknowns(sent)
        assert tracemalloc.get_traced_memory()[1] < len(sent)
    finally:
        tracemalloc.stop()
