"""What signs, units and currencies are called. Each row is `written: English: Chinese`."""

import re
import unicodedata

from fold.renderers.voice.notation import HERE, around

Table = dict[str, dict[str, str]]


def _table(rows: str) -> Table:
    cells = [row.strip().split(": ") for row in re.split(r"\n|; ", rows.strip())]
    return {form: {"en": en, "zh": zh} for forms, en, zh in cells for form in forms.split()}


def pattern(table: Table) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(table, key=len, reverse=True))) + ")"


CURRENCIES = _table("""
    $: dollar(s): 美元; US$ USD: US dollar(s): 美元; HK$ HKD: Hong Kong dollar(s): 港币
    A$ AU$ AUD: Australian dollar(s): 澳元; CA$ CAD: Canadian dollar(s): 加元
    S$ SGD: Singapore dollar(s): 新加坡元; NT$ TWD: Taiwan dollar(s): 新台币
    € EUR: euro(s): 欧元; £ GBP: pound(s): 英镑; ₹ INR: rupee(s): 卢比; ₽: rouble(s): 卢布
    ¥: yuan or yen: 元; CN¥ CNY RMB: yuan: 元; JP¥ JPY: yen: 日元; ₩ KRW: won: 韩元
""")
# A symbol with two meanings is left out, and so is said as its letter: m, s, d, w, g, k, M.
UNITS = _table("""
    ns: nanosecond(s): 纳秒; μs: microsecond(s): 微秒; ms: millisecond(s): 毫秒
    sec secs: second(s): 秒; min mins: minute(s): 分钟; h hr hrs: hour(s): 小时
    days: day(s): 天; wk wks: week(s): 周; mo: month(s): 个月; yr yrs: year(s): 年; 元: yuan: 元
    KB kB: kilobyte(s): KB; MB: megabyte(s): MB; GB: gigabyte(s): GB; TB: terabyte(s): TB
    km: kilometre(s): 公里; cm: centimetre(s): 厘米; mm: millimetre(s): 毫米; mi: mile(s): 英里
    m²: square metre(s): 平方米; km²: square kilometre(s): 平方公里; m³: cubic metre(s): 立方米
    kg: kilogram(s): 公斤; mg: milligram(s): 毫克; lb lbs: pound(s): 磅; oz: ounce(s): 盎司
    ml mL: millilitre(s): 毫升; kWh: kilowatt hour(s): 千瓦时
    %: percent: 百分之{}; ‰: per mille: 千分之{}
    °: degree(s): 度; °C: degree(s) Celsius: 摄氏度; °F: degree(s) Fahrenheit: 华氏度
""")
SIGNS = _table(r"""
    .: dot: 点; -: dash: 杠; / ⁄: slash: 斜杠; \: backslash: 反斜杠; :: colon: 冒号; ,: comma: 逗号
    _: underscore: 下划线; @: at: at; &: and: 和; #: hash: 井号; *: star: 星号; ~: tilde: 波浪号
    ^: caret: 尖号; ' ′: prime: 撇; " ” ″: double prime: 两撇; %: percent: 百分号; –: dash: 减号
    +: plus: 加; −: minus: 负; ×: times: 乘; ÷: divided by: 除以; ± +/-: plus or minus: 正负
    = ==: equals: 等于; != ≠: is not: 不等于; ≈: about: 约; ²: squared: 的平方; ³: cubed: 的立方
    <: less than: 小于; >: greater than: 大于; <= ≤: at most: 小于等于; >= ≥: at least: 大于等于
    → -> --> =>: to: 到; ↑ ▲: up: 上升; ↓ ▼: down: 下降; ∞: infinity: 无穷大; §: section: 章节
    $: dollar sign: 美元符号; ¥: yuan or yen sign: 元符号; °: degree sign: 度; √: root: 根号
    ⌃: superscript: 上标; !: exclamation mark: 感叹号
""")
_MARKS = _table("""
    ✅ ✓ ✔ ☑ 🗸: check mark: 对勾; ❌ ✗ ✘ ✕ ✖ ❎ ☒: cross mark: 叉号; ☐: unchecked: 未勾选
    ★: star: 实心星; ☆: empty star: 空心星; ⌫: crossed out: 已划掉
""")
_ORNAMENTS = "🎉🎊✨🚀🥳🎂👋🙏🙂😊"
_SHORTCODE = r"(?<!\w):(?:[a-z_]+|[+-]1):(?!\w)"
# Stops and quotation marks are signs only in such as 12", ::1, !done and 一支.22.
_NO_STOP = rf"""\d{HERE}(?:["”]|'(?!\w))|[]:[]{HERE}:|{HERE}::|(?<!\S){HERE}!\w|\w{HERE}\.\d"""
_FRAMES = "[|\u2500-\u259f\u2800-\u28ff\ufffc\ufffd]"  # tables, bars and spinners


def pictures(text: str, lang: str) -> str:
    """With each emoji by name, set off by pauses."""
    if text.isascii() and not re.search(_SHORTCODE, text):
        return text
    import emoji

    def named(picture: str, _: object) -> str:
        if picture[0] in _MARKS or picture[0] in _ORNAMENTS:
            return picture[0] if picture[0] in _MARKS else " "
        return f", {emoji.demojize(picture, ('', ''), lang).replace('_', ' ')}, "

    text = re.sub(_SHORTCODE, lambda m: emoji.emojize(m[0], language="alias"), text)
    return emoji.replace_emoji(text, named)


def name(token: re.Match[str], lang: str) -> str:
    """A sign by our name for it, or else by Unicode's. Letters and punctuation stay."""
    sign = token[0]
    if sign in "√×" and not around(token, rf"\d ?{HERE}×|{HERE}.(?: ?\d|\()"):
        sign = "✓" if sign == "√" else "✗"  # what they stand for, away from a number
    if sign in _MARKS:
        return f", {_MARKS[sign][lang]}, "
    if sign in ".,:'\"”_!" and not around(token, _NO_STOP):
        return sign
    if row := SIGNS.get(sign) or CURRENCIES.get(sign):
        return f" {row[lang].replace('(s)', '')} "
    if re.match(_FRAMES, sign):
        return ", "
    is_sign = unicodedata.category(sign) in ("So", "Sm", "Sc", "No", "Nl")
    return re.sub("[^a-z]", " ", f" {unicodedata.name(sign, '')} ".lower()) if is_sign else sign
