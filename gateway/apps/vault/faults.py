"""What is wrong with a file, and where."""

from dataclasses import dataclass

from fold import FoldError


@dataclass(frozen=True, slots=True, order=True)
class Fault:
    path: str
    line: int
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class Unreadable(FoldError):
    """A file that cannot be used as it stands, with every fault found in it."""

    def __init__(self, *faults: Fault, code: str = "bad_note") -> None:
        message = "\n".join(map(str, faults))
        super().__init__(code, message, path=faults[0].path, line=faults[0].line)
        self.faults = faults
