"""A thin year, for what must not pile up. The benchmark runs a full one, and times it."""

from benchmarks.year import Year


def test_neither_the_channels_memory_nor_the_ledger_grows_with_the_months(tmp_path):
    year = Year(tmp_path / "home")
    months = year.live(400)
    assert max(month.remembered for month in months) < 3000
    assert months[-1].ledger < months[3].ledger * 1.5
    assert year.sent["confirmation"] == year.sent["acknowledgement"] == year.replies == 16
    assert year.store.feedback() == {"annotations": []}
    assert year.sent["brief"] > 100 and year.sent["alert"] > 20
