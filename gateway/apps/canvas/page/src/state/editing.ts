// Open editors. Their text is saved as it is typed, and is a draft until the server has it.
import { create } from "zustand";
import type { Card } from "../protocol";
import { t } from "../text";
import { midWord } from "./composition";
import { draftKey, draftsUnder, setDraft, typeInComposer } from "./drafts";
import { catchKeys } from "./earlyKeys";
import { offerUndo } from "./history";
import { Disconnected, failUnlessDisconnected, request } from "./socket";
import { fail, notify, state, update } from "./store";

const SAVE_AFTER_MS = 400;
/** Held as a lock while this window lives, so that another can tell which drafts were left behind. */
const WINDOW = crypto.randomUUID();

type Editor = {
  card: string;
  canvas: string;
  /** Names this spell of typing, which is one step of the history. */
  gesture: string;
  key: string;
  text: string;
  /** The text as the server last had it, and as it was when the editor opened. */
  base: string;
  original: string;
  saving?: Promise<void>;
  composing?: boolean;
  /** Its card was deleted under the person's hands, so even text that was saved needs a new one. */
  orphaned?: boolean;
};

const unsaved = ({ text, base, orphaned }: Editor) => text !== base || Boolean(orphaned);
const editors = new Set<Editor>();
const useTexts = create<Record<string, string>>(() => ({}));
const mine = () => [...editors].filter(({ canvas }) => canvas === state().canvas?.id);
const editorOf = (card: string) => mine().find((editor) => editor.card === card);
const publish = () => useTexts.setState(Object.fromEntries(mine().map(({ card, text }) => [card, text])), true);
let timer: number | undefined;

export const useEditing = (card: string) => useTexts((texts): string | undefined => texts[card]);
export const useUnsavedTyping = () => useTexts(() => mine().some(unsaved));
export const isEditing = (card: string) => Boolean(editorOf(card));
export const editable = (card: Card) =>
  card.kind === "question" ? card.status === "done" : card.kind === "note" || card.kind === "block";
const written = (card: Card) => (card.kind === "question" ? (card.shown ?? card.answer ?? "") : card.text);

/** The editor that should take the keyboard when it appears; one that scrolls back into view must not. */
export const justOpened = new Set<string>();

export function startEditing(card: Card | undefined) {
  if (!card || !editable(card) || editorOf(card.id)) return;
  const [text, gesture] = [written(card), crypto.randomUUID()];
  const key = draftKey("edit", `${WINDOW}/${gesture}`);
  editors.add({ card: card.id, canvas: state().canvas!.id, gesture, key, text, base: text, original: text });
  takeKeyboard(card.id);
}

function takeKeyboard(card: string) {
  justOpened.add(card);
  update({ typingIn: card });
  publish();
}

/** A word that an input method is still composing is kept as a draft, and saved once it is chosen. */
export function type(card: string, text: string, composing = false) {
  const editor = editorOf(card);
  if (!editor) return;
  Object.assign(editor, { text, composing });
  keep(editor);
  timer ??= setTimeout(saveTyping, SAVE_AFTER_MS);
}

function keep({ key, card, text, base, gesture }: Editor) {
  setDraft(key, text === base ? undefined : JSON.stringify({ card, text, base, gesture }));
  publish();
}

/** Resolves when the server has all that was typed, or cannot be given it. */
export async function saveTyping() {
  clearTimeout(timer);
  timer = undefined;
  await Promise.all(mine().map(save));
}

async function save(editor: Editor) {
  while (editor.saving) await editor.saving;
  if (editor.composing && midWord()) return;
  if (!unsaved(editor) || state().connection !== "online" || !mine().includes(editor)) return;
  const { card, text, base, gesture } = editor;
  editor.saving = request("edit", { card, text, base, gesture })
    .then((saved) => {
      editor.base = text;
      if (saved.card !== card) {
        Object.assign(editor, { card: saved.card, original: text });
        keptApart(saved.card);
      }
      if (state().cards.has(saved.card) && (editor.orphaned || (saved.card !== card && state().typingIn === card))) {
        editor.orphaned = false;
        catchKeys();
        takeKeyboard(saved.card);
      }
      keep(editor);
    }, failUnlessDisconnected)
    .finally(() => (editor.saving = undefined));
  await editor.saving;
}

function keptApart(id: string) {
  notify({ text: t.keptApart(state().cards.get(id)?.number ?? ""), kind: "warning" });
}

function close(editor: Editor) {
  editors.delete(editor);
  publish();
  if (state().typingIn === editor.card && !document.activeElement?.closest(".ask")) update({ typingIn: null });
}

/** The editor stays open for as long as its text is not saved. */
export async function finishEditing(card: string) {
  const editor = editorOf(card);
  // An orphan's field loses the keyboard too, but the person has not left it.
  if (!editor || editor.orphaned) return;
  await save(editor);
  if (!unsaved(editor)) close(editor);
  else if (state().connection !== "online") fail(new Disconnected(t.notSent));
}

/** Puts the old text back as a step of its own, so that Undo returns what was typed. */
export async function cancelEditing(card: string) {
  const editor = editorOf(card);
  await finishEditing(card);
  if (!editor || editors.has(editor) || editor.text === editor.original) return;
  const back = { card: editor.card, text: editor.original };
  const done = await request("edit", back).catch(fail);
  if (done?.step) offerUndo(t.discarded, done.step);
}

/** Another window or program is taking away these cards, and one of them may have the keyboard. */
export function rescueTyping(removed: string[]) {
  const field = document.hasFocus() ? document.activeElement : null;
  const card = field?.closest<HTMLElement>("[data-card]")?.dataset.card;
  if (!card || !removed.includes(card) || !(field instanceof HTMLTextAreaElement)) return;
  const editor = field.closest(".editor") && editorOf(card);
  if (editor && editor.text !== editor.original) {
    editor.orphaned = true;
    catchKeys();
    void save(editor);
  } else {
    typeInComposer(editor ? "" : field.value);
    if (!editor) setDraft(draftKey("ask", card), undefined);
  }
}

/** An editor with nothing unsaved shows what another window has made of its card. */
export function followCards() {
  for (const editor of mine()) {
    if (editor.saving || unsaved(editor)) continue;
    const card = state().cards.get(editor.card);
    if (!card || !editable(card)) close(editor);
    else if (written(card) !== editor.base) editor.text = editor.base = editor.original = written(card);
  }
  publish();
}

/** Saves what was typed while the server was away, here or in a window that has since closed. */
export async function recoverTyping() {
  await saveTyping();
  const [start, canvas] = [draftKey("edit"), state().canvas?.id];
  await navigator.locks.request(start, async () => {
    const alive = (await navigator.locks.query()).held?.map((lock) => lock.name) ?? [];
    for (const [key, draft] of draftsUnder(start)) {
      if (alive.includes(key.slice(start.length).split("/")[0]) || state().canvas?.id !== canvas) continue;
      const edit = JSON.parse(draft);
      const saved = await request("edit", edit).catch(failUnlessDisconnected);
      if (saved) setDraft(key, undefined);
      if (saved && saved.card !== edit.card) keptApart(saved.card);
    }
  });
}

export function watchTyping() {
  void navigator.locks.request(WINDOW, () => new Promise(() => {}));
  for (const leaving of ["blur", "pagehide"]) addEventListener(leaving, saveTyping);
}
