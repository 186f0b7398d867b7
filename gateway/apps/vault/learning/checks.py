"""What `fold vault check` finds in the dependency graph."""

from datetime import date

from fold.gateway.apps.vault.faults import Fault
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.vault import Vault


def faults(vault: Vault) -> list[Fault]:
    return Points(vault, date.min).graph.faults
