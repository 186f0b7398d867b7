"""Obsidian's `[[Note#Heading|label]]`."""

import re

WIKILINK = re.compile(r"\[\[([^][|]*+)(?:\|([^][]*+))?\]\]")


def label_of(link: re.Match[str]) -> str:
    named = (part for part in link[1].split("#") if part and part[0] != "^")
    return link[2] or " › ".join(named)
