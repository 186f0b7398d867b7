"""Markdown's emphasis, for text that may be in Chinese."""

from unicodedata import east_asian_width

from markdown_it.rules_inline import StateInline, emphasis


def wide_emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**结论：**`, and Chinese is written without spaces."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and {east_asian_width(before), east_asian_width(after)} & {"W", "F"}:
        for delimiter in state.delimiters[known:]:
            delimiter.open |= not after.isspace() and before.isalnum()
            delimiter.close |= not before.isspace() and after.isalnum()
    return True
