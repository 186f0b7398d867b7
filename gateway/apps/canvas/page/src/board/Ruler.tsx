import { memo, useEffect, useRef } from "react";
import { useShallow } from "zustand/shallow";
import { present } from "../layout";
import { measured } from "../state/geometry";
import { useStore } from "../state/store";
import { CardView } from "./CardView";

function measure(elements: Element[]) {
  measured((elements as HTMLElement[]).map((card) => [card.dataset.card!, card.offsetHeight]));
}

/** Follows the heights of the cards that are on the screen. */
export const heights = new ResizeObserver((entries) => measure(entries.map(({ target }) => target)));

/** Draws unseen, a batch in each frame, the cards whose height is in doubt. */
export const Ruler = memo(function Ruler() {
  const batch = useStore(useShallow((s) => present([...s.unmeasured].slice(0, s.tidying ? 125 : 20), s.cards)));
  const shelf = useRef<HTMLDivElement>(null);
  const frame = useRef(0);
  // After every change, for a card may be in doubt again before its batch has been seen to leave.
  const doubts = useStore((s) => s.unmeasured);
  useEffect(() => {
    if (!batch.length || frame.current) return;
    frame.current = requestAnimationFrame(() => {
      frame.current = 0;
      if (shelf.current) measure([...shelf.current.children]);
    });
  }, [batch, doubts]);
  return (
    <div className="ruler" ref={shelf} inert aria-hidden="true">
      {batch.map((card) => (
        <CardView key={card.id} card={card} />
      ))}
    </div>
  );
});
