import pytest

from fold.gateway.store.journal import Journal
from fold.kernel.diff import diff_view
from tests.support.batches import merge, new, patch, withdraw

pytestmark = pytest.mark.both_stores


@pytest.fixture
def since(person):
    def changes(seq, *keys):
        found = diff_view(*Journal(person.home).compare(seq), person.now)["changes"]
        return [tuple(change[key] for key in keys or ("item", "type")) for change in found]

    return changes


def test_it_names_both_positions_and_the_time(person):
    person.commit(new("a"))
    person.annotate("a", "hm")
    assert diff_view(*Journal(person.home).compare(1), person.now) == {
        "base_event_seq": 1,
        "source_event_seq": 2,
        "now": person.now.isoformat(),
        "changes": [
            {
                "item": "a",
                "type": "annotations_changed",
                "fields": ["annotations"],
                "before": {"annotations": {}},
                "after": {"annotations": {"ann-1": "saved"}},
            }
        ],
    }


def test_from_zero_everything_is_added_in_number_order_with_no_before(person, since):
    names = [f"item-{n}" for n in range(11)]
    person.commit(*(new(name, "trace") for name in names))
    assert since(0, "item", "type", "before") == [(name, "added", None) for name in names]
    after = {"title": "item-0", "weight": "trace", "kind": "fyi", "status": "active", "share": 1}
    assert since(0, "after")[0] == (after,)


def test_an_update_holds_only_the_fields_that_differ(person, since):
    person.commit(new("a", "high", summary="same"), new("b"))
    person.commit(patch("a", "critical"))
    before, after = {"weight": "high", "share": 12}, {"weight": "critical", "share": 24}
    assert since(1, "type", "fields", "before", "after") == [
        ("updated", ["weight", "share"], before, after)
    ]


def test_withdrawing_and_restoring(person, since):
    person.commit(new("a", summary="s", children=[new("kid")]))
    person.commit(withdraw("a"))
    assert since(1) == [("a", "withdrawn"), ("kid", "withdrawn")]
    person.commit(patch("a", "high"))
    assert since(2) == [("a", "restored"), ("a", "updated")]
    assert since(1, "item", "fields") == [
        ("a", ["weight", "children", "share"]),
        ("kid", ["status"]),
    ]


def test_a_merge_names_the_successor_which_takes_the_annotations(person, since):
    person.commit(new("a"), new("b"))
    person.annotate("a", "hm")
    person.commit(merge("c", "a", "b"))
    assert since(1) == [
        ("a", "merged"),
        ("b", "merged"),
        ("c", "added"),
        ("c", "annotations_changed"),
    ]
    assert since(1, "after")[0] == ({"status": "merged", "merged_into": "c"},)


def test_an_acknowledgement_is_a_change_even_on_a_withdrawn_item(person, since):
    person.commit(new("a"), new("b"))
    person.commit(withdraw("a"))
    note = person.annotate("a", "why?")
    person.commit(patch("b"), acknowledges=[note])
    assert since(3, "item", "after") == [("a", {"annotations": {note: "acknowledged"}})]


def test_only_the_two_ends_count(person, since):
    person.commit(new("a", summary="one"))
    person.commit(patch("a", summary="two"), new("passing"))
    person.commit(patch("a", summary="one", reason="undone"), withdraw("passing"))
    assert since(1) == []


def test_checks_time_rank_and_reasons_make_no_change(person, since):
    person.commit(new("a", due_at="2026-10-09T12:00:00+08:00"), new("b"))
    person.commit(patch("a", reason="looked again"))
    person.commit()
    person.wait(days=3)
    assert since(1) == []
    person.commit(patch("b", "high"))  # which also moves `a` down a rank
    assert since(1) == [("b", "updated")]
