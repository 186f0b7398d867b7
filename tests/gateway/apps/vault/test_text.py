"""Markdown as the words that Obsidian shows for it."""

import time
import timeit

import pytest

from fold.gateway.apps.vault.text import inert, unlinked, unmarked


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("*files* _over_ ***apps***, ~~*not* ever,~~ ==this==", "files over apps,  this"),
        ("好开心~~和妈妈吃了饭~~哈哈", "好开心~~和妈妈吃了饭~~哈哈"),
        ("[[Raft#Election]], [[#Log]], [[Raft#^ab12]]", "Raft › Election, Log, Raft"),
        ("[[People/Ann|*Ann*]] [[a_b_ c]](2027)", "*Ann* a_b_ c(2027)"),
        ('见[维基](https://example.org/Raft_(algorithm) "Raft")。', "见维基。"),
        ("**结论：**先演练，==**再**上线==", "结论：先演练，再上线"),
        ("![a *map*](a.png) ![[b.png]] <https://example.org>", "a map https://example.org"),
        ("Lunch %%with\nAnn%% <!-- and Bo --> at one ^ab12", "Lunch at one"),
        (r"`**a** [[b]] ==c==` \*d\* &amp;", "**a** [[b]] ==c== *d* &"),
    ],
)
def test_marks_are_not_shown(written, shown):
    assert unmarked(written) == shown


@pytest.mark.parametrize(
    "text", [" 2*3*4, 5 * 6 and snake_case_name ", "a == b == c", "List<T> & [x]\n# 2^10 ~5"]
)
def test_what_only_looks_like_a_mark_stays(text):
    assert unmarked(text) == text


def test_unlinked_changes_links_alone():
    assert unlinked("- **See** [[Raft#Log]], [[a|b]]\n") == "- **See** Raft › Log, b\n"


@pytest.mark.parametrize("change", [unlinked, unmarked, inert])
@pytest.mark.parametrize("piece", ["[[", "a", "|", "![[", "[a](", "<!--", "==a ", "` ", " ", "`a`"])
def test_time_grows_in_step_with_the_text(change, piece):
    def seconds(count):
        text = "[[" + piece * count  # timeit holds off the collector, whose pauses are long
        return min(timeit.repeat(lambda: change(text), timer=time.process_time, repeat=2, number=1))

    assert seconds(8000) < 30 * seconds(800) + 0.1
