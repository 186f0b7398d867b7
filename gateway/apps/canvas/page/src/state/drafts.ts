// Typed text that the server has not yet accepted. It outlives its card's element and a reload.
import { create } from "zustand";
import { t } from "../text";
import { fail, state } from "./store";

const STORED = "fold-canvas-drafts";

function restore(): Record<string, string> {
  try {
    return JSON.parse(sessionStorage.getItem(STORED) ?? "{}");
  } catch {
    return {};
  }
}

const useDrafts = create(restore);
export const draftKey = (purpose: "ask" | "edit", card = "") => `${state().canvas?.id}/${purpose}/${card}`;
export const useDraft = (key: string) => useDrafts((drafts): string | undefined => drafts[key]);
export const getDraft = (key: string): string | undefined => useDrafts.getState()[key];

export function setDraft(key: string, text: string | undefined) {
  const { [key]: _old, ...others } = useDrafts.getState();
  useDrafts.setState(text === undefined ? others : { ...others, [key]: text }, true);
  try {
    sessionStorage.setItem(STORED, JSON.stringify(useDrafts.getState()));
  } catch {
    fail(t.draftNotKept);
  }
}
