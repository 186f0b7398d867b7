"""Text as people and models write it: passages' addresses, distilled blocks, wikilinks, exports."""

import json

import pytest

from fold.gateway.apps.canvas.addresses import compose
from fold.gateway.apps.canvas.distill import add_blocks
from fold.gateway.apps.canvas.document import Canvas, Failure
from fold.gateway.apps.canvas.export import exported
from fold.gateway.apps.canvas.folder import Folder
from fold.gateway.apps.canvas.markup import Markup, plain
from fold.gateway.apps.canvas.words import Words

MINUTES = "The **motion** failed. Nobody spoke.\n\nThe motion\nfailed. Kim objected. They left.\n"


@pytest.mark.parametrize(
    ("opening", "rest"),
    [
        ("Dr. Lee withdrew the paper.", " It had two errors."),
        ("We wrote to Prof. Lee and J. R. Smith in the U.S. Senate.", " Neither replied."),
        ("Use a cheaper one, e.g. Redis, at approx. half the price.", " Or none."),
        ("1. Freeze the branch.", "\n2. Tag it."),
        ("Yes. That is what the review found.", " Twice."),
        ("Risks\n\nThe budget is short.", " So is time."),
        ("好。我们周五发布。", "预算不变。"),
        ("The motion failed. Kim objected.", " They left."),
        (" ".join(["unbroken"] * 22), " unbroken" * 9),
    ],
)
def test_a_passages_address_identifies_it(tmp_path, opening, rest):
    (tmp_path / "p.md").write_text(MINUTES)
    canvas = Canvas(cards=[])
    passage = canvas.add("passage", path="p.md", text=opening + rest)
    sent = compose(canvas, canvas.add("question", [passage.id]), tmp_path / "c.json", Words("en"))
    assert json.loads(sent.partition("which begins ")[2]) == opening


@pytest.mark.parametrize(
    "answer",
    [
        "### Cost\nToo high.\nSources: 1, 2\n\n### Date\nIt holds.\nSources: 2",
        "# Map\n\nTwo ideas.\n\n### Cost\nToo high.\n\nSources:\n- 1\n- 2\n\n---\n\n"
        "### Date\nIt holds.\n\n**Sources:**\n\n* Card 2: the plan for 2027, page 1",
        "## Cost\nToo high.\n### Sources\n1. Card 1\n2. Card 2\n## Date\nIt holds.\n### Sources\n2",
        "**Cost**\nToo high. Sources: 1 (page 9) and 2\n\n**Date**\nIt holds. (Source: card 2)",
        "Here:\n```markdown\n# Cost\nToo high.\nSources: 1,2\n# Date\nIt holds.\nSources: 2\n```",
        "#### Cost\nToo high.\n\n**来源**：\n- 卡片 1（预算 480）\n- 卡片 2\n"
        "#### Date\nIt holds.（出处：2）",
    ],
)
def test_blocks_are_read_as_a_model_writes_them(answer):
    canvas = Canvas(cards=[])
    one, two = canvas.add("note").id, canvas.add("note").id
    question = canvas.add("question", [one, two], answer=answer)
    blocks = add_blocks(canvas, question, Words("en"))
    assert [(block.title, plain(block.text), block.cites) for block in blocks] == [
        ("Cost", "Cost Too high.", [one, two]),
        ("Date", "Date It holds.", [two]),
    ]
    assert question.warnings == []


@pytest.mark.parametrize(
    ("sources", "cited"),
    [
        ("Sources: Cards 1–3", "1 2 3"),
        ("来源：卡片1至3", "1 2 3"),
        ("来源：卡片 2 到卡片 4、1", "2 3 4 1"),
        ("Sources: card 1 through card 3.", "1 2 3"),
        ("Sources: [1]-[3] (pages 1-4)", "1 2 3"),
        ("Sources: 2 - 4, 2.1～2.3", "2 3 4 2.1 2.2 2.3"),
        ("Sources: 2.2 to 4", "2.2 2.3 3 4"),
        ("Sources:\n- Cards 1-3: the plan\n- Card 4", "1 2 3 4"),
        ("Sources:\n- Card 1 - 4 risks\n- Card 2 to 4 people", "1 2"),
    ],
)
def test_a_range_cites_every_card_in_it(sources, cited):
    canvas = Canvas(cards=[])
    cards = [canvas.add("note") for _ in range(4)]
    cards += [canvas.add("question", [cards[1].id]) for _ in range(3)]
    numbers = {card.id: card.number for card in cards}
    question = canvas.add("question", list(numbers), answer=f"## Cost\nToo high.\n\n{sources}")
    (block,) = add_blocks(canvas, question, Words("en"))
    assert [numbers[card] for card in block.cites] == cited.split()
    assert (block.text, question.warnings) == ("## Cost\nToo high.", [])


def test_a_range_past_the_last_card_is_warned_of():
    canvas = Canvas(cards=[])
    cards = [canvas.add("note").id for _ in range(3)]
    question = canvas.add("question", cards, answer="## Cost\nHigh.\n\nSources: 1-99999999999")
    assert add_blocks(canvas, question, Words("en"))[0].cites == cards
    assert "99999999999" in question.warnings[0]


def test_a_blocks_own_subheadings_and_talk_of_sources_stay_in_it():
    canvas = Canvas(cards=[])
    body = "## Power\nSources: wind and sun.\n### Why\nCheap.\n### When\n- 2027"
    question = canvas.add("question", [canvas.add("note").id], answer=f"{body}\n\nSources: 1")
    assert [(b.text, len(b.cites)) for b in add_blocks(canvas, question, Words("en"))] == [
        (body, 1)
    ]


def test_wikilinks_lead_to_notes_anywhere_in_the_folder(tmp_path):
    (root := tmp_path / "vault/people/team").mkdir(parents=True)
    (root / "Dr. Lee.md").touch(), (root / "计划.md").touch(), (tmp_path / "secret.md").touch()
    html = Markup(Folder(tmp_path / "vault"), "c").html
    lee = '<a href="#" data-path="people/team/Dr. Lee.md">'
    assert html("[[dr. lee]] [[team/Dr. Lee#Work|<b>]] ![[计划#预算]]") == (
        f"<p>{lee}dr. lee</a> {lee}&lt;b&gt;</a> "
        '<a href="#" data-path="people/team/计划.md">计划 › 预算</a></p>\n'
    )
    assert f"<td>{lee}her</a></td>" in html("|a|\n|-|\n|[[Dr. Lee\\|her]]|")
    assert html("[[../secret]] `[[code]]` [[1&2].1&2].1") == (
        '<p><a title="../secret">../secret</a> <code>[[code]]</code> [[1&amp;2].1&amp;2].1</p>\n'
    )
    assert plain("See [[Dr. Lee|her note]].") == "See her note."


def test_an_export_marks_what_is_unfinished_and_leaves_out_the_instruction(tmp_path):
    canvas, words = Canvas(cards=[]), Words("en")
    closed = Failure(code="interrupted", message="The canvas was closed.")
    for how in (
        {"status": "cancelled"},
        {"status": "running"},
        {"status": "failed", "error": closed},
        {"status": "done", "warnings": ["The answer was cut short (max_tokens)."]},
        {"status": "done", "shown": "Mine"},
    ):
        canvas.add("question", text="Why?", answer="Half", **how)
    for status in ("done", "queued"):
        canvas.add("question", text=words("address.distill"), purpose="distill", status=status)
    nodes = json.loads(exported(canvas, tmp_path, words))["nodes"]
    assert [plain(node["text"]) for node in nodes] == [
        "1 Why? Unfinished: the answer was stopped. Half",
        "2 Why? Unfinished: the answer was still coming. Half",
        "3 Why? Unfinished: The canvas was closed. Half",
        "4 Why? The answer was cut short (max_tokens). Half",
        "5 Why? Edited: these are not the agent's own words. Mine",
        "6 Distilling into map blocks",
        "7 Distilling into map blocks Not answered yet.",
    ]
