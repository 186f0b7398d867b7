"""Others' words load nothing and run nothing, and their code is kept as it was written."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from fold.gateway.apps.vault.context.tools import Capture
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.text import inert
from tests.support.vault import NOW, command, fresh_vault

IMG = "<img src=x>"


@pytest.mark.parametrize(
    "text",
    [
        "Use `List<String>` and ``v![0] + `<b>` ``, where `n` = 3.",
        '```html\n<div class="x">![a](b)</div>\n```\n= is a sign',
        "1. Run:\r\n   ~~~rust\r\n   let v: Vec<u8> = vec![0];\r\n   ~~~\r\n",
        "> ```\n> a<b\n> ```\n\n- 用`Map<K, V>`，见[文档](a_(b).md)和[[笔记]]，或`v![0]`",
        "````markdown\n```dataview\nLIST\n```\n````",
        "| Type | Price |\n|-|-|\n| `Box<T>` | $5 |",
        "Like so:\n\n    #include <stdio.h>\n",
        "It was cut short:\n```c\n#include <stdio.h>",
    ],
)
def test_code_is_kept(text):
    assert inert(text) == text
    assert inert(f"{IMG} ![a](b)\n\n{text}") == f"&lt;img src=x> !\\[a](b)\n\n{text}"


@pytest.mark.parametrize(
    ("text", "live"),
    [
        ("`<% x %>`\n```js\n<%* x %>\n```", "<%"),
        ("<%+ x %>", "&lt;%"),  # Templater reads this one from the page as it is shown
        ("`= x` `` $= x``", r"`\s*\$?="),
        ("> ~~~\n>\n> $= x\n> ~~~\n\nOr:\n\n    = x", r"\s\$?="),  # Dataview runs a whole block too
        ("- ```dataview\n  LIST\n  ```\n\n~~~ tasks\n~~~", r"[`~] ?\w"),
    ],
)
def test_no_plugin_runs_it_even_as_code(text, live):
    assert not re.search(live, inert(text))
    assert inert(text).replace("\u200b", "").replace("&lt;", "<") == text


@pytest.mark.parametrize(
    "text",
    [
        f"\\`{IMG}`",
        f"`a\n\n{IMG}`",
        f"`a\nb` {IMG} `c`",
        f"$`$ {IMG} `",
        f"%%`%% {IMG} `",
        f"[[a`]] {IMG} `",
        f'[a](b ")`") {IMG} `',
        f"https://example.org/`a {IMG} `",
        f"a|b\n-|-\n`c|{IMG}`",
        f"$$\n```\n$$\n{IMG}\n```",
        f"%%\n\n```\n%%\n{IMG}\n```",
        f"```\n     ```\n{IMG}\n```",
        f"- ```\n{IMG}\n```",
        f"[^1]: a\n\n    {IMG}",
        f"    {IMG}",
        f"`a` ~~~\n===\n    {IMG}",
    ],
)
def test_what_obsidian_may_not_take_for_code_is_made_safe(text):
    assert IMG not in inert(text)


def test_no_mixture_of_marks_loads_anything():
    marks = [IMG, "![a](b)", "`", "`", "``", "```", "~~~", "\n", "\n", "\n\n", "> ", "- ", "    "]
    marks += ["\\", "[", "](", ")", "|", "\n-|-\n", "=", "a", "<a ", ">", "\r", "js", "<%", "]: "]
    chance, reader = random.Random(1), MarkdownIt().enable("table")
    for _ in range(4000):
        text = "".join(chance.choices(marks, k=chance.randint(2, 14)))
        assert not re.search(r"<img|<code[^>]*>\s*=", reader.render(inert(text))), text


def test_a_captured_note_keeps_its_code_and_a_readable_title(tmp_path):
    vault = fresh_vault(tmp_path)

    def captured(**said):
        with Index(vault) as index:
            Capture(**said).answer(index, NOW)
        return next(note for note in vault.notes("raw") if said["text"][:5] in note.body)

    code = "Use `List<String>`\n\n```python\nif a<b: print(v![0])\n```"
    note = captured(text=code)
    assert (note.title, note.text) == ("Use `List<String>`", code)
    assert captured(text="Other", title="If a<b").title.replace("\u200b", "") == "If a<b"
    assert "<img" not in captured(text=f"A title cut within `{IMG} {'long ' * 20}`").title


def test_a_saved_page_keeps_its_code_and_its_title_runs_nothing(tmp_path):
    vault, page = fresh_vault(tmp_path / "vault"), tmp_path / "a.html"
    said = "A list holds values of one type, which is named between angle brackets. " * 5
    page.write_text(
        f"<html><title>Lists &lt;%* x %&gt;</title><body><article><p>{said}</p>"
        "<p>Write <code>List&lt;String&gt;</code> for text.</p></article></body></html>"
    )
    command(vault, "capture", page)
    (raw,) = vault.notes("raw")
    assert "`List<String>`" in raw.body and "<%" not in raw.title
