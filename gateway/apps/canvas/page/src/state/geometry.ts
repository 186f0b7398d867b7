// Positions and heights. The page decides them at once, and the server hears a moment later.
import { bottom, forest, GUESSED_HEIGHT, makeRoom, overlap, present, spotFor } from "../layout";
import { type Card, type Gesture, type Place, type Point, type Reason, REASONS } from "../protocol";
import { Disconnected, failUnlessDisconnected, request } from "./socket";
import { state, update, useStore, visibleCards } from "./store";

/** Apart, because a place sent along with a height could undo a move made in another window. */
const unsent = { places: new Map<string, Reason>(), heights: new Set<string>() };
const underway = new Set<typeof unsent>();
/** Cards that this page has drawn: their heights are facts, whatever another window measured. */
const drawn = new Set<string>();
let timer: number | undefined;
/** The drag, run of arrow keys or tidying that is under way. It is one step of the history. */
let gesture: (Gesture & { cards: string }) | undefined;
let answered: Promise<unknown> = Promise.resolve();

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

function owe(id: string, why: Reason) {
  const before = unsent.places.get(id);
  if (!before || REASONS.indexOf(before) < REASONS.indexOf(why)) unsent.places.set(id, why);
}

function put(cards: Map<string, Card>, changed: Card[], why: Reason | "height") {
  for (const card of changed) {
    cards.set(card.id, card);
    if (why === "height") unsent.heights.add(card.id);
    else owe(card.id, why);
  }
  timer ??= setTimeout(saveGeometry, 200);
}

/** Resolves when the server has answered. */
export function saveGeometry() {
  clearTimeout(timer);
  timer = undefined;
  const { cards, connection } = state();
  const ids = new Set([...unsent.places.keys(), ...unsent.heights]);
  if (!ids.size || connection !== "online") return answered;
  const batch = { ...unsent };
  const changes = present(ids, cards).map(({ id, x, y, height }) => ({
    id,
    ...(batch.places.has(id) && { x, y, why: batch.places.get(id) }),
    ...(batch.heights.has(id) && { height }),
  }));
  unsent.places = new Map();
  unsent.heights = new Set();
  underway.add(batch);
  return (answered = request("move", { cards: changes, action: gesture?.action, gesture: gesture?.gesture }).then(
    ({ moved }) => underway.delete(batch) && accept(moved),
    (error) => {
      if (underway.delete(batch) && error instanceof Disconnected) {
        for (const [id, why] of batch.places) owe(id, why);
        for (const id of batch.heights) unsent.heights.add(id);
      }
      failUnlessDisconnected(error);
    },
  ));
}

/** Takes the places that the server has settled on. */
export function accept(places: Place[]) {
  const changed = places.flatMap((place) => {
    const old = state().cards.get(place.id);
    const now = reconcile(place, old);
    return old && (now.x !== old.x || now.y !== old.y || now.height !== old.height) ? { ...old, ...now } : [];
  });
  if (changed.length) update({ cards: new Map([...state().cards, ...changed.map((card) => [card.id, card] as const)]) });
}

export function endGesture() {
  void saveGeometry();
  gesture = undefined;
}

export function move(places: ReadonlyMap<string, Point>, action: Gesture["action"] = "move") {
  const moving = [action, ...places.keys()].join();
  if (gesture?.cards !== moving) {
    endGesture();
    gesture = { action, cards: moving, gesture: crypto.randomUUID() };
  }
  const cards = new Map(state().cards);
  for (const [id, { x, y }] of places) {
    if (cards.has(id)) put(cards, [{ ...cards.get(id)!, x: Math.round(x), y: Math.round(y) }], "hand");
  }
  update({ cards });
}

/** Every window finds a place for a new card. The one that made the card has the last word. */
export function claim(id: string) {
  if (unsent.places.has(id)) owe(id, "put");
  void saveGeometry();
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
    put(cards, [{ ...card, ...spot, placed: true }], "guess");
  }
  update({ cards });
}

export function measured(heights: Iterable<[id: string, height: number]>) {
  const cards = new Map(state().cards);
  const unmeasured = new Set(state().unmeasured);
  const { camera } = state();
  let changed = false;
  let shrunk: Card | undefined;
  for (const [id, height] of heights) {
    const card = cards.get(id);
    if (!card || !height) continue;
    drawn.add(id);
    if (unmeasured.delete(id) || height !== card.height) {
      const now = { ...card, height };
      if (height > card.height) put(cards, makeRoom(now, card.height, cards), "push");
      if (height < card.height && camera?.sees(card) && !camera.sees(now)) shrunk = now;
      put(cards, [now], "height");
      changed = true;
    }
  }
  if (changed) update({ cards, unmeasured });
  // The view was on the end of a long card that is now shorter, and would be left empty.
  if (shrunk && camera && !visibleCards().some(camera.sees)) {
    const height = Math.min(shrunk.height, 2 * GUESSED_HEIGHT);
    camera.show({ ...shrunk, y: bottom(shrunk) - height, height });
  }
}

export async function tidy() {
  const { camera, canvas, cards: before } = state();
  if (!camera || !before.size) return;
  const again = state().history.undo?.action === "tidy" && state().beforeTidy;
  const beforeTidy = again || camera.viewport();
  // A stored height may be from before the answer ended, or from another screen's fonts.
  const doubtful = [...before.keys()].filter((id) => !drawn.has(id));
  update({ tidying: true, unmeasured: new Set([...state().unmeasured, ...doubtful]) });
  await allMeasured();
  if (state().canvas?.id !== canvas?.id) return;
  move(forest(state().cards), "tidy");
  update({ beforeTidy, tidying: false });
  camera.fit();
  endGesture();
}

/** After an Undo: a card's old place may have been taken, and others may have grown since they stood there. */
export function settle(restored: string[], heights: Record<string, number>) {
  const cards = new Map(state().cards);
  const others = [...cards.values()].filter(({ id }) => !restored.includes(id));
  for (const card of present(restored, cards)) {
    if (!others.some((other) => overlap(card, other))) continue;
    put(cards, [{ ...card, ...spotFor(card, [], cards, { x: card.x, y: card.y }) }], "put");
  }
  for (const [id, height] of Object.entries(heights)) {
    const card = cards.get(id);
    if (card && card.height > height) put(cards, makeRoom(card, height, cards), "push");
  }
  update({ cards });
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
