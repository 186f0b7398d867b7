// An editor is as tall as its text and never scrolls, so it is the board that must follow the caret.

const COPIED = ["font", "lineHeight", "overflowWrap", "wordBreak", "tabSize", "direction"] as const;
/** The paragraphs above the caret are slow to lay out, and stay the same from key to key. */
const measuredAbove = new WeakMap<HTMLTextAreaElement, { text: string; height: number }>();

/** The line that holds the caret, on the screen; or the whole of a field that is small, or scrolls by itself. */
export function caretLine(field: HTMLTextAreaElement): DOMRect {
  const box = field.getBoundingClientRect();
  if (!field.closest(".editor") || field.offsetHeight < 160) return box;
  const at = field.selectionDirection === "backward" ? field.selectionStart : field.selectionEnd;
  const before = field.value.slice(0, at);
  const text = before.slice(0, before.lastIndexOf("\n") + 1);
  let above = measuredAbove.get(field);
  if (above?.text !== text) measuredAbove.set(field, (above = { text, height: heightOf(text, field) }));
  const [style, zoom] = [getComputedStyle(field), box.width / field.offsetWidth];
  const line = heightOf(".", field);
  const bottom = parseFloat(style.paddingTop) + above.height + Math.max(line, heightOf(before.slice(text.length), field));
  return new DOMRect(box.x, box.y + (bottom - line) * zoom, box.width, line * zoom);
}

function heightOf(text: string, field: HTMLTextAreaElement): number {
  const style = getComputedStyle(field);
  const copy = Object.assign(document.createElement("div"), { className: "caret-copy", textContent: text });
  for (const name of COPIED) copy.style[name] = style[name];
  copy.style.width = `${field.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight)}px`;
  document.body.append(copy);
  const { height } = copy.getBoundingClientRect();
  copy.remove();
  return height;
}
