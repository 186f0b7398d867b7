"""A fictional October for the reports to draw. Week 44 runs from 26 October to 1 November."""

from datetime import date, timedelta

from fold.gateway.apps.vault.schemas import GRID
from tests.support.vault import add, fresh_vault

# By the field that may show each. No field shows those under `None`.
TEXTS = {
    "moments": [("Fog lifting off the harbour at dawn", "清晨看雾从港口散开")],
    "insights": [("Short lists get finished", "清单短一点才做得完")],
    "patterns": [
        ("Promising before estimating", "没估算就答应日期"),
        ("Gave the ferry office a date on the phone", "电话里就答应了渡口的交付日期"),
    ],
    "forgetting": [("Tide tables", "潮汐表的读法")],
    "stages": [
        ("The lighthouse year", "灯塔改造期"),
        ("Relight the north lamp by winter", "入冬前点亮北灯"),
        ("Lens cleaned", "透镜清洗完成"),
        ("First night's trial", "首次夜间试灯"),
    ],
    "quotes": [("A lamp is kept by dull habits", "灯是靠枯燥的习惯守住的")],
    "private": [
        ("My reading: stop chasing novelty", "我的解读：别追新鲜"),
        ("Slow is smooth", "慢就是稳"),
    ],
    None: [("Knee ached", "膝盖疼"), ("A draft guess", "模型的猜测"), ("Vetoed words", "否决的话")],
}


def october(root, lang="en", mark="", **sections):
    """`mark` is added to every text."""
    vault = fresh_vault(root, lang, **sections)
    say = {name: [pair[lang == "zh"] + mark for pair in pairs] for name, pairs in TEXTS.items()}
    for n in range(33):
        day = date(2026, 9, 30) + timedelta(days=n)
        if n % 11 == 6:
            continue
        scores = ((2 + k % 3 + (n + k) % 2 - (n // 7 + k) % 2) for k in range(9))
        grid = {a: {"score": s, "note": say[None][0]} for a, s in zip(GRID, scores, strict=True)}
        more = {"mood": 2 + n * 3 % 4, "energy": 1 + n * 2 % 5 // 2 + n % 2}
        if n % 4 == 2:
            guess = [{"text": say[None][1]}]
            more |= {"beautiful_moments": say["moments"], "insights": guess}
            more |= {"lessons_learned": say["insights"] if n > 20 else []}
        add(vault, "daily", f"daily_{day:%Y%m%d}", date=day, grid=grid, **more)
    for n, (day, severity) in enumerate({"09-02": 2, "10-09": 3, "10-27": 4, "10-30": 4}.items()):
        cause = {"category": "avoidable", "status": "confirmed" if n < 3 else "proposed"}
        fields = {"situation": say["patterns"][1], "severity": severity, "root_cause": cause}
        blocked = ["2026-10-01", "2026-10-29"] if n == 0 else []
        add(vault, "error", f"err_{n}", occurred_at=f"2026-{day}", blocked=blocked, **fields)
    add(vault, "pattern", "pat", title=say["patterns"][0], errors=["err_0", "err_1", "err_2"])
    for n, level in enumerate([0, 1, 2, 2, 2, 3, 3, 4]):
        due = {"due": "2026-10-29" if n == 2 else "2027-01-01"}
        title = say["forgetting"][0] if n == 2 else say[None][0]
        add(vault, "kp", f"kp_{n}", title=title, mastery=f"L{level}", retention=due)
    for n, (day, point, rating, before) in enumerate(
        [(8, 1, 3, 0), (15, 5, 3, 2), (26, 2, 1, 1), (26, 3, 3, 1), (28, 2, 3, 1), (31, 4, 4, 1)]
    ):
        fields = {"kp": f"kp_{point}", "rating": rating, "mastery_before": f"L{before}"}
        add(vault, "review", f"rev_{n}", at=f"2026-10-{day:02}T08:00:00+08:00", **fields)
    title, goal, done, ahead = say["stages"]
    marks = [{"date": "2026-10-12", "event": done, "belief_then": say[None][1]}]
    marks.append({"date": "2026-11-20", "event": ahead})
    span = {"start": "2026-10-01", "end": "2026-12-19"}
    add(vault, "stage", "stg", title=title, goal=goal, timeline=marks, **span)
    made = {"created": "2026-10-28"}
    reading = {"my_reading": say["private"][0], "context": say[None][0]}
    add(vault, "quote", "q_0", text=say["quotes"][0], confirmed=True, **reading, **made)
    add(vault, "quote", "q_1", text=say["private"][1], **made)
    add(vault, "quote", "q_2", text=say[None][2], status="rejected", **made)
    add(vault, "spec", "core", say[None][0], layer="core")
    return vault
