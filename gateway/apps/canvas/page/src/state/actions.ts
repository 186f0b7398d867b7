// What the person can do to the open canvas.
import { byNumber, present } from "../layout";
import type { Card, Point } from "../protocol";
import { t } from "../text";
import { typeInComposer } from "./drafts";
import { catchKeys } from "./earlyKeys";
import { startEditing } from "./editing";
import { claim } from "./geometry";
import { flush, offerUndo } from "./history";
import { attempt } from "./socket";
import { inLayer, notify, state, update } from "./store";

export const select = (ids: Iterable<string>) => update({ selected: new Set(ids) });
export const selection = ({ selected, cards } = state()) => present(selected, cards).sort(byNumber);

/** Brings a card into view, out of a hidden layer if need be. */
export async function reveal(id: string | undefined) {
  const { cards, canvas, camera } = state();
  const card = cards.get(id ?? "");
  if (!card || !canvas) return;
  claim(card.id);
  if (!inLayer(card, canvas.layer)) await attempt("set_layer", { layer: "all" });
  camera?.show(card);
}

export async function visit(id: string) {
  await reveal(id);
  select([id]);
  // The card may have no element until the view has reached it.
  let frames = 120;
  const from = document.activeElement;
  (function focus() {
    if (document.activeElement !== from && document.activeElement !== document.body) return;
    const node = document.querySelector<HTMLElement>(`.react-flow__node-card[data-id="${CSS.escape(id)}"]`);
    if (node) node.focus({ preventScroll: true });
    else if (frames--) requestAnimationFrame(focus);
  })();
}

/** Resolves to whether the question was taken. */
export async function ask(text: string, sources: string[]): Promise<boolean> {
  await flush();
  const made = await attempt("ask", { text, sources });
  if (made) select([]);
  void reveal(made?.card);
  return Boolean(made);
}

export async function addNote(at?: Point) {
  const canvas = state().canvas?.id;
  catchKeys();
  const made = await attempt("add_note", { ...at });
  if (made && state().canvas?.id === canvas) startEditing(state().cards.get(made.card));
  else typeInComposer();
  await reveal(made?.card);
}

export const addFile = async (path: string, at?: Point) => reveal((await attempt("add_file", { path, ...at }))?.card);
export const addPassage = async (path: string, text: string) =>
  reveal((await attempt("add_passage", { path, text }))?.card);

export const busy = (card: Card) => card.status === "queued" || card.status === "running";
export const running = ({ cards } = state()) => [...cards.values()].find((card) => card.status === "running");
export const stop = (card: Card) => attempt("cancel", { card: card.id });

/** Escape lets go of a selection; with none, it stops the answer that is coming. */
export function escape() {
  const [card, { selected }] = [running(), state()];
  if (card && (!selected.size || selected.has(card.id))) void stop(card);
  else select([]);
}

export async function remove(cards: Card[]) {
  await flush();
  const done = await attempt("delete", { cards: cards.map((card) => card.id) });
  if (done) offerUndo(cards.length === 1 ? t.deletedOne(cards[0].number) : t.deletedMany(cards.length), done.step);
}

export async function unlink(link: string) {
  const done = await attempt("unlink", { link });
  if (done) offerUndo(t.unlinked, done.step);
}

export async function distill(cards: Card[]) {
  await flush();
  const made = await attempt("distill", { cards: cards.map((card) => card.id) });
  if (!made) return;
  select([]);
  if (state().canvas?.layer !== "all") await attempt("set_layer", { layer: "all" });
  await reveal(made.card);
}

export async function exportCanvas() {
  await flush();
  const done = await attempt("export", {});
  if (done) notify({ text: t.exported(done.path), kind: "news", action: { label: t.download, download: done.url } });
}

export async function findAgents() {
  const found = await attempt("agents", {});
  if (found) update({ hello: { ...state().hello!, ...found } });
}
