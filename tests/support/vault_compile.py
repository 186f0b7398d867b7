"""A small inbox, and a stand-in model's answers about it."""

from datetime import timedelta

from fold.gateway.apps.vault.inbox.capture import capture_text
from tests.support.vault import NOW

BREAD = {
    "Feeding a starter": "A sourdough starter needs equal weights of flour and water each day. "
    "It is ready to raise dough when it doubles within six hours.",
    "Bulk fermentation": "Sourdough ferments until the dough has grown by half. A warm kitchen "
    "and a lively starter shorten that; wholemeal flour takes more water.",
    "Why the loaf is dense": "A dense sourdough loaf usually means a weak starter. Feed it flour "
    "and water twice before mixing the dough, and let it ferment longer.",
}
OTHERS = {
    "隔离级别": "数据库事务的隔离级别有四种。可重复读能避免脏读，串行化还能避免幻读。",
    "幻读": "幻读发生在一个事务两次查询之间。提高数据库的隔离级别，或者加间隙锁，可以避免幻读。",
    "Tyre pressure": "Check a bicycle's tyres weekly. Wider ones need less pressure.",
}


def fill(vault, notes, origin="bookmark", start=NOW - timedelta(days=1)):
    return [
        capture_text(vault, text, start + timedelta(minutes=n), title, origin).note
        for n, (title, text) in enumerate(notes.items())
    ]


def quote(text, impression=0, *signals):
    names = ("value_judgment", "concrete", "emotional", "small_talk", "strong_principle")
    about = {"text": text, "context": "A review", "emotion": "calm", "impression": impression}
    return about | {name: name in signals for name in names}


def answer(task, material):
    if task.startswith("Draft"):
        points = [{"text": n["text"][:40], "source": n["number"]} for n in material["notes"]]
        return {"overview": f"All about {material['theme']}.", "points": points}
    text = material["text"]
    if task.startswith("Summarise"):
        return {"summary": text[:60], "topics": ["Sourdough"] if "ourdough" in text else []}
    if task.startswith("Pick"):
        return {"quotes": [quote(text.partition("\n")[0], 10, "value_judgment", "concrete")]}
    grade = "skip" if "Buy now" in text else "skim"
    return {"reason": "It has one idea.", "salvage": [text[:30]], "verdict": grade, "score": 55}
