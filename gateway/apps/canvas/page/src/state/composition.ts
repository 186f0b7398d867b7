// An input method builds a word over several keys. Changing the field's text, or moving the keyboard,
// before the word is chosen would leave half of its pinyin in the text.

let field: EventTarget | null = null;

export function watchComposition() {
  addEventListener("compositionstart", ({ target }) => (field = target), true);
  for (const type of ["compositionend", "focusout"]) addEventListener(type, () => (field = null), true);
}

export const midWord = () => field !== null && field === document.activeElement;

/** At once, or as soon as the word that is being composed has been chosen. */
export function betweenWords(run: () => void) {
  if (midWord()) setTimeout(() => betweenWords(run), 15);
  else run();
}
