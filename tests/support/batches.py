"""Declarations in a few words."""


def new(id, weight="normal", kind="fyi", **fields):
    return {"id": id, "title": id[:24], "weight": weight, "kind": kind, **fields}


def ask(id, weight="high", **fields):
    return new(id, weight, "needs-you", **fields)


def patch(id, weight="normal", kind="fyi", **fields):
    return {"id": id, "relation": f"supersedes:{id}", "weight": weight, "kind": kind, **fields}


def reask(id, weight="high", **fields):
    return patch(id, weight, "needs-you", **fields)


def withdraw(id, reason="no longer needed"):
    return {"id": id, "relation": "withdraw", "reason": reason}


def merge(id, *parts, **fields):
    return new(id, relation=f"merges:[{','.join(parts)}]", **fields)
