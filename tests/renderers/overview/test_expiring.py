from tests.support.batches import new


def test_what_is_about_to_expire_is_marked_and_a_squeeze_is_no_change(overview, person):
    person.commit(new("soon", "critical", expires="in:3h"), new("late", "high", expires="in:3d"))
    person.commit(new("big", "critical", share=34, reason="r"), overflow="fit")
    got = overview(since=1, view={"fields": ["squeezed_from", "until_expires", "evict_policy"]})
    assert got.shares() == {"soon": 24, "big": 34, "late": 6, None: 0}
    assert "expires in 2 h" in got.tile("soon") and got.text.count("expires in") == 1
    assert "squeezed from 12" in got.text
    assert [change["item"] for change in got.json("diff")["changes"]] == ["big"]
