// An editor for a new note appears a moment after it is asked for. Until then an unseen field has
// the keyboard, so that the first words are neither lost nor taken for shortcuts.
import { t } from "../text";
import { betweenWords } from "./composition";

let field: HTMLTextAreaElement | undefined;

export function catchKeys() {
  field ??= Object.assign(document.createElement("textarea"), { className: "early-keys", ariaLabel: t.edit });
  if (!field.isConnected) document.body.append(field);
  field.focus({ preventScroll: true });
}

/** Gives `to` the keyboard, and what was typed in the meantime. `changed` is told its new text. */
export function handOver(to: HTMLTextAreaElement, changed: (text: string) => void) {
  const give = () => {
    const early = field?.value ?? "";
    to.focus({ preventScroll: true });
    field?.remove();
    field = undefined;
    to.setRangeText(early, to.value.length, to.value.length, "end");
    if (early) changed(to.value);
  };
  if (field) betweenWords(give);
  else give();
}
