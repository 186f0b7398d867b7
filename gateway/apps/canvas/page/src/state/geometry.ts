// Positions and heights. The page decides them at once, and the server hears a moment later.
import { forest, GUESSED_HEIGHT, makeRoom, present, spotFor } from "../layout";
import type { Card, Place, Point } from "../protocol";
import { Disconnected, failUnlessDisconnected, request } from "./socket";
import { state, update, useStore } from "./store";

/** Apart, because a place sent along with a height could undo a move made in another window. */
const unsent = { places: new Set<string>(), heights: new Set<string>() };
const underway = new Set<typeof unsent>();
/** Cards that this page has drawn: their heights are facts, whatever another window measured. */
const drawn = new Set<string>();
let timer: number | undefined;

export function forgetGeometry() {
  for (const set of [unsent.places, unsent.heights, underway, drawn]) set.clear();
}

/** The server's rectangle for a card, except where this page knows better. */
export function reconcile(sent: Place, mine?: Card) {
  const newer = mine && [unsent, ...underway].some(({ places }) => places.has(sent.id));
  const { x, y, placed } = newer ? mine : sent;
  const height = (drawn.has(sent.id) ? mine?.height : null) ?? sent.height ?? mine?.height ?? GUESSED_HEIGHT;
  return { x, y, placed, height, width: sent.width };
}

function put(cards: Map<string, Card>, changed: Card[], what = unsent.places) {
  for (const card of changed) {
    cards.set(card.id, card);
    what.add(card.id);
  }
  timer ??= setTimeout(saveGeometry, 200);
}

export function saveGeometry() {
  clearTimeout(timer);
  timer = undefined;
  const { cards, connection } = state();
  const ids = new Set([...unsent.places, ...unsent.heights]);
  if (!ids.size || connection !== "online") return;
  const batch = { ...unsent };
  const changes = present(ids, cards).map(({ id, x, y, height }) => ({
    id,
    ...(batch.places.has(id) && { x, y }),
    ...(batch.heights.has(id) && { height }),
  }));
  unsent.places = new Set();
  unsent.heights = new Set();
  underway.add(batch);
  request("move", { cards: changes }).then(
    () => underway.delete(batch),
    (error) => {
      if (underway.delete(batch) && error instanceof Disconnected) {
        for (const id of batch.places) unsent.places.add(id);
        for (const id of batch.heights) unsent.heights.add(id);
      }
      failUnlessDisconnected(error);
    },
  );
}

export function move(places: ReadonlyMap<string, Point>) {
  const cards = new Map(state().cards);
  for (const [id, { x, y }] of places) {
    if (cards.has(id)) put(cards, [{ ...cards.get(id)!, x: Math.round(x), y: Math.round(y) }]);
  }
  update({ cards, beforeTidy: null });
}

/** Finds room for the cards that came without a place. */
export function placeNewCards() {
  const { camera } = state();
  const homeless = [...state().cards.values()].filter((card) => !card.placed);
  if (!camera || !homeless.length) return;
  const cards = new Map(state().cards);
  const middle = camera.middle();
  // Blocks that come together make one row, under all that they cite.
  const cited = homeless.flatMap((card) => card.cites);
  for (const card of homeless) {
    const otherwise = { x: middle.x - card.width / 2, y: middle.y - GUESSED_HEIGHT * 1.5 };
    const spot = spotFor(card, card.kind === "block" ? cited : card.sources, cards, otherwise);
    put(cards, [{ ...card, ...spot, placed: true }]);
  }
  update({ cards });
}

export function measured(heights: Iterable<[id: string, height: number]>) {
  const cards = new Map(state().cards);
  const unmeasured = new Set(state().unmeasured);
  let changed = false;
  for (const [id, height] of heights) {
    const card = cards.get(id);
    if (!card || !height) continue;
    drawn.add(id);
    if (unmeasured.delete(id) || height !== card.height) {
      const now = { ...card, height };
      if (height > card.height) put(cards, makeRoom(now, card.height, cards));
      put(cards, [now], unsent.heights);
      changed = true;
    }
  }
  if (changed) update({ cards, unmeasured });
}

export async function tidy() {
  const { camera, canvas, cards: before } = state();
  if (!camera || !before.size) return;
  const beforeTidy = state().beforeTidy ?? { cards: before, viewport: camera.viewport() };
  // A stored height may be from before the answer ended, or from another screen's fonts.
  const doubtful = [...before.keys()].filter((id) => !drawn.has(id));
  update({ tidying: true, unmeasured: new Set([...state().unmeasured, ...doubtful]) });
  await allMeasured();
  if (state().canvas?.id !== canvas?.id) return;
  move(forest(state().cards));
  update({ beforeTidy, tidying: false });
  camera.fit();
  saveGeometry();
}

export function undoTidy() {
  const { beforeTidy, camera } = state();
  if (!beforeTidy) return;
  move(beforeTidy.cards);
  const cards = new Map(state().cards);
  for (const [id, { height }] of beforeTidy.cards) {
    const card = cards.get(id);
    if (card && card.height > height) put(cards, makeRoom(card, height, cards));
  }
  update({ cards });
  camera?.go(beforeTidy.viewport);
  saveGeometry();
}

function allMeasured() {
  return new Promise<void>((done) => {
    if (!state().unmeasured.size) return done();
    const stop = useStore.subscribe(({ unmeasured }) => {
      if (unmeasured.size) return;
      stop();
      done();
    });
  });
}
