import type { ReactFlowInstance } from "@xyflow/react";
import { bounds, overlap } from "../layout";
import type { Viewport } from "../protocol";
import { type Camera, visibleCards } from "../state/store";

export const MIN_ZOOM = 0.002;
export const MAX_ZOOM = 2;
/** Below this zoom a card's text cannot be read, and only its number and title are painted. */
export const FAR = 0.5;
/** The board's edges, which the tools and the composer float over. */
const MARGIN = { side: 32, top: 72, bottom: 96 };
/** The composer is this much taller while a card is selected. */
const SELECTION_ROW = 40;
/** A new card is shown with room for its answer. */
const EXPECTED_HEIGHT = 340;

const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));

/** Moves the view. It reads the store, since from afar React Flow holds few of the cards. */
export function cameraOn(flow: ReactFlowInstance, element: HTMLElement): Camera & { framing(): Viewport } {
  const room = () => ({
    x: MARGIN.side,
    y: MARGIN.top,
    width: Math.max(100, element.clientWidth - 2 * MARGIN.side),
    height: Math.max(100, element.clientHeight - MARGIN.top - MARGIN.bottom),
  });
  const go = (viewport: Viewport) => {
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    void flow.setViewport(viewport, { duration: still ? 0 : 250, interpolate: "linear" });
  };
  const middle = () => {
    const { x, y, zoom } = flow.getViewport();
    return { x: (element.clientWidth / 2 - x) / zoom, y: (element.clientHeight / 2 - y) / zoom };
  };
  const view = () => {
    const [{ x, y, zoom }, free] = [flow.getViewport(), room()];
    return { x: (free.x - x) / zoom, y: (free.y - y) / zoom, width: free.width / zoom, height: free.height / zoom };
  };
  const framing = () => {
    const cards = visibleCards();
    if (!cards.length) return flow.getViewport();
    const [all, free] = [bounds(cards), room()];
    const zoom = clamp(Math.min(free.width / all.width, free.height / all.height), MIN_ZOOM, 1);
    return {
      x: free.x + (free.width - all.width * zoom) / 2 - all.x * zoom,
      y: free.y + (free.height - all.height * zoom) / 2 - all.y * zoom,
      zoom,
    };
  };
  return {
    go,
    middle,
    framing,
    viewport: flow.getViewport,
    fit: () => go(framing()),
    zoom(factor) {
      const at = middle();
      const zoom = clamp(flow.getZoom() * factor, MIN_ZOOM, MAX_ZOOM);
      go({ x: element.clientWidth / 2 - at.x * zoom, y: element.clientHeight / 2 - at.y * zoom, zoom });
    },
    raise(box) {
      const [now, board] = [flow.getViewport(), element.getBoundingClientRect()];
      const by = Math.min(box.bottom - board.bottom + MARGIN.bottom, box.top - board.top - MARGIN.top);
      if (by > 0) go({ ...now, y: now.y - by });
    },
    recall(box) {
      const [now, free, board] = [flow.getViewport(), room(), element.getBoundingClientRect()];
      const [top, bottom] = [board.y + free.y, board.y + free.y + free.height - SELECTION_ROW];
      const outside = Math.max(board.left - box.left, box.right - board.right);
      const beside = outside > (box.width <= free.width ? 0 : box.width);
      const x = beside ? board.x + free.x + (free.width - box.width) / 2 - box.x : 0;
      const near = box.bottom > board.top && box.top < board.bottom;
      const y = near ? Math.min(bottom - box.bottom, Math.max(0, top - box.top)) : (top + bottom) / 2 - box.bottom;
      if (x || y) void flow.setViewport({ ...now, x: now.x + x, y: now.y + y });
    },
    sees: (card) => overlap(card, view()),
    seesMuchOf(card) {
      const { x, y, width, height } = view();
      const much = (start: number, size: number, from: number, span: number) =>
        Math.min(start + size, from + span) - Math.max(start, from) >= Math.min(size, span) / 2;
      return much(card.x, card.width, x, width) && much(card.y, card.height, y, height);
    },
    show(card) {
      const [now, free] = [flow.getViewport(), room()];
      const zoom = now.zoom < FAR ? 1 : now.zoom;
      /** Along one axis: the least move that shows the card, or to the middle if it is a long way off. */
      const shift = (offset: number, start: number, size: number, from: number, span: number) => {
        const slack = Math.max(0, span - size * zoom);
        const at = offset + start * zoom;
        const near = zoom === now.zoom && at > from - span && at < from + 2 * span;
        return (near ? clamp(at, from, from + slack) : from + slack / 2) - start * zoom;
      };
      go({
        x: shift(now.x, card.x, card.width, free.x, free.width),
        y: shift(now.y, card.y, Math.max(card.height, EXPECTED_HEIGHT), free.y, free.height),
        zoom,
      });
    },
  };
}
