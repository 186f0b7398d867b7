"""How often each stage of search misses, on three public vaults.

    python -m benchmarks.vault_public EN ZH NOTES [tuning]

EN and ZH are the folders `en` and `zh` of obsidianmd/obsidian-help (measured at fa179e9), and NOTES
is xihuanxiaorang/my-obsidian-notes (20afdfc). Give copies, without attachments: they are made
vaults, and indexed.
"""

import sys
from collections import Counter
from pathlib import Path

from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.search.ranking import STAGES
from tests.support.vault import fresh_vault
from tests.support.vault_search import MODELS, rows

VAULTS = ("en", "zh", "notes")


def main(folders: list[str], half: str) -> None:
    asked, missed = Counter[str](), Counter[tuple[str, str]]()
    for name, folder in zip(VAULTS, folders, strict=True):
        with Index(fresh_vault(Path(folder), search=MODELS)) as index:
            index.refresh()
            for _, _, notes, query in (row for row in rows("public") if row[:2] == [half, name]):
                wanted = {f"{note.strip()}.md" for note in notes.split(";")}
                assert all((index.vault.root / path).exists() for path in wanted), wanted
                asked[name] += 1
                for stage in STAGES:
                    found = {hit.note.path for hit in index.search(query, 5, stage=stage)}
                    missed[stage, name] += wanted.isdisjoint(found)
    heads = [f"{name}, of {asked[name]}" for name in VAULTS]
    print(f"| Not in the first five, {half} | {' | '.join(heads)} | All |\n{'|---' * 5}|")
    for stage in STAGES:
        counts = [missed[stage, name] for name in VAULTS]
        print(f"| {stage} | {' | '.join(map(str, counts))} | {sum(counts)} |")


if __name__ == "__main__":
    main(sys.argv[1:4], sys.argv[4] if sys.argv[4:] else "held-out")
