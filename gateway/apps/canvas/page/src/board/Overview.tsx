// The board from afar, painted on one bitmap: hundreds of elements in view would not pan smoothly.
import { useReactFlowStoreApi } from "@xyflow/react";
import { useEffect, useRef } from "react";
import { bottom, overlap, right } from "../layout";
import type { Card, Rect } from "../protocol";
import { busy } from "../state/actions";
import { t } from "../text";
import { type Line, stacked } from "./graph";

type Scene = { cards: Card[]; lines: Line[]; selected: ReadonlySet<string> };
type Pen = CanvasRenderingContext2D;
type Palette = (name: string) => string;

const TITLE = { size: 34, leading: 44, padding: 22 };
/** The zooms below which titles, and then numbers, would be specks. */
const LEGIBLE = { title: 0.17, number: 0.085 };

export function Overview(scene: Scene) {
  const { viewportStore } = useReactFlowStoreApi();
  const surface = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const bitmap = surface.current!;
    const dark = matchMedia("(prefers-color-scheme: dark)");
    let palette = paletteOf(bitmap);
    let frame = 0;
    function draw() {
      frame = 0;
      const { width, height, transform } = viewportStore.getState();
      const [x, y, zoom] = transform;
      const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
      if (bitmap.width !== across || bitmap.height !== down) Object.assign(bitmap, { width: across, height: down });
      const pen = bitmap.getContext("2d", { alpha: false })!;
      pen.resetTransform();
      pen.fillStyle = palette("--board");
      pen.fillRect(0, 0, across, down);
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.transform(zoom, 0, 0, zoom, x, y);
      const view = { x: -x / zoom, y: -y / zoom, width: width / zoom, height: height / zoom };
      paintLines(pen, scene.lines, view, zoom, palette);
      for (const card of scene.cards) {
        if (overlap(card, view)) paintCard(pen, card, scene.selected.has(card.id), zoom, palette);
      }
    }
    const later = () => void (frame ||= requestAnimationFrame(draw));
    dark.onchange = () => {
      palette = paletteOf(bitmap);
      later();
    };
    draw();
    const stop = viewportStore.subscribe(later);
    return () => {
      stop();
      cancelAnimationFrame(frame);
      dark.onchange = null;
    };
  }, [scene.cards, scene.lines, scene.selected]);
  return <canvas className="overview" ref={surface} role="img" aria-label={t.overview(scene.cards.length)} />;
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
  wrapped(pen, card).forEach((row, n) => pen.fillText(row, x + padding, y + padding + (n + 1) * leading));
}

const words = new Intl.Segmenter(undefined, { granularity: "word" });
const rowsOf = new WeakMap<Card, string[]>();

function wrapped(pen: Pen, card: Card): string[] {
  const known = rowsOf.get(card);
  if (known) return known;
  const room = card.width - 2 * TITLE.padding;
  const most = Math.max(1, Math.floor((card.height - 1.5 * TITLE.padding) / TITLE.leading) - 1);
  const fits = (text: string) => pen.measureText(text.trimEnd()).width <= room;
  const rows = [""];
  for (const { segment } of words.segment(card.title.slice(0, 200))) {
    for (const piece of fits(segment) ? [segment] : segment) {
      if (fits(rows.at(-1) + piece)) rows[rows.length - 1] += piece;
      else rows.push(piece);
    }
  }
  if (rows.length > most) rows.splice(most - 1, Infinity, `${[...rows[most - 1].trimEnd()].slice(0, -1).join("")}…`);
  rowsOf.set(card, rows);
  return rows;
}
