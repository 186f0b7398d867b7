// Keeps the store in step with the server: which canvas is open, and what has changed on it.
import type { Canvas, Patch, SentCard, ServerEvent } from "../protocol";
import { speak, t } from "../text";
import { watchComposition } from "./composition";
import { followCards, recoverTyping, rescueTyping, watchTyping } from "./editing";
import { accept, forgetGeometry, placeNewCards, reconcile, saveGeometry } from "./geometry";
import { flush } from "./history";
import { announcePresence, watchPresence } from "./presence";
import { watchPresses } from "./presses";
import { connect, Disconnected, failUnlessDisconnected, reconnect, request } from "./socket";
import { closed, describe, fail, inLayer, state, update, warn } from "./store";

export const addressOf = (canvas: string) => `#/canvas/${canvas}`;
const addressed = () => location.hash.match(/^#\/canvas\/(.+)/)?.[1] ?? null;

export function start() {
  update({ wanted: addressed() });
  addEventListener("hashchange", async () => {
    await flush();
    forgetGeometry();
    update({ ...closed(), wanted: addressed(), notices: state().notices.filter((n) => n.kind !== "news") });
    void open().then(recoverTyping);
  });
  addEventListener("pagehide", saveGeometry);
  watchComposition();
  watchPresence();
  watchPresses();
  watchTyping();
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
  const notices = state().notices.filter(({ text }) => text !== t.notSent);
  update({ connection: "online", epoch: state().epoch + 1, notices });
  saveGeometry();
  await recoverTyping();
}

function adopt({ cards, links, history, ...canvas }: Canvas) {
  const kept = new Set(cards.map((card) => card.id));
  const removed = [...state().cards.keys()].filter((id) => !kept.has(id));
  update({ canvas, openError: null });
  apply({ canvas: canvas.id, cards, links, removed, history }, !state().cards.size);
}

/** The latest state of the answer that is coming. A page that falls behind skips the earlier ones. */
let streamed: Extract<ServerEvent, { event: "stream" }> | undefined;

function showStream() {
  const event = streamed;
  const card = event && state().cards.get(event.card);
  streamed = undefined;
  if (card?.status !== "running") return;
  apply({ canvas: event!.canvas, cards: [{ ...card, html: event!.html, activity: event!.activity }] });
}

function receive(event: ServerEvent) {
  switch (event.event) {
    case "hello":
      speak(event.lang);
      update({ hello: event });
      for (const notice of event.notices) warn(notice.message);
      return void resume();
    case "notice":
      return warn(event.message);
    case "patch":
      if (event.cards || event.removed) showStream();
      return apply(event);
    case "stream":
      if (!streamed) setTimeout(showStream);
      return void (streamed = event);
    default:
      fail(JSON.stringify(event));
  }
}

const looks = (card: SentCard) => [card.html, card.text, card.status, card.warnings?.length].join("\0");

function apply(patch: Patch, opening = false) {
  const before = state();
  if (before.canvas?.id !== patch.canvas) return;
  rescueTyping(patch.removed ?? []);
  const canvas = patch.meta ? { ...before.canvas, ...patch.meta } : before.canvas;
  const cards = new Map(before.cards);
  const unmeasured = new Set(before.unmeasured);
  for (const sent of patch.cards ?? []) {
    const old = cards.get(sent.id);
    cards.set(sent.id, { ...sent, ...reconcile(sent, old) });
    if (old ? looks(old) !== looks(sent) : !opening || sent.height === null) unmeasured.add(sent.id);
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
    history: patch.history ?? before.history,
  });
  accept(patch.moved ?? []);
  followCards();
  placeNewCards();
}
