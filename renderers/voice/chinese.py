"""Chinese words for numbers, dates and times, and the forms that only Chinese has."""

import re
from decimal import Decimal

from cn2an import an2cn

from fold.renderers.voice.notation import EDGE, END, HAN, HERE, Form

_PERIODS = ((5, "凌晨"), (9, "早上"), (12, "上午"), (13, "中午"), (18, "下午"), (25, "晚上"))
_SCALES = {"k": 3, "m": 6, "b": 9, "t": 12}
_TO = " ?(?:[-–~到至或]|还是) ?"  # between two times
_WIDE = str.maketrans(",.;:!?", "，。；：！？")

CODE, LINK, LONG_ID, PER = "一段代码", "链接", "一串编号", "每"
# The neighbours that show a number to be a quantity, a tally, a code or a time of day.
COUNTED = (
    # These only begin like a measure word.
    "(?!项目|条款|人[事员]|台账|行程|本[周月次]|家长|天[气津]|批准|组[会织]|处理|节[点日]|名单|"
    "页面|年级|元旦|单元|晚上|(?:周|星期)[一二三四五六日天会报])"
    "(?:小时|分钟|毫[秒升克米]|公[里斤分]|分(?!\\w)|厘米|平方?米|星期|[美欧日]元|英镑|港币|摄氏度|"
    "[个件篇项条次份张位名人天周年秒元块点台本页封笔家款种只道题步轮场节章倍岁度斤米克杯瓶箱单处行组批票"
    "晚套辆间趟门句段遍盒吨户字层朵棵颗多余万亿萬億千百])"
)
DONE = "(?:已?(?:合并|完成|通过)|已读|进度)"
CODED = (
    rf"(?:[码拨打话]|热线|(?<![\d ])号)[是为： ]*{HERE}\d{{3}}|"
    rf"(?<![万亿]){HERE}(?:\d{{3,}}(?<!00){END}|1[3-9]\d{{9}}|\d0后)"  # not round; a mobile; 90后
)
TIMED = (
    rf"(?:[日号午晚早晨天]|(?:周|星期).|截[止至]|[留改等迟]到|[将已定]于)[:：]?\s?"
    rf"(?:[\d:]+{_TO})?{HERE}|"
    rf"{HERE}(?:[\d:]+{_TO})?[\d:]+ ?的?"
    "(?:[之以]?前|开[始会]|出发|起飞|到达|签收|截止|航班|高铁|会议)"
)


def number(text: str) -> str:
    whole, _, fraction = text.replace(",", "").partition(".")
    said = digits(whole) if len(whole) > 15 else str(an2cn(int(whole)))
    said = re.sub("(?<=亿)(?=.千[^万]*$)", "零", said)
    said = re.sub("^二(?=[百千万亿])|(?<=[万亿零])二(?=千)", "两", said)
    return f"{said}点{digits(fraction)}" if fraction else said


def digits(text: str) -> str:
    return "".join("零一二三四五六七八九"[int(digit)] for digit in text)


def count(value: int) -> str:
    return "两" if value == 2 else number(str(value))


def measure(amount: str, unit: str, low: str = "") -> str:
    start = low and number(low) + "到"
    if unit.endswith("元") and "." in amount:
        amount = amount.rstrip("0").rstrip(".")
    if "{}" in unit:
        return unit.format(start + number(amount))
    return start + ("两" if amount == "2" and unit else number(amount)) + unit


def money(amount: str, unit: str, low: str, scale: str) -> str:
    if re.fullmatch("[A-Za-z]{1,2}", scale) and not low:  # Chinese counts in 万, not in millions
        scaled = Decimal(f"{amount.replace(',', '')}e{_SCALES[scale[0].lower()]}")
        return measure(f"{scaled:f}", unit)
    return measure(amount, scale.upper() + unit, low)


def progress(part: str, whole: str, counted: str) -> str:
    """A measure word that is written stays where it is, after the part."""
    said = f"{measure(whole, counted or '个')}中的{measure(part, '个')}"
    return said[:-1] if counted else said


def dated(year: str | None, month: int, day: int | None) -> str:
    said = f"{number(str(month))}月" + (f"{number(str(day))}日" if day else "")
    return f"{digits(year)}年{said}" if year else said


def clock(hour: int, minute: int) -> str:
    period = next(name for until, name in _PERIODS if hour < until)
    return period + _face(hour - 12 if hour > 12 else hour, minute)


def time(hour: str, minute: int, second: str, half: str) -> str:
    on = int(hour) % 12 + 12 * (half == "P") if half and int(hour) < 13 else int(hour)
    said = (clock if half else _face)(on, minute)
    return said.replace("半", "三十分") + measure(second, "秒") if second != "0" else said


def punctuated(text: str) -> str:
    """With full-width stops, and spaces only around Latin words."""
    text = re.sub(r"(?<![A-Za-z]) | (?![A-Za-z])", "", text).translate(_WIDE)
    return re.sub(rf"(?<=[{HAN}])(?=[A-Za-z])|(?<=[A-Za-z])(?=[{HAN}])", " ", text)


def _face(hour: int, minute: int) -> str:
    if minute in (0, 30):
        return f"{count(hour)}点{'半' if minute else ''}"
    return f"{count(hour)}点{'零' if minute < 10 else ''}{number(str(minute))}分"


FORMS: tuple[Form, ...] = (
    (
        r"([12]\d{3})(?:[-–~]([12]\d{3}))?(?= ?[财学]?[年届])",
        lambda m: "到".join(map(digits, filter(None, m.groups()))),
    ),
    (r"0([1-9])(?= ?[月日点时])|(?<=月)0([1-9])(?!\d)", lambda m: number(m[0])),
    (rf"第 ?([1-9]\d*){EDGE}(?![–~]\d)", lambda m: "第" + number(m[1])),
    (rf"(?<![A-Za-z0-9])#([1-9]\d*){EDGE}(?: ?号)?", lambda m: number(m[1]) + "号"),
    (rf"(?<!周)2(?= ?(?:{COUNTED}))", lambda _: "两"),
)
