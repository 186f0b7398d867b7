"""The spoken summary: a script, and the engines that read it aloud."""
