// Keeps the store in step with the server: which canvas is open, and what has changed on it.
import type { Canvas, Card, Patch, SentCard, ServerEvent } from "../protocol";
import { speak } from "../text";
import { forgetGeometry, placeNewCards, reconcile, saveGeometry } from "./geometry";
import { announcePresence, watchPresence } from "./presence";
import { connect, Disconnected, failUnlessDisconnected, reconnect, request } from "./socket";
import { closed, describe, fail, inLayer, state, update } from "./store";

export const addressOf = (canvas: string) => `#/canvas/${canvas}`;
const addressed = () => location.hash.match(/^#\/canvas\/(.+)/)?.[1] ?? null;

export function start() {
  update({ wanted: addressed() });
  addEventListener("hashchange", () => {
    saveGeometry();
    forgetGeometry();
    update({ ...closed(), wanted: addressed(), notices: state().notices.filter((n) => n.failure) });
    void open();
  });
  addEventListener("pagehide", saveGeometry);
  watchPresence();
  connect(receive);
}

export function refresh() {
  saveGeometry();
  if (state().connection === "online") update({ connection: "connecting" });
  reconnect();
}

async function open() {
  const { wanted } = state();
  try {
    if (wanted) {
      const { canvas } = await request("open", { canvas: wanted });
      if (state().wanted === wanted) adopt(canvas);
    } else await request("close", {}).catch(failUnlessDisconnected);
  } catch (error) {
    if (error instanceof Disconnected) return;
    if (state().wanted === wanted) update({ ...closed(), openError: describe(error) });
  }
}

/** Online only once the canvas is open again: until then the server would refuse every change. */
async function resume() {
  await open();
  if (!(await announcePresence())) return;
  update({ connection: "online", epoch: state().epoch + 1 });
  saveGeometry();
}

function adopt({ cards, links, ...canvas }: Canvas) {
  const kept = new Set(cards.map((card) => card.id));
  const removed = [...state().cards.keys()].filter((id) => !kept.has(id));
  update({ canvas, openError: null });
  apply({ canvas: canvas.id, cards, links, removed }, !state().cards.size);
}

function receive(event: ServerEvent) {
  switch (event.event) {
    case "hello":
      speak(event.lang);
      update({ hello: event });
      for (const notice of event.notices) fail(notice.message);
      return void resume();
    case "notice":
      return fail(event.message);
    case "patch":
      return apply(event);
    case "stream": {
      const card = state().cards.get(event.card);
      return card && apply({ canvas: event.canvas, cards: [{ ...card, html: event.html, activity: event.activity }] });
    }
    default:
      fail(JSON.stringify(event));
  }
}

const looks = (card: SentCard) => [card.html, card.text, card.status, card.warnings?.length].join("\0");

function apply(patch: Patch, opening = false) {
  const before = state();
  if (before.canvas?.id !== patch.canvas) return;
  const canvas = patch.meta ? { ...before.canvas, ...patch.meta } : before.canvas;
  const cards = new Map(before.cards);
  const unmeasured = new Set(before.unmeasured);
  let rearranged = false;
  const put = (card: Card, old?: Card) => {
    rearranged ||= card.x !== old?.x || card.y !== old.y;
    cards.set(card.id, card);
  };
  for (const sent of patch.cards ?? []) {
    const old = cards.get(sent.id);
    put({ ...sent, ...reconcile(sent, old) }, old);
    if (old ? looks(old) !== looks(sent) : !opening || sent.height === null) unmeasured.add(sent.id);
  }
  for (const place of patch.moved ?? []) {
    const old = cards.get(place.id);
    if (!old) continue;
    const now = reconcile(place, old);
    if (now.x !== old.x || now.y !== old.y || now.height !== old.height) put({ ...old, ...now }, old);
  }
  for (const id of patch.removed ?? []) {
    cards.delete(id);
    unmeasured.delete(id);
  }
  const selected = [...before.selected].filter((id) => cards.has(id) && inLayer(cards.get(id)!, canvas.layer));
  update({
    canvas,
    cards,
    unmeasured,
    links: patch.links ?? before.links,
    selected: selected.length === before.selected.size ? before.selected : new Set(selected),
    beforeTidy: rearranged ? null : before.beforeTidy,
  });
  placeNewCards();
}
