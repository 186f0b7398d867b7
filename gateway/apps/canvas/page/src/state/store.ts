import { create } from "zustand";
import type { Card, Heading, Hello, Layer, Link, Model, Point, Viewport } from "../protocol";

export type Notice = {
  text: string;
  failure: boolean;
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
  beforeTidy: null as { cards: ReadonlyMap<string, Card>; viewport: Viewport } | null,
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
  /** Pans until this part of the screen is clear of the composer, without losing its top. */
  raise(box: DOMRect): void;
};

export const { getState: state, setState: update } = useStore;
export const useOnline = () => useStore((s) => s.connection === "online");
export const inLayer = (card: Card, layer: Layer) => layer === "all" || (layer === "map") === (card.kind === "block");
export const visibleCards = ({ cards, canvas } = state()) =>
  [...cards.values()].filter((card) => inLayer(card, canvas?.layer ?? "all"));

/** A failure stays until it is dismissed; other news replaces the last. */
export function notify(notice: Notice) {
  const kept = state().notices.filter((old) => old.text !== notice.text && (old.failure || notice.failure));
  update({ notices: [...kept, notice] });
}

export const describe = (error: unknown) => (error instanceof Error ? error.message : String(error));
export const fail = (error: unknown) => notify({ text: describe(error), failure: true });
export const dismiss = (notice: Notice) => update({ notices: state().notices.filter((n) => n !== notice) });
