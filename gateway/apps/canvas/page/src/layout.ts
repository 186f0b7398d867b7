// Where cards go. Pure functions of rectangles and numbers.
import type { Card, Point, Rect } from "./protocol";

export const GUESSED_HEIGHT = 160;
const ACROSS = 40;
const DOWN = 72;
const CLEARANCE = 24;

type Cards = ReadonlyMap<string, Card>;

export const bottom = (rect: Rect) => rect.y + rect.height;
export const right = (rect: Rect) => rect.x + rect.width;

export function overlap(a: Rect, b: Rect, below = 0): boolean {
  return a.x < right(b) && b.x < right(a) && a.y < bottom(b) + below && b.y < bottom(a) + below;
}

export function bounds(rects: Rect[]): Rect {
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  return { x, y, width: Math.max(...rects.map(right)) - x, height: Math.max(...rects.map(bottom)) - y };
}

export const present = (ids: Iterable<string>, cards: Cards) => [...ids].flatMap((id) => cards.get(id) ?? []);

const numeric = new Intl.Collator("en", { numeric: true });

/** 1.2 before 1.10, and joint questions after their plain siblings. */
export function byNumber(a: Card, b: Card): number {
  const joint = (card: Card) => Number(/\]\.\d+$/.test(card.number));
  return joint(a) - joint(b) || numeric.compare(a.number, b.number);
}

/** Below the cards that it came from, else at `otherwise`; then rightwards until there is room. */
export function spotFor(card: Card, from: string[], cards: Cards, otherwise: Point): Point {
  const origins = present(from, cards);
  const spot = { ...otherwise, width: card.width, height: card.height };
  if (origins.length) {
    const above = bounds(origins);
    spot.x = above.x + (above.width - card.width) / 2;
    spot.y = bottom(above) + DOWN;
  }
  const others = [...cards.values()].filter((other) => other.placed && other.id !== card.id);
  for (const other of others.sort((a, b) => a.x - b.x)) {
    const wide = { ...other, x: other.x - CLEARANCE, width: other.width + 2 * CLEARANCE };
    if (overlap(spot, wide, CLEARANCE)) spot.x = right(other) + ACROSS;
  }
  return { x: Math.round(spot.x), y: Math.round(spot.y) };
}

/** The cards that must move down now that `grown` is taller, and those that they then press on. */
export function makeRoom(grown: Card, heightBefore: number, cards: Cards): Card[] {
  const pressing = [{ was: { ...grown, height: heightBefore }, now: grown }];
  const lower = [...cards.values()].filter((card) => card.y > grown.y).sort((a, b) => a.y - b.y);
  for (const card of lower) {
    let y = card.y;
    for (const { was, now } of pressing) {
      // Cards that the person laid over one another stay so.
      if (card.x >= right(now) || now.x >= right(card) || overlap(was, card)) continue;
      const gap = Math.min(card.y - bottom(was), card.sources.includes(now.id) ? DOWN : CLEARANCE);
      y = Math.max(y, bottom(now) + gap);
    }
    if (y > card.y) pressing.push({ was: card, now: { ...card, y } });
  }
  return pressing.slice(1).map(({ now }) => now);
}

/**
 * A forest by lineage alone: children below, siblings by number, each subtree in its own columns.
 * Map blocks have no lineage, and make a row of their own under the conversation.
 */
export function forest(cards: Cards): Map<string, Point> {
  const above = ancestry(cards);
  const sorted = [...cards.values()].sort(byNumber);
  const children = Map.groupBy(sorted, (card) => above.get(card)![0]);
  const columns = new Map<Card, number>();

  /** Lays a subtree out from `left`, and returns where the next one may start. */
  function spread(card: Card, left: number): number {
    const below = children.get(card) ?? [];
    const end = below.reduce((next, child) => spread(child, next), left);
    const x = below.length ? Math.round((columns.get(below[0])! + columns.get(below.at(-1)!)!) / 2) : left;
    columns.set(card, x);
    return Math.max(end, x + card.width + ACROSS);
  }

  const places = new Map<string, Rect>();
  for (const map of [false, true]) {
    const top = Math.max(0, ...[...places.values()].map((place) => bottom(place) + 2 * DOWN));
    const roots = sorted.filter((card) => !above.get(card)!.length && (card.kind === "block") === map);
    roots.reduce((left, root) => spread(root, left) + ACROSS, 0);
    for (const [card, origins] of above) {
      if (!columns.has(card) || places.has(card.id)) continue;
      const placed = origins.flatMap((origin) => places.get(origin.id) ?? []);
      const y = Math.max(top, ...placed.map((origin) => bottom(origin) + DOWN));
      places.set(card.id, { ...card, x: columns.get(card)!, y });
    }
  }
  return places;
}

/** Each card's sources, or its nearest ancestor if they are deleted. Sources come first in the map. */
function ancestry(cards: Cards): Map<Card, Card[]> {
  const numbered = new Map([...cards.values()].map((card) => [card.number, card]));
  const found = new Map<Card, Card[]>();
  const seen = new Set<Card>();
  function visit(card: Card) {
    if (seen.has(card)) return;
    seen.add(card);
    let origins = present(card.sources, cards);
    for (let number = card.number; !origins.length && /\.\d+$/.test(number);) {
      number = number.replace(/\.\d+$/, "");
      origins = present([number], numbered);
    }
    origins.forEach(visit);
    // A file edited by hand may hold a loop; the line that closes it is not followed.
    found.set(
      card,
      origins.filter((origin) => found.has(origin)),
    );
  }
  cards.forEach(visit);
  return found;
}
