import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fold.renderers.voice.speech import sentences, squeezed

NOW = datetime.fromisoformat("2026-10-12T08:30:00+08:00")

ENGLISH = {
    "2 / 3 merged": "two of three merged",
    "PR #412 🎉": "P R number four hundred twelve",
    "Due 2026-10-15": "Due October fifteenth",
    "2027-01-02T01:30:00Z": "January second, twenty twenty-seven at nine thirty A M",
    "2026-10-15 10:00-11:00": "October fifteenth ten o'clock to eleven o'clock",
    "2026-10-15 03:30 pm": "October fifteenth three thirty P M",
    "by 10/15": "by October fifteenth",
    "on 3/5 hosts": "on three of five hosts",
    "25/12/2026": "December twenty-fifth",
    "Oct 15-17, or 20 Nov": "October fifteenth to seventeenth, or November twentieth",
    "Fri 07:05 or 16:15 or 3:30": "Friday seven oh five A M or four fifteen P M or three thirty",
    "12:00 to 00:00": "noon to midnight",
    "9-11am": "nine to eleven A M",
    "3:05 p.m. works": "three oh five P M works",
    "in 2027, not the 1990s": "in twenty twenty-seven, not the nineteen nineties",
    "1h30m, 1d, 45s": "one hour thirty minutes, one day, forty-five seconds",
    "<200ms": "under two hundred milliseconds",
    "$1,234.50": "one thousand two hundred thirty-four dollars and fifty cents",
    "€1, £2.50, ¥30": "one euro, two pounds and fifty pence, thirty yuan",
    "$4.2M or 12k": "four point two million dollars or twelve thousand",
    "$5-10k in 2026-Q4": "five to ten thousand dollars in twenty twenty-six Q four",
    "$5/mo": "five dollars per month",
    "-$5, -0.3%": "minus five dollars, minus zero point three percent",
    "-3°C": "minus three degrees Celsius",
    "v1.2.10": "version one point two point ten",
    "API p95": "A P I P ninety-five",
    "URGENT: 3 PRs are NOT OK": "urgent: three P Rs are not okay",
    "U.S. visa": "U S visa",
    "flight CA1234, 21st": "flight C A one two three four, twenty-first",
    "415-555-0100": "four one five, five five five, zero one zero zero",
    "**Read** `this` [page](https://a.example/b) ~~not that~~": "Read this page",
    "See https://a.example/b?c=1&d=2": "See the link",
    "Commit a1b2c3d broke /usr/lib/foo_bar.py": "Commit broke foo bar dot py",
    "- one\n- two\x1b[0m": "one; two",
    "Meet 张伟 at 15:00 today": "Meet 张伟 at three P M today",
}
CHINESE = {
    "已合并 2 / 3 ✅": "已合并三个中的两个",
    "已读 2/42 篇": "已读四十二篇中的两篇",
    "第 2/5 步": "第二步，共五步",
    "PR #412 在等 CI": "P R 四百一十二号在等 C I",
    "2026-10-15 前交": "十月十五日前交",
    "2027-01-02 14:30 开会": "二零二七年一月二日下午两点半开会",
    "10/15 前交": "十月十五日前交",
    "2026 年 02 月 2 日 2 点 05 分": "二零二六年二月二日两点零五分",
    "改 07:00 还是 16：15": "改七点还是十六点十五分",
    "周一~周五 10:00-11:30": "周一到周五十点到十一点半",
    "用时 1h30m，2d，800ms": "用时一小时三十分钟，两天，八百毫秒",
    "第 2 次，2-3 天，12 个": "第二次，两到三天，十二个",
    "应还 8,420 元，差 2,100 元": "应还八千四百二十元，差两千一百元",
    "¥22.50，$20，2 万元，4.2M": "二十二点五元，二十美元，两万元，四百二十万",
    "PR 2 个，预算 $5-10k": "P R 两个，预算五千到一万美元",
    "30 元/月": "三十元每月",
    "持仓 -0.3%，涨 3-5%": "持仓负百分之零点三，涨百分之三到五",
    "最低 -3℃，５８㎡": "最低零下三度，五十八平方米",
    "尾号 8842，电话 13800138000": "尾号八八四二，电话一三八零零一三八零零零",
    "剩 3，420 元已付": "剩三，四百二十元已付",
    "详见 https://a.example/b": "详见链接",
    "【重要】**周报**（草稿）": "重要，周报，草稿",
    "v2.8": "二点八版本",
}


@pytest.mark.parametrize(("text", "said"), ENGLISH.items())
def test_english_is_written_out(text, said):
    assert sentences(text, "en", NOW, {}) == [said + "."]


@pytest.mark.parametrize(("text", "said"), CHINESE.items())
def test_chinese_is_written_out(text, said):
    assert sentences(text, "zh", NOW, {}) == [said + "。"]


def test_a_text_keeps_its_own_language_whoever_listens():
    assert sentences("3 tests failed", "zh", NOW, {}) == ["three tests failed."]
    assert sentences("3 个失败", "en", NOW, {}) == ["三个失败。"]


def test_only_a_true_stop_ends_a_sentence():
    text = "Dr. Li paid 4.2M, e.g. for users.sid... Really?! Yes"
    assert [part[-4:] for part in sentences(text, "en", NOW, {})] == ["lly?", "Yes."]


def test_a_stop_after_a_time_may_end_the_sentence():
    assert sentences("At 5 p.m. Bring it.", "en", NOW, {}) == ["At five P M.", "Bring it."]


def test_the_persons_pronunciations_apply_to_whole_terms():
    say = {"pg": "Postgres", "行长": "航长"}
    assert sentences("Use pg, not pgx", "en", NOW, say) == ["Use Postgres, not pgx."]
    assert sentences("见行长", "zh", NOW, say) == ["见航长。"]


def test_squeezing_keeps_a_question_as_long_as_it_can():
    parts = ["Is it you?", "It was abroad.", "Call us."]
    assert squeezed(parts, 1, keep_questions=True) == ["Is it you?", "It was abroad; Call us."]
    assert squeezed(parts, 1) == ["Is it you; It was abroad; Call us."]


PIECES = [
    *"0123456789 .,:/-+~#$%¥°²½_*[]()<>'TZvmhkx\n٣①，。",
    "2026-10-",
    "24:",
    "Oct ",
    "by ",
    "点",
]


@settings(max_examples=400)
@given(
    st.text(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.sampled_from(["en", "zh"]),
)
def test_no_digit_or_mark_is_left_in_any_text(text, lang):
    for sentence in sentences(text, lang, NOW, {}):
        assert re.fullmatch(r"(?:[^\W\d_]|[ ,;:'，；：、-])+[.!?。！？]", sentence), sentence
        assert re.search(r"\w", sentence)
