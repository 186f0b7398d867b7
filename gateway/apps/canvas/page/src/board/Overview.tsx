// The board from afar, painted on one bitmap: hundreds of elements in view would not pan smoothly.
// From nearby it holds only the long lines.
import { useReactFlowStoreApi } from "@xyflow/react";
import { useEffect, useRef } from "react";
import { bottom, overlap, right } from "../layout";
import type { Card, Rect } from "../protocol";
import { busy } from "../state/actions";
import { t } from "../text";
import { type Line, stacked } from "./graph";

type Scene = { lines: Line[]; cards?: Card[]; selected?: ReadonlySet<string> };
type Pen = CanvasRenderingContext2D;
type Palette = (name: string) => string;

const TITLE = { size: 34, leading: 44, padding: 22 };
/** The zooms below which titles, and then numbers, would be specks. */
const LEGIBLE = { title: 0.17, number: 0.085 };

/** Pixels painted beyond each edge. Within them, panning only slides the bitmap. */
const OVERSCAN = 300;
/** While pinching, the bitmap is stretched by up to this factor before it is painted again. */
const STRETCH = 1.3;

export function Overview(scene: Scene) {
  const { viewportStore } = useReactFlowStoreApi();
  const surface = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const bitmap = surface.current!;
    const dark = matchMedia("(prefers-color-scheme: dark)");
    let painted: { view: Rect; zoom: number };
    let frame = 0;
    let settling: number | undefined;

    function inView(beyond: number) {
      const { width, height, transform } = viewportStore.getState();
      const [x, y, zoom] = transform;
      const [left, top] = [x, y].map((offset) => -(offset + beyond) / zoom);
      return {
        view: { x: left, y: top, width: (width + 2 * beyond) / zoom, height: (height + 2 * beyond) / zoom },
        zoom,
      };
    }
    function repaint() {
      painted = inView(OVERSCAN);
      paint(bitmap, scene, painted.view, painted.zoom);
      bitmap.style.transform = `translate(${-OVERSCAN}px, ${-OVERSCAN}px)`;
    }
    function follow() {
      frame = 0;
      clearTimeout(settling);
      const { view, zoom } = inView(0);
      const scale = zoom / painted.zoom;
      const whole = painted.view;
      const covered =
        whole.x <= view.x && whole.y <= view.y && right(view) <= right(whole) && bottom(view) <= bottom(whole);
      if (!covered || scale > STRETCH) return repaint();
      const [x, y] = [whole.x - view.x, whole.y - view.y].map((offset) => Math.round(offset * zoom));
      bitmap.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
      if (scale !== 1) settling = setTimeout(repaint, 120);
    }

    repaint();
    dark.onchange = repaint;
    const stop = viewportStore.subscribe(() => void (frame ||= requestAnimationFrame(follow)));
    return () => {
      stop();
      cancelAnimationFrame(frame);
      clearTimeout(settling);
      dark.onchange = null;
    };
  }, [scene.cards, scene.lines, scene.selected]);
  const label = scene.cards && t.overview(scene.cards.length);
  return <canvas className="overview" ref={surface} role={label && "img"} aria-label={label} />;
}

function paint(bitmap: HTMLCanvasElement, scene: Scene, view: Rect, zoom: number) {
  const palette = paletteOf(bitmap);
  const density = zoom * devicePixelRatio;
  const [width, height] = [view.width, view.height].map((size) => Math.round(size * density));
  if (bitmap.width !== width || bitmap.height !== height) Object.assign(bitmap, { width, height });
  bitmap.style.width = `${width / devicePixelRatio}px`;
  const pen = bitmap.getContext("2d", { alpha: false })!;
  pen.resetTransform();
  pen.fillStyle = palette("--board");
  pen.fillRect(0, 0, width, height);
  pen.setTransform(density, 0, 0, density, -view.x * density, -view.y * density);
  paintLines(pen, scene.lines, view, zoom, palette);
  for (const card of scene.cards ?? []) {
    if (overlap(card, view)) paintCard(pen, card, Boolean(scene.selected?.has(card.id)), zoom, palette);
  }
}

function paletteOf(element: Element): Palette {
  const style = getComputedStyle(element);
  const known: Record<string, string> = {};
  return (name) => (known[name] ??= style.getPropertyValue(name));
}

function paintLines(pen: Pen, lines: Line[], view: Rect, zoom: number, palette: Palette) {
  // No wider than one pixel of the screen: such lines are far quicker to paint.
  pen.lineWidth = 0.99 / zoom / devicePixelRatio;
  for (const line of lines) {
    const { kind, from, to } = line;
    const link = kind === "link";
    const [ax, ay] = link ? [right(from), from.y + from.height / 2] : [from.x + from.width / 2, bottom(from)];
    const [bx, by] = link ? [stacked(line) ? right(to) : to.x, to.y + to.height / 2] : [to.x + to.width / 2, to.y];
    const span = { x: Math.min(ax, bx), y: Math.min(ay, by), width: Math.abs(ax - bx), height: Math.abs(ay - by) };
    if (!overlap(span, view)) continue;
    const bend = stacked(line) ? Math.max(ax, bx) + 100 : (ax + bx) / 2;
    pen.strokeStyle = palette(`--${kind}-line`);
    pen.beginPath();
    pen.moveTo(ax, ay);
    if (link) pen.bezierCurveTo(bend, ay, bend, by, bx, by);
    else pen.bezierCurveTo(ax, (ay + by) / 2, bx, (ay + by) / 2, bx, by);
    pen.stroke();
  }
}

function paintCard(pen: Pen, card: Card, selected: boolean, zoom: number, palette: Palette) {
  const { x, y, width, height, kind } = card;
  const alarm = card.status === "failed" ? "--warn" : busy(card) ? "--good" : null;
  const edge = (selected || alarm ? 2 : 1) / zoom;
  if (zoom < LEGIBLE.number) {
    pen.fillStyle = palette(selected ? "--ink" : (alarm ?? `--${kind}-ink`));
    return pen.fillRect(x, y, Math.max(width, edge), Math.max(height, 2 * edge));
  }
  pen.fillStyle = palette(selected ? "--accent" : (alarm ?? `--${kind}-edge`));
  pen.fillRect(x - edge, y - edge, width + 2 * edge, height + 2 * edge);
  pen.fillStyle = palette(`--${kind}-paper`);
  pen.fillRect(x, y, width, height);

  const { size, leading, padding } = TITLE;
  const titled = zoom >= LEGIBLE.title;
  pen.textBaseline = "top";
  pen.font = `700 ${titled ? size : 84}px ${palette("--font")}`;
  pen.fillStyle = palette(`--${kind}-ink`);
  pen.fillText(card.number, x + padding, y + padding, width - 2 * padding);
  if (!titled) return;
  pen.font = `${size}px ${palette("--font")}`;
  pen.fillStyle = palette("--ink");
  const rows = wrapped(pen, card);
  rows.forEach((row, n) => pen.fillText(row, x + padding, y + padding + (n + 1) * leading));
  if (!card.html) return;
  // Bars stand for the text.
  pen.fillStyle = palette("--rule");
  for (let top = y + padding + (rows.length + 1.3) * leading; top < y + height - leading; top += leading * 0.8) {
    pen.fillRect(x + padding, top, width - 2 * padding, 10);
  }
}

/** A Chinese character with its punctuation, or a word with its space. */
const UNBROKEN = /\p{Script=Han}\p{P}*\s*|[^\s\p{Script=Han}]+\s*/gu;
const rowsOf = new WeakMap<Card, string[]>();

function wrapped(pen: Pen, card: Card): string[] {
  const known = rowsOf.get(card);
  if (known) return known;
  const room = card.width - 2 * TITLE.padding;
  const most = Math.max(1, Math.floor((card.height - 1.5 * TITLE.padding) / TITLE.leading) - 1);
  const fits = (text: string) => pen.measureText(text.trimEnd()).width <= room;
  const rows = [""];
  for (const segment of card.title.match(UNBROKEN) ?? []) {
    for (const piece of fits(segment) ? [segment] : segment) {
      if (fits(rows.at(-1) + piece)) rows[rows.length - 1] += piece;
      else rows.push(piece);
    }
  }
  if (rows.length > most) rows.splice(most - 1, Infinity, `${[...rows[most - 1].trimEnd()].slice(0, -1).join("")}…`);
  rowsOf.set(card, rows);
  return rows;
}
