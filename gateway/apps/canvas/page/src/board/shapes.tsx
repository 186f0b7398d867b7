// The node and edge types that React Flow draws.
import {
  BaseEdge,
  EdgeLabelRenderer,
  type EdgeProps,
  getBezierPath,
  Handle,
  type NodeProps,
  Position,
} from "@xyflow/react";
import { type FocusEvent, type KeyboardEvent, memo, type MouseEvent, useLayoutEffect, useRef } from "react";
import { IconButton } from "../parts/controls";
import { unlink } from "../state/actions";
import { state, update, useStore } from "../state/store";
import { t } from "../text";
import { CardView } from "./CardView";
import { caretLine } from "./caret";
import { heights } from "./Ruler";

/** Using a card's controls does not select it: the next question would silently be about that card. */
function keepSelection(event: MouseEvent) {
  if ((event.target as Element).closest("button, a, textarea, .panel")) event.stopPropagation();
}

/** Typing, or moving the caret, brings it into view. */
function recall({ target }: { target: EventTarget }) {
  if (target instanceof HTMLTextAreaElement && target.isConnected) state().camera?.recall(caretLine(target));
}

function recallAfterMove(event: KeyboardEvent) {
  if (/^(Arrow|Page|Home|End)/.test(event.key)) requestAnimationFrame(() => recall(event));
}

// Inside "nokey", keys belong to the card's own controls, and Shift with a click begins no box.
const CardNode = memo(
  function CardNode({ id }: NodeProps) {
    const card = useStore((s) => s.cards.get(id));
    const holder = useRef<HTMLDivElement>(null);
    useLayoutEffect(() => {
      const element = holder.current?.firstElementChild;
      if (!element) return;
      heights.observe(element);
      return () => heights.unobserve(element);
    }, [Boolean(card)]);
    if (!card) return null;
    const onFocus = ({ target }: FocusEvent) => target.matches("textarea") && update({ typingIn: id });
    // A window that loses the keyboard gives it back to the same field.
    const onBlur = () => document.hasFocus() && state().typingIn === id && update({ typingIn: null });
    return (
      <div
        ref={holder}
        className="nokey"
        onClick={keepSelection}
        onFocus={onFocus}
        onBlur={onBlur}
        onInput={recall}
        onKeyDown={recallAfterMove}
      >
        <CardView card={card} />
        {Object.values(Position).map((side) => {
          const open = side === Position.Left || side === Position.Right;
          return (
            <Handle key={side} id={side} type="source" position={side} isConnectable={open} isConnectableStart={open} />
          );
        })}
      </div>
    );
  },
  (a, b) => a.id === b.id,
);

function LinkEdge(edge: EdgeProps) {
  const { sourceX, sourceY, targetX, targetY } = edge;
  let [path, x, y] = getBezierPath(edge);
  if (edge.targetPosition === Position.Right) {
    const out = Math.max(sourceX, targetX) + 100;
    path = `M${sourceX},${sourceY} C${out},${sourceY} ${out},${targetY} ${targetX},${targetY}`;
    x = (sourceX + targetX + 6 * out) / 8;
  }
  return (
    <>
      <BaseEdge path={path} interactionWidth={0} />
      <EdgeLabelRenderer>
        <div className="link-label nopan" style={{ transform: `translate(-50%, -50%) translate(${x}px, ${y}px)` }}>
          {t.myLink}
          <IconButton
            icon="close"
            label={String(edge.data?.label)}
            onClick={() => unlink(edge.id)}
          />
        </div>
      </EdgeLabelRenderer>
    </>
  );
}

/** From afar a card is painted by `Overview`, and its node is only something to take hold of. */
export const nodeTypes = { card: CardNode, outline: () => <div className="nokey outline" /> };
export const edgeTypes = { link: LinkEdge };
