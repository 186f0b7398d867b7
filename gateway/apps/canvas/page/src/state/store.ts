import { create } from "zustand";
import type { Card, Heading, Hello, Layer, Link, Model, NextSteps, Point, Viewport } from "../protocol";

export type Notice = {
  text: string;
  kind: "news" | "failure" | "warning";
  /** A notice replaces any other on its topic. */
  topic?: string;
  /** The step of the history that its action undoes. */
  step?: number;
  action?: { label: string; run?: () => void; download?: string };
};

/** What belongs to the open canvas, as it is while none is open. */
export const closed = () => ({
  canvas: null as Heading | null,
  openError: null as string | null,
  cards: new Map() as ReadonlyMap<string, Card>,
  links: [] as Link[],
  selected: new Set() as ReadonlySet<string>,
  /** Cards whose height is a guess or out of date, wherever they lie. */
  unmeasured: new Set() as ReadonlySet<string>,
  tidying: false,
  beforeTidy: null as Viewport | null,
  history: { undo: null, redo: null } as NextSteps,
  /** The card that has the keyboard in one of its fields. It is drawn wherever it lies. */
  typingIn: null as string | null,
  reading: null as { path: string; passage?: string } | null,
  models: {} as Record<string, Model[]>,
});

export const useStore = create(() => ({
  ...closed(),
  hello: null as Hello | null,
  connection: "connecting" as "connecting" | "online" | "lost",
  /** Counts connections, so that whatever was read through the last one is read again. */
  epoch: 0,
  wanted: null as string | null,
  notices: [] as Notice[],
  /** Set by the board while it is on the screen. */
  camera: null as Camera | null,
}));

export type Camera = {
  middle(): Point;
  viewport(): Viewport;
  go(viewport: Viewport): void;
  fit(): void;
  zoom(factor: number): void;
  show(card: Card): void;
  sees(card: Card): boolean;
  /** Each way, at least half of the card is in view, or it fills half of the view. */
  seesMuchOf(card: Card): boolean;
  /** Pans until this part of the screen is clear of the composer, without losing its top. */
  raise(box: DOMRect): void;
  /** Pans until this line of text is in view, and clear of the tools and the composer. */
  recall(box: DOMRect): void;
};

export const { getState: state, setState: update } = useStore;
export const useOnline = () => useStore((s) => s.connection === "online");
export const inLayer = (card: Card, layer: Layer) => layer === "all" || (layer === "map") === (card.kind === "block");
export const visibleCards = ({ cards, canvas, typingIn } = state()) =>
  [...cards.values()].filter((card) => card.id === typingIn || inLayer(card, canvas?.layer ?? "all"));

const MOST_NEWS = 3;

export function notify(notice: Notice) {
  const same = (old: Notice) => (old.topic ?? old.text) === (notice.topic ?? notice.text) && old.step === notice.step;
  const all = [...state().notices.filter((old) => !same(old)), notice];
  const stale = all.filter(({ kind }) => kind === "news").slice(0, -MOST_NEWS);
  update({ notices: all.filter((each) => !stale.includes(each)) });
}

export const describe = (error: unknown) => (error instanceof Error ? error.message : String(error));
export const fail = (error: unknown) => notify({ text: describe(error), kind: "failure" });
export const warn = (text: string) => notify({ text, kind: "warning" });
export const dismiss = (notice: Notice) => update({ notices: state().notices.filter((n) => n !== notice) });
