// What the person can do to the open canvas.
import { byNumber, present } from "../layout";
import type { Card, Point } from "../protocol";
import { t } from "../text";
import { draftKey, getDraft, setDraft } from "./drafts";
import { saveGeometry } from "./geometry";
import { attempt } from "./socket";
import { inLayer, notify, state, update } from "./store";

export const select = (ids: Iterable<string>) => update({ selected: new Set(ids) });
export const selection = ({ selected, cards } = state()) => present(selected, cards).sort(byNumber);

/** Brings a card into view, out of a hidden layer if need be. */
export async function reveal(id: string | undefined) {
  const { cards, canvas, camera } = state();
  const card = cards.get(id ?? "");
  if (!card || !canvas) return;
  camera?.show(card);
  if (!inLayer(card, canvas.layer)) await attempt("set_layer", { layer: "all" });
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
  const made = await attempt("ask", { text, sources });
  if (made) select([]);
  void reveal(made?.card);
  return Boolean(made);
}

export async function addNote(at?: Point) {
  const made = await attempt("add_note", { ...at });
  if (made) startEditing(state().cards.get(made.card));
  await reveal(made?.card);
}

export const addFile = async (path: string, at?: Point) => reveal((await attempt("add_file", { path, ...at }))?.card);
export const addPassage = async (path: string, text: string) =>
  reveal((await attempt("add_passage", { path, text }))?.card);

export const busy = (card: Card) => card.status === "queued" || card.status === "running";
export const editable = (card: Card) =>
  card.kind === "question" ? card.status === "done" : card.kind === "note" || card.kind === "block";
const source = (card: Card) => (card.kind === "question" ? (card.shown ?? card.answer ?? "") : card.text);

/** The editor that should take the keyboard when it appears; one that scrolls back into view must not. */
export const justOpened = new Set<string>();

export function startEditing(card: Card | undefined) {
  if (!card || !editable(card) || getDraft(draftKey("edit", card.id)) !== undefined) return;
  justOpened.add(card.id);
  setDraft(draftKey("edit", card.id), source(card));
}

export async function saveEdit(card: Card) {
  const key = draftKey("edit", card.id);
  const text = getDraft(key);
  if (text === undefined) return;
  const saved = text === source(card) || (await attempt("edit", { card: card.id, text }));
  if (saved && getDraft(key) === text) setDraft(key, undefined);
}

export async function remove(cards: Card[]) {
  saveGeometry();
  if (!(await attempt("delete", { cards: cards.map((card) => card.id) }))) return;
  const run = async () => reveal((await attempt("undelete", {}))?.cards[0]);
  const text = cards.length === 1 ? t.deletedOne(cards[0].number) : t.deletedMany(cards.length);
  notify({ text, failure: false, action: { label: t.undo, run } });
}

export async function distill(cards: Card[]) {
  const made = await attempt("distill", { cards: cards.map((card) => card.id) });
  if (!made) return;
  select([]);
  if (state().canvas?.layer !== "all") await attempt("set_layer", { layer: "all" });
  await reveal(made.card);
}

export async function exportCanvas() {
  saveGeometry();
  const done = await attempt("export", {});
  if (done) notify({ text: t.exported(done.path), failure: false, action: { label: t.download, download: done.url } });
}

export async function findAgents() {
  const found = await attempt("agents", {});
  if (found) update({ hello: { ...state().hello!, ...found } });
}
