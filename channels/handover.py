"""Putting a message's file on disk, for a program or a library that wants a path."""

import re
from pathlib import Path

from fold.kernel.document import File


def saved(file: File, folder: str) -> Path:
    """Inside `folder`, whatever the file calls itself."""
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", file.name)[-60:].strip(". ")
    path = Path(folder, name or "file")
    path.write_bytes(file.data)
    return path
