"""Cutting a board into rectangles whose areas are exactly their shares of the budget.

Packing whole cells on a grid fails on many nearly full boards, so these are squarified treemaps.
A dozen are tried, and the one with the best-shaped tiles is kept. Nothing is stored or random.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import hypot
from typing import NamedTuple

Shares = Mapping[str, int]  # by item id; equal shares are placed in this order

_TEXT_SHAPE = 1.5  # text sits best in a tile this much wider than it is tall
_THINNEST = 4.0  # a layout with a thinner tile is used only if there is no other
_BOXES = 7
_PIECES = (1, 1, 3, 6)  # sixty-fourths split off the free space in turn, to fill out a row
_Part = tuple[str | None, float]  # an item, or None for free space, and its share


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Layout(NamedTuple):
    """In fractions of the board's sides, so that areas stay exact at any size."""

    tiles: dict[str, Rect]
    free: list[Rect]


def arrange(shares: Shares, budget: int, shape: float) -> Layout:
    """One layer, on a board whose width is `shape` times its height."""
    return min(_candidates(shares, budget, shape), key=lambda scored: scored[0])[1]


def arrange_pair(before: Shares, after: Shares, budget: int, shape: float) -> tuple[Layout, Layout]:
    """One layer at two times, on equal boards, with its items moving as little as they can."""

    def cost(pair: tuple[tuple[float, Layout], tuple[float, Layout]]) -> float:
        (old_score, old), (new_score, new) = pair
        shifts = [_shift(old.tiles[key], new.tiles[key]) for key in before if key in after]
        return 20 * sum(shifts) / max(1, len(shifts)) + old_score + new_score

    pairs = product(_candidates(before, budget, shape), _candidates(after, budget, shape))
    (_, old), (_, new) = min(pairs, key=cost)
    return old, new


def _candidates(shares: Shares, budget: int, shape: float) -> list[tuple[float, Layout]]:
    """Usable layouts, each with a score: lower is better."""
    found = []
    for layout, blemish in _layouts(shares, budget, shape / _TEXT_SHAPE):
        shapes = [tile.width / tile.height * shape for tile in layout.tiles.values()]
        thinnest = max((max(s, 1 / s) for s in shapes), default=1.0)
        score = max((max(s / _TEXT_SHAPE, _TEXT_SHAPE / s) for s in shapes), default=1.0)
        found.append((thinnest, score + blemish, layout))
    limit = max(_THINNEST, min(thinnest for thinnest, _, _ in found))
    return [(score, layout) for thinnest, score, layout in found if thinnest <= limit]


def _layouts(shares: Shares, budget: int, shape: float) -> Iterator[tuple[Layout, float]]:
    parts: list[_Part] = sorted(shares.items(), key=lambda part: -part[1])
    used = sum(shares.values())
    if not used:
        yield Layout({}, [Rect(0, 0, 1, 1)]), 0
        return
    if used == budget:  # there is no free space to move about, so vary the rows instead
        for stretch in (1, 0.75, 1.33):
            yield _squarify(parts, Rect(0, 0, 1, 1), shape * stretch), 0
        return

    # The items in a box at the top left, and the free space round it.
    filled = used / budget
    for step in range(_BOXES):
        width = 1 - (1 - filled) * step / (_BOXES - 1)
        height = filled / width
        beside, below = Rect(width, 0, 1 - width, 1), Rect(0, height, width, 1 - height)
        free = [rect for rect in (beside, below) if rect.width * rect.height > 1e-12]
        tiles = _squarify(parts, Rect(0, 0, width, height), shape).tiles
        yield Layout(tiles, free), 0.35 * (len(free) - 1)

    # The free space packed like an item: whole, and then in more and more pieces.
    pieces: list[float] = []
    for piece in (0, *_PIECES):
        pieces += [piece * budget / 64] if piece else []
        if (rest := budget - used - sum(pieces)) <= 0:
            break
        mixed = sorted([*parts, *((None, p) for p in (rest, *pieces))], key=lambda part: -part[1])
        leads = mixed[0][0] is None  # the eye starts at the top left, and should find an item
        yield _squarify(mixed, Rect(0, 0, 1, 1), shape), 0.7 + 0.2 * len(pieces) + 2 * leads


def _squarify(parts: Sequence[_Part], box: Rect, shape: float) -> Layout:
    """Fill `box` with rows along its shorter side, each grown while its tiles get squarer."""
    layout, start = Layout({}, []), 0
    remaining = sum(share for _, share in parts)
    while start < len(parts):
        x, y, width, height = box
        upright = width * shape >= height
        slenderness = max(width * shape / height, height / (width * shape))
        stop, total, best = start, 0.0, float("inf")
        while stop < len(parts):
            grown = total + parts[stop][1]
            square = grown * grown * slenderness / remaining  # the share that would be a square
            worst = max(parts[start][1] / square, square / parts[stop][1])
            if worst > best:
                break
            stop, total, best = stop + 1, grown, worst

        depth, along = total / remaining, 0.0
        for key, share in parts[start:stop]:
            length = share / total
            if upright:
                rect = Rect(x, y + along * height, depth * width, length * height)
            else:
                rect = Rect(x + along * width, y, length * width, depth * height)
            if key is None:
                layout.free.append(rect)
            else:
                layout.tiles[key] = rect
            along += length
        if upright:
            box = Rect(x + depth * width, y, (1 - depth) * width, height)
        else:
            box = Rect(x, y + depth * height, width, (1 - depth) * height)
        start, remaining = stop, remaining - total
    return Layout(_in_reading_order(layout.tiles, dict(parts)), layout.free)


def _in_reading_order(tiles: dict[str, Rect], shares: dict[str | None, float]) -> dict[str, Rect]:
    """Equal shares can trade places, so let them run from left to right and down."""
    places = sorted(tiles, key=lambda k: (-shares[k], round(tiles[k].y, 6), tiles[k].x))
    return {key: tiles[place] for key, place in zip(tiles, places, strict=True)}


def _shift(old: Rect, new: Rect) -> float:
    """How far the centre moves, as a fraction of the diagonal."""
    across = old.x - new.x + (old.width - new.width) / 2
    down = old.y - new.y + (old.height - new.height) / 2
    return hypot(across, down) / hypot(1, 1)
