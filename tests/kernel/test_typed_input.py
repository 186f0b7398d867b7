"""A placement means the same however it is typed. A commit takes only the contract's forms."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fold.kernel.errors import FoldError
from fold.kernel.memory import MemoryState
from fold.kernel.requests import commit_request, decide, place_request

LONDON = ZoneInfo("Europe/London")
WEDNESDAY = datetime(2026, 10, 14, 15, 10, tzinfo=LONDON)


def judged(request, now=WEDNESDAY):
    state, now = MemoryState(), datetime.fromisoformat(now.isoformat())
    state.advance(decide(state, request, now, lambda wall: wall.replace(tzinfo=LONDON)))
    return state


def placed(*declarations, now=WEDNESDAY):
    return judged(place_request("b", list(declarations), "agent", [], lambda t, n: t[:n]), now)


def due(typed, now=WEDNESDAY):
    moment = placed({"id": "a", "due_at": typed}, now=now).item("a").due_at
    return f"{moment.astimezone(LONDON):%Y-%m-%d %H:%M}"


TIMES = {
    "2027-01-15 23:59": (
        "2027-01-15| 2027/1/15 |2027.01.15|20270115|15/01/2027|1/15/2027|1/15/27|15.01.2027|"
        "15-01-2027|15-Jan-27|15 Jan 2027|Jan. 15, 2027|January 15th|by 15 jan|Fri 15 Jan 2027|"
        "Friday, January 15, 2027|2027年1月15日|２０２７－０１－１５|一月十五号|1月15日前|1/15|"
        "2027年1月15日（周五）|二〇二七年一月十五日|2027-Jan-15"
    ),
    "2027-01-15 03:05": (
        "2027-01-15T03:05|2027-01-15 3:05|1/15/2027 3:05|1/15/2027 3:05:00 AM|2027/01/15 03:05:00|"
        "Fri, 15 Jan 2027 11:05:00 +0800|Fri Jan 15 03:05:00 UTC 2027|2027-01-15 03.05|"
        "14 Jan 2027 10:05pm GMT-5|2027-01-15 8:35 +05:30|2027年1月15日凌晨3点5分|1799982300"
    ),
    "2027-07-01 09:00": "2027-07-01 9am|2027-07-01 8am UTC|July 1 at 9",
    "2027-03-03 23:59": "03/03/2027",
    "2026-10-14 23:59": "today|Wednesday|EOD|今天|end of day|今天内",
    "2026-10-14 18:00": "this afternoon|周三下午",
    "2026-10-14 09:00": "today 9am",
    "2026-10-15 23:59": "tomorrow|TOMORROW |明天|thu",
    "2026-10-15 09:00": "tomorrow 9am|9am|Tomorrow at 9 A.M.|9:00 am tomorrow|明天早上九点|明早",
    "2026-10-16 14:00": "周五下午|friday afternoon|星期五下午2点|fri 2pm|本周五下午两点前",
    "2026-10-12 23:59": "本周一|这个星期一|Oct 12|10月12日",
    "2027-09-01 23:59": "Sep 1",
    "2026-10-17 23:59": "大后天|本周六|这周末",
    "2026-10-23 23:59": "next friday|下周五",
    "2026-10-31 23:59": "end of month|月底|EOM|this month|end of October|last day of the month",
    "2026-10-16 23:59": "end of week|by the end of the week|EOW|this week|本周内|Friday this week.",
    "2026-10-26 23:59": "week after next|下下周一|a week from monday|no later than Oct 26",
    "2026-11-01 23:59": "下个月1号|下個月1號|1st of next month|first of the month",
    "2026-11-05 09:00": "next month on the 5th at 9am|下月5日上午9点|22天后早上九点",
    "2026-11-14 15:10": "1 month|in a month|in:1mo|一个月|1个月后|过一个月",
    "2026-12-31 23:59": "end of the year|end of quarter|end of 2026|年底|今年年底|季度末",
    "2027-03-31 23:59": "end of next quarter|明年3月底|March 31 next year",
    "2027-04-14 15:10": "half a year|半年内|six months",
    "2026-10-14 16:40": "90m|+90m|1.5h|in:1.5H|IN: 1h 30m|5400s|in 90 minutes|一个半小时|1h30",
    "2026-10-21 15:10": "1w|7d|P7D|in a week|一周后|7 days from now",
    "2027-01-12 14:10": "90d",
}


@pytest.mark.parametrize("meant", TIMES)
def test_times(meant):
    forms = TIMES[meant].split("|")
    assert {typed: due(typed) for typed in forms} == dict.fromkeys(forms, meant)


@pytest.mark.parametrize(
    ("today", "typed", "meant"),
    [
        ("2027-01-31", "1 month", "2027-02-28 15:10"),
        ("2028-02-29", "1 year", "2029-02-28 15:10"),
        ("2026-12-20", "end of next month", "2027-01-31 23:59"),
        ("2026-10-17", "end of week", "2026-10-18 23:59"),
        ("2026-10-17", "a week from friday", "2026-10-30 23:59"),
    ],
)
def test_the_edges_of_weeks_months_and_years(today, typed, meant):
    assert due(typed, datetime.fromisoformat(f"{today}T15:10").replace(tzinfo=LONDON)) == meant


def test_a_script_that_runs_in_the_small_hours_means_the_calendars_days():
    night = datetime(2026, 10, 14, 2, tzinfo=LONDON)
    assert (due("today", night), due("tomorrow", night)) == ("2026-10-14 23:59", "2026-10-15 23:59")


@pytest.mark.parametrize(
    ("typed", "cause", "said"),
    [
        ("01/02/2027", "ambiguous_date", "2027-01-02 or 2027-02-01"),
        ("1.2.27 9am", "ambiguous_date", "2027-01-02 or 2027-02-01"),
        ("11/12", "ambiguous_date", "2026-11-12 or 2026-12-11"),
        ("27-01-15", "ambiguous_date", "2015-01-27 or 2027-01-15"),
        ("tomorrow 9am CST", "ambiguous_zone", "offset"),
        ("2027-02-30", "no_such_date", "calendar"),
        ("Monday 15 Jan 2027", "wrong_weekday", "is a Friday"),
        *(
            (text, "unreadable_time", "tomorrow 9am")
            for text in ("soon", "5", "1.5", "25:00", "0s")
        ),
        *(
            (text, "unreadable_time", "1w")
            for text in ("3天前", "半天前", "3个月前", "两个礼拜之前", "2 days ago", "1.5 months")
        ),
        *(
            (text, "ambiguous_period", "2026-11-01 to 2026-11-30")
            for text in ("next month", "mid-November", "Nov 2026", "2026-11", "下月初", "11月")
        ),
        ("early next week", "ambiguous_period", "2026-10-19 to 2026-10-25"),
        ("下个月31号", "no_such_date", "calendar"),
        *((text, "working_time", "holidays") for text in ("3 business days", "COB", "下班前")),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(typed, cause, said):
    with pytest.raises(FoldError) as refusal:
        due(typed)
    assert refusal.value.details["cause"] == cause and said in refusal.value.message


PERIODS = ("下", "个", "底", "号", "next ", "end ", "month", "th ", " from ")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [*"0139:/-.+ 年月日点周五", "99", "2027", "jan", "pm", "w", "utc", *PERIODS]
        )
    )
)
def test_any_text_is_a_time_or_a_refusal(pieces):
    try:
        placed({"id": "a", "expires": "".join(pieces)})
    except FoldError as error:
        assert error.details["target"] == "declarations[0].expires"  # noqa: PT017


def test_case_and_spaces_make_no_difference():
    clean = {"id": "nightly-backup-sh", "title": "Go?", "weight": "critical", "kind": "needs-you"}
    clean |= {
        "choices": ["Yes", "No"],
        "evict_policy": "hold",
        "expires": "on:Done",
        "multiple": True,
    }
    typed = {" ID": "./Nightly_backup.sh ", "Title": " Go? ", "WEIGHT": "Critical "}
    typed |= {
        "kind": "Needs you",
        "Choices": [" Yes", "No "],
        "evict-policy": "HOLD",
        "multiple": "Yes",
    }
    one = placed(clean, {"id": "step-1", "under": "nightly-backup-sh"})
    other = placed(
        typed | {"Expires": "ON: Done"},
        {"id": "Step 1", "relation": "Detail of: Nightly Backup.sh"},
    )
    for name in ("nightly-backup-sh", "step-1"):
        assert one.item(name) and one.item(name) == other.item(name)


def test_chinese_ids_stay_apart_and_are_the_default_titles():
    state = placed({"id": "备份 a"}, {"id": "恢复 a"})
    assert sorted(state.item(name).title for name in state.head.roots) == ["备份-a", "恢复-a"]


@pytest.mark.parametrize(
    "declaration",
    [{"id": "c++"}, {"id": "3.2"}, {"id": "__"}, {"id": "a", "title": "x", "Title": "y"}],
)
def test_what_would_lose_its_meaning_is_refused(declaration):
    with pytest.raises(FoldError, match=r"declarations\[0\]"):
        placed(declaration)


@pytest.mark.parametrize(
    "loose",
    [
        {"id": "Backup"},
        {"weight": "High"},
        {"Summary": "x"},
        {"due_at": "2027-01-15"},
        {"due_at": "tomorrow"},
        {"expires": "in:1w"},
        {"expires": "in:1.5h"},
    ],
)
def test_a_commit_stays_strict(loose):
    declaration = {"id": "a", "title": "A", "weight": "high", "kind": "fyi"}
    assert judged(commit_request({"batch_id": "b", "declarations": [declaration]}, "x")).item("a")
    with pytest.raises(FoldError):
        judged(commit_request({"batch_id": "b", "declarations": [declaration | loose]}, "x"))
    assert placed(declaration | loose).head.roots
