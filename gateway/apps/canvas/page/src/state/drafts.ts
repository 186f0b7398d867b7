// Typed text that the server has not yet accepted. It is kept in the browser, so that it outlives
// its card's element, a reload and the window. Every window shows the same drafts.
import { create } from "zustand";
import { t } from "../text";
import { handOver } from "./earlyKeys";
import { fail, state } from "./store";

const PREFIX = "fold-canvas/";

function stored(): Record<string, string> {
  try {
    return Object.fromEntries(Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX)));
  } catch {
    return {};
  }
}

const useDrafts = create(stored);
addEventListener("storage", ({ key }) => key && remember(key, localStorage.getItem(key) ?? undefined));

export const draftKey = (purpose: "ask" | "edit" | "name", of = "") => `${PREFIX}${state().canvas?.id}/${purpose}/${of}`;
export const useDraft = (key: string) => useDrafts((drafts): string | undefined => drafts[key]);
export const getDraft = (key: string): string | undefined => useDrafts.getState()[key];
export const draftsUnder = (start: string) => Object.entries(stored()).filter(([key]) => key.startsWith(start));

function remember(key: string, text: string | undefined) {
  const { [key]: _old, ...others } = useDrafts.getState();
  useDrafts.setState(text === undefined ? others : { ...others, [key]: text }, true);
}

export function setDraft(key: string, text: string | undefined) {
  remember(key, text);
  try {
    if (text === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {
    fail(t.draftNotKept);
  }
}

/** Keys that have lost their field go on in the composer, after `text`, and are not taken for shortcuts. */
export function typeInComposer(text = "") {
  const [key, field] = [draftKey("ask"), document.querySelector<HTMLTextAreaElement>(".composer textarea")];
  if (text) setDraft(key, [getDraft(key), text].filter(Boolean).join("\n"));
  if (!field) return;
  field.value = getDraft(key) ?? "";
  handOver(field, (all) => setDraft(key, all));
}
