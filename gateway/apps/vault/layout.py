"""The vault's folders, and where each type of note lives."""

FORMAT = 1
CONFIG = "90-System/config.yaml"
LEDGER = "90-System/logs/days.json"
DEPS = "40-Learn/graph/deps.yaml"
SPEC_HISTORY = "20-Vault/spec/history"
COMPILE_HISTORY = "10-Compile/history"
CACHE = ".fold"  # all that can be rebuilt; Obsidian does not show it
LAYERS = (
    *("00-Inbox", "10-Compile", "20-Vault", "30-Fault"),
    *("40-Learn", "50-Output", "60-Packets", "90-System"),
)

# type: (id prefix, folder). A `{month}` folder has one sub-folder a month.
HOMES = {
    "raw": ("raw", "00-Inbox/raw/{month}"),
    "summary": ("sum", "10-Compile/summaries"),
    "links": ("lnk", "10-Compile/links"),
    "cluster": ("clu", "10-Compile/clusters"),
    "verdict": ("vrd", "10-Compile/verdicts"),
    "extract": ("ext", "10-Compile/extracts"),
    "health": ("hlt", "10-Compile/pointer_health"),
    "proposal": ("pro", "10-Compile/proposals"),
    "spec": ("spec", "20-Vault/spec"),
    "stage": ("stg", "20-Vault/stages"),
    "quote": ("q", "20-Vault/quotes"),
    "wiki": ("wiki", "20-Vault/wiki"),
    "pointer": ("ptr", "20-Vault/pointers"),
    "error": ("err", "30-Fault/errors"),
    "principle": ("pri", "30-Fault/principles"),
    "pattern": ("pat", "30-Fault/patterns"),
    "kp": ("kp", "40-Learn/kp"),
    "review": ("rev", "40-Learn/reviews/{month}"),
    "daily": ("daily", "50-Output/daily/{month}"),
    "report": ("rpt", "50-Output/weekly"),
    "broadcast": ("bc", "50-Output/broadcasts/{month}"),
    "question": ("ask", "50-Output/questions/{month}"),
    "feedback": ("fb", "50-Output/feedback/{month}"),
}
TYPES = (*HOMES, "note", "media")
_BY_FOLDER = {
    **{folder.removesuffix("/{month}").casefold(): kind for kind, (_, folder) in HOMES.items()},
    "00-inbox/daily": "raw",
    "50-output/monthly": "report",
}
FOLDERS = (
    *(folder.removesuffix("/{month}") for _, folder in HOMES.values()),
    *("00-Inbox/daily", "10-Compile/quotes", COMPILE_HISTORY, SPEC_HISTORY, "40-Learn/graph"),
    *("50-Output/monthly", "60-Packets"),
    *(f"90-System/{name}" for name in ("templates", "schemas", "dashboards", "logs")),
)
# Markdown here is not among the notes: old versions, templates and logs.
NOT_NOTES = (COMPILE_HISTORY, SPEC_HISTORY, "60-Packets", "90-System")
_LAYER_NAMES = frozenset(name.casefold() for name in LAYERS)


def within(path: str, *folders: str) -> bool:
    """Whether the path is in one of the folders. Case is ignored, as most desktops ignore it."""
    return f"{path}/".casefold().startswith(tuple(f"{name}/".casefold() for name in folders))


def is_layered(path: str) -> bool:
    """Whether the path is in one of the numbered folders."""
    return path.partition("/")[0].casefold() in _LAYER_NAMES


def is_loose(path: str) -> bool:
    """Whether the path is in the inbox, but not where Fold files what it captures."""
    return within(path, "00-Inbox") and not within(path, "00-Inbox/raw", "00-Inbox/daily")


def type_at(path: str) -> str:
    """The type of a note that does not state one."""
    return _BY_FOLDER.get("/".join(path.casefold().split("/")[:2]), "note")
