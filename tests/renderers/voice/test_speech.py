import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fold.renderers.voice.speech import sentences, squeezed

NOW = datetime.fromisoformat("2026-10-12T08:30:00+08:00")

# Forms whose reading is certain.
ENGLISH = {
    "2 / 3 merged": "two of three merged",
    "50/50 tests passed": "fifty of fifty tests passed",
    "PR #412 🎉": "P R number four hundred twelve",
    "Due 2026-10-15": "Due October fifteenth, twenty twenty-six",
    "2027-01-02T01:30:00Z": "January second, twenty twenty-seven, nine thirty A M",
    "2026-10-15 03:30 pm": "October fifteenth, twenty twenty-six, three thirty P M",
    "15-01-2027": "January fifteenth, twenty twenty-seven",
    "25/12/2026": "December twenty-fifth, twenty twenty-six",
    "11/17/98": "November seventeenth, ninety-eight",
    "Oct 15-17, or 20 nov": "October fifteenth to seventeenth, or November twentieth",
    "Fri 07:05 or 16:15": "Friday seven oh five A M or four fifteen P M",
    "Mon-Sat 10:00-11:30": "Monday to Saturday ten o'clock to eleven thirty",
    "at 12:00 or 00:00": "at noon or midnight",
    "at 21:51:31": "at nine fifty-one P M and thirty-one seconds",
    "9-11am": "nine to eleven A M",
    "3:05 p.m. works": "three oh five P M works",
    "in 2027, not the 1990s": "in twenty twenty-seven, not the nineteen ninety S",
    "1h30m, 2.5s": "one hour thirty minutes, two point five seconds",
    "<200ms": "less than two hundred milliseconds",
    "$1,234.50": "one thousand two hundred thirty-four dollars and fifty cents",
    "€1, £2.50": "one euro, two pounds and fifty pence",
    "₩30, A$4": "thirty won, four Australian dollars",
    "$4.2M or $1.2 trillion": "four point two million dollars or one point two trillion dollars",
    "$5-10k": "five to ten thousand dollars",
    "$5 t-shirt": "five dollars t-shirt",
    "$5/mo, 60km/h": "five dollars per month, sixty kilometres per hour",
    "-$5, -0.3%": "minus five dollars, minus zero point three percent",
    "–3°C": "minus three degrees Celsius",
    "3-5 days, 500MB-1GB": "three to five days, five hundred megabytes dash one gigabyte",
    "3 files ~20MB": "three files about twenty megabytes",
    "1 200 km": "one thousand two hundred kilometres",
    "€1.234,50": "one thousand two hundred thirty-four euros and fifty cents",
    "1 234,50 €": "one thousand two hundred thirty-four euros and fifty cents",
    "€12,50 or €1,250": "twelve euros and fifty cents or one thousand two hundred fifty euros",
    "EUR 1.200.000": "one million two hundred thousand euros",
    "$48\u202f500": "forty-eight thousand five hundred dollars",
    "₹1,20,000": "one hundred twenty thousand rupees",
    "CHF 1'200": "C H F one thousand two hundred",
    "Your code is 482913": "Your code is four eight two nine one three",
    "URGENT: 3 PRs are NOT OK": "urgent: three P Rs are not okay",
    "DON'T merge, IT'S red": "don't merge, it's red",
    'Got <item id="a">5</item>': "Got, item, five, item",
    "U.S. visa": "U S visa",
    "**Read** `this` [page](https://a.example/b)": "Read this page",
    "See https://a.example/b?c=1&d=2": "See the link",
    "Job 550e8400-e29b-41d4-a716-446655440000 failed": "Job a long I D failed",
    "- one\n- two\x1b[0m": "one; two",
    "Open 9:00-17:00": "Open nine o'clock to five P M",
    "5.25%-5.5%": "five point two five percent to five point five percent",
    "10 000 users, 1980-1986": "ten thousand users, nineteen eighty to nineteen eighty-six",
    "2.50 lb for £2.50": "two point five zero pounds for two pounds and fifty pence",
    "Meet 张伟 at 15:00 today": "Meet 张伟 at three P M today",
}
# Forms with more than one meaning, which are said as they are written.
ENGLISH |= {
    "Move it 3m further": "Move it three M further",
    "70s songs, 12k": "seventy S songs, twelve K",
    "¥30, R$5, ₫9": "thirty yuan or yen, R dollar sign five, dong sign nine",
    "4321-8765-2109": "four three two one dash eight seven six five dash two one zero nine",
    "(212) 555-0147": "two one two, five five five dash zero one four seven",
    "Ring 555-1234 afterwards": "Ring five five five dash one two three four afterwards",
    "CVE-2024-3094": "C V E dash two zero two four dash three zero nine four",
    "won 3-1, $10-$5": "won three dash one, ten dollars dash five dollars",
    "500s and 404s, 2m users": "five hundred S and four hundred four S, two M users",
    "Oct 3 - Oct 9": "October third dash October ninth",
    "Room 101 / 102 is free": "Room one hundred one slash one hundred two is free",
    "It took about 1:23:45": "It took about one colon twenty-three colon forty-five",
    "4 1/2 lbs, 1⅓ cups": "four, one slash two lbs, one, one slash three cups",
    "5 - 3 = 2": "five dash three equals two",
    "03/04/27": "zero three slash zero four slash twenty-seven",
    "every 5/15/30": "every five slash fifteen slash thirty",
    "on 3/5 hosts": "on three slash five hosts",
    "Top 10 May releases": "Top ten May releases",
    "Lap 0:42, video 13:45": "Lap zero forty-two, video thirteen forty-five",
    "The flight took 2:30": "The flight took two thirty",
    "Build 01:05:30": "Build zero one colon zero five colon thirty",
    "To 94107: 12345 items": "To nine four one zero seven: twelve thousand three hundred "
    "forty-five items",
    "Backup 10/12 failed": "Backup ten slash twelve failed",
    "Sat 3 hours in the Sun 2 times": "Sat three hours in the Sun two times",
    "Sales for 2008-12": "Sales for two zero zero eight dash twelve",
    "twenty 5-star reviews": "twenty, five star reviews",
    "Mix 1:10": "Mix one colon ten",
    "rows 12,50 and 20 5": "rows twelve comma fifty and twenty, five",
    "1 200 users": "one, two zero zero users",
    "$20 200 units": "dollar sign twenty, two zero zero units",
    "v1.2.10, p95, CA1234": "V one dot two dot ten, P ninety-five, C A one two three four",
    "db1.lan:5432 is down": "D B one dot lan colon five four three two is down",
    "10.0.0.1:22": "ten dot zero dot zero dot one colon twenty-two",
    "Commit a1b2c3d": "Commit A one B two C three D",
    "Empty /srv/prod": "Empty slash S R V slash prod",
    "Ann <ann_b@x.com>": "Ann, ann underscore B at X dot com",
    "10⁶, +/-3, grade A-": "ten superscript six, plus or minus three, grade A minus",
    "✅ Build ❌ Smoke test": "check mark, Build, cross mark, Smoke test",
    "- [x] Build\n- [ ] Ship :x:": "check mark, Build; unchecked, Ship, cross mark",
    "🔴 prod 🟢 staging": "red circle, prod, green circle, staging",
    "~~$20~~ $15": "crossed out, twenty dollars, fifteen dollars",
}
CHINESE = {
    "押金 1 200 元": "押金一千二百元",
    "₹1,20,000": "十二万卢比",
    "已合并 2 / 3": "已合并三个中的两个",
    "已读 2/42 篇": "已读四十二篇中的两篇",
    "PR #412 在等 CI": "P R 四百一十二号在等 C I",
    "2026-10 的账单": "二零二六年十月的账单",
    "2027-01-02 14:30 开会": "二零二七年一月二日，十四点半开会",
    "2026 年 02 月 2 日 2 点 05 分": "二零二六年二月二日两点零五分",
    "10月1日-10月7日": "十月一日到十月七日",
    "改到 07:00 还是 16：15": "改到七点还是十六点十五分",
    "周一~周五 10:00-11:30": "周一到周五，十点到十一点半",
    "用时 1h30m，800ms": "用时一小时三十分钟，八百毫秒",
    "第 2 次，2-3 天，12 个": "第二次，二到三天，十二个",
    "第1天~第3天": "第一天到第三天",
    "应还 8,420 元，差 2,100 元": "应还八千四百二十元，差两千一百元",
    "共 100000001000 元": "共一千亿零一千元",
    "¥22.50，$4.2M，2000.00元": "二十二点五元，四百二十万美元，两千元",
    "价格 A$13.5，₩100，¥900日元": "价格十三点五澳元，一百韩元，元符号九百日元",
    "预算 $5-10k，$500~1k": "预算五到十 K 美元，五百到一 K 美元",
    "30 元/月": "三十元每月",
    "持仓 -0.3%，涨 3-5%": "持仓负百分之零点三，涨百分之三到五",
    "周五10点，星期三 15:30，本周五 20 人": "周五，十点，星期三，十五点半，本周五，二十人",
    "测试通过 48/50 -- 2 个失败": "测试通过五十个中的四十八个，两个失败",
    "气温-5℃～-1℃，５８㎡": "气温负五摄氏度到负一摄氏度，五十八平方米",
    "100元-200元，30分钟 ~ 1小时": "一百元到两百元，三十分钟波浪号一小时",
    "尾号 8842，电话 13800138000": "尾号八八四二，电话一三八零零一三八零零零",
    "请拨打120，再打120元": "请拨打一二零，再打一百二十元",
    "剩 3，420 元已付": "剩三，四百二十元已付",
    "3.10 元旦发布": "三点一零元旦发布",
    "应付 €1.234,50": "应付一千二百三十四点五欧元",
    "代理 12:46 签收，降 5‰": "代理十二点四十六分签收，降千分之五",
    "3 月 5 日-3 月 8 日，2020-2025年": "三月五日到三月八日，二零二零到二零二五年",
    "999朵，185公分，共583分": "九百九十九朵，一百八十五公分，共五百八十三分",
    "详见 https://a.example/b": "详见链接",
    "【重要】**周报**（草稿）": "重要，周报，草稿",
}
CHINESE |= {
    "套餐-99元，持仓-0.3%，退-$5": "套餐减号九十九元，持仓减号百分之零点三，退减号五美元",
    "第 3/4 季度，完成 3/15": "第三斜杠四季度，完成三斜杠十五",
    "1/2 前半段，2/3 到期": "一斜杠二前半段，二斜杠三到期",
    "以 21:19 拿下，房间 1208": "以二十一冒号十九拿下，房间一二零八",
    "第 2/5 步": "第二斜杠五步",
    "10/15 前交": "十斜杠十五前交",
    "用时 1:05:30": "用时一冒号零五冒号三十",
    "一支.22口径的枪": "一支点二十二口径的枪",
    "屏幕 16:10，首局 21:15 拿下": "屏幕十六冒号十，首局二十一冒号十五拿下",
    "15:30 开会，截止 18:00": "十五点半开会，截止十八点",
    "比例定在 1:10": "比例定在一冒号十",
    "15 号 3000，上线 300": "十五号三千，上线三百",
    "找 13800000000": "找一三八零零零零零零零零",
    "3号楼-502，2.5和-2.5，5度-3度": "三号楼减号五零二，二点五和减号二点五，五度减号三度",
    "119是报警电话": "一一九是报警电话",
    "2亿4500户，2亿4500万户": "两亿，四千五百户，两亿四千五百万户",
    "约 €640-50": "约欧元六百四十杠五十",
    "满300-50元": "满三百杠五十元",
    "有1/3的人": "有一斜杠三的人",
    "视频 3:45，比分 21:19": "视频三冒号四十五，比分二十一冒号十九",
    "共3箱~20kg": "共三箱波浪号二十公斤",
    "前移 3m，300w 张": "前移三 M，三百 W 张",
    "涨 2% 10 天": "涨百分之二，十天",
    "张三 10 元": "张三，十元",
    "10/15 项目评审，10-16 人事会": "十斜杠十五项目评审，十杠十六人事会",
    "配速快于 5:30": "配速快于五冒号三十",
    "余额-200，问 95588，90后": "余额减号两百，问九五五八八，九零后",
    "13800138000 来电": "一三八零零一三八零零零来电",
    "尾款 58 一笔付清": "尾款五十八，一笔付清",
    "db1.lan:5432 宕机": "D B 一点 lan 冒号五四三二宕机",
    "构建√ 测试×": "构建，对勾，测试，叉号",
    "状态 🔴": "状态，红色圆",
}


@pytest.mark.parametrize(("text", "said"), ENGLISH.items())
def test_english_is_written_out(text, said):
    assert sentences(text, "en", NOW, {}) == [said + "."]


@pytest.mark.parametrize(("text", "said"), CHINESE.items())
def test_chinese_is_written_out(text, said):
    assert sentences(text, "zh", NOW, {}) == [said + "。"]


def test_a_text_keeps_its_own_language_whoever_listens():
    assert sentences("3 tests failed", "zh", NOW, {}) == ["three tests failed."]
    assert sentences("3 个失败", "en", NOW, {}) == ["三个失败。"]


def test_only_a_true_stop_ends_a_sentence():
    text = "Dr. Li paid 4.2M, e.g. for users.sid... Really?! Yes"
    assert [part[-4:] for part in sentences(text, "en", NOW, {})] == ["lly?", "Yes."]


def test_a_stop_after_a_time_may_end_the_sentence():
    assert sentences("At 5 p.m. Bring it.", "en", NOW, {}) == ["At five P M.", "Bring it."]


def test_no_is_an_answer_unless_it_follows_a_name():
    said = sentences("Order No. 5 ready? No. 3 failed", "en", NOW, {})
    assert said == ["Order number five ready?", "No.", "three failed."]


def test_the_persons_pronunciations_apply_to_whole_terms():
    say = {"pg": "Postgres", "行长": "航长"}
    assert sentences("Use pg, not pgx", "en", NOW, say) == ["Use Postgres, not pgx."]
    assert sentences("见行长", "zh", NOW, say) == ["见航长。"]


def test_squeezing_keeps_a_question_as_long_as_it_can():
    parts = ["Is it you?", "It was abroad.", "Call us."]
    assert squeezed(parts, 1, keep_questions=True) == ["Is it you?", "It was abroad; Call us."]
    assert squeezed(parts, 1) == ["Is it you; It was abroad; Call us."]


PIECES = [
    *"0123456789 .,:/-+~#$%¥°²½_*[]()<>'TZvmhkx\n٣①，。",
    "2026-10-",
    "24:",
    "Oct ",
    "by ",
    "点",
]


@settings(max_examples=400)
@given(
    st.text(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.sampled_from(["en", "zh"]),
)
def test_no_digit_or_mark_is_left_in_any_text(text, lang):
    for sentence in sentences(text, lang, NOW, {}):
        assert re.fullmatch(r"(?:[^\W\d_]|[ ,;:'，；：、-])+[.!?。！？]", sentence), sentence
        assert re.search(r"\w", sentence)
