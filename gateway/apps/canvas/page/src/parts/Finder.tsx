import { type KeyboardEvent, useState } from "react";
import { byNumber } from "../layout";
import type { Card } from "../protocol";
import { visit } from "../state/actions";
import { state } from "../state/store";
import { t } from "../text";
import { composing } from "./controls";

const plain = (text: string) => text.normalize("NFKC").replaceAll("。", ".").toLowerCase();

function search(query: string): Card[] {
  const wanted = plain(query).trim();
  const cards = [...state().cards.values()].sort(byNumber);
  const words = (card: Card) => plain([card.title, card.text, card.path, card.shown ?? card.answer].join("\n"));
  const found = new Set([
    ...cards.filter((card) => card.number.startsWith(wanted)),
    ...cards.filter((card) => words(card).includes(wanted)),
  ]);
  return [...found].slice(0, 12);
}

/** Cards out of view have no elements, so the browser's own search and Tab cannot reach them. */
export function Finder() {
  const [query, setQuery] = useState("");
  const [index, setIndex] = useState(0);
  const found = query.trim() ? search(query) : null;
  const type = (text: string) => {
    setQuery(text);
    setIndex(0);
  };
  const go = (card: Card) => {
    type("");
    void visit(card.id);
  };
  function onKeyDown(event: KeyboardEvent<HTMLInputElement>) {
    if (composing(event)) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") event.currentTarget.blur();
    else if (event.key === "Enter" && found?.[index]) go(found[index]);
    else if (step && found?.length) setIndex((index + step + found.length) % found.length);
    else return;
    event.preventDefault();
  }
  return (
    <div className="finder popover">
      <input
        role="combobox"
        aria-label={t.find}
        aria-expanded={Boolean(found?.length)}
        aria-controls="found"
        aria-activedescendant={found?.length ? `found-${index}` : undefined}
        placeholder={t.find}
        value={query}
        onChange={(event) => type(event.target.value)}
        onBlur={() => type("")}
        onKeyDown={onKeyDown}
      />
      {found?.length === 0 && (
        <p className="panel soft" role="status">
          {t.noMatch}
        </p>
      )}
      <div id="found" className="panel" role="listbox" aria-label={t.find} hidden={!found?.length}>
        {found?.map((card, n) => (
          <div
            key={card.id}
            id={`found-${n}`}
            role="option"
            aria-selected={n === index}
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => go(card)}
          >
            <span className={`number ${card.kind}`}>{card.number}</span>
            <span>{card.title}</span>
          </div>
        ))}
      </div>
    </div>
  );
}
