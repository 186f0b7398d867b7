import {
  ConnectionMode,
  type NodeChangeset,
  type OnConnectEnd,
  ReactFlow,
  SelectionMode,
  useReactFlow,
  useReactFlowStoreApi,
  useViewportStore,
} from "@xyflow/react";
import { type DragEvent, memo, type MouseEvent, useEffect, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { overlap } from "../layout";
import { DRAGGED_FILE } from "../parts/FileTree";
import type { Point, Viewport } from "../protocol";
import { addFile, addNote, select, visit } from "../state/actions";
import { endGesture, move, placeNewCards } from "../state/geometry";
import { attempt, failUnlessDisconnected, request } from "../state/socket";
import { state, update, useStore, visibleCards } from "../state/store";
import { t } from "../text";
import { cameraOn, FAR, MAX_ZOOM, MIN_ZOOM } from "./camera";
import { edgeMaker, lineKeeper, linesOf, long, nodeMaker } from "./graph";
import { Overview } from "./Overview";
import { Ruler } from "./Ruler";
import { edgeTypes, nodeTypes } from "./shapes";

const ADDS_TO_SELECTION = ["Shift", "Meta"];

function onNodesChange(changes: NodeChangeset) {
  const places = new Map<string, Point>();
  const selected = new Set(state().selected);
  for (const change of changes) {
    if (change.type === "position" && change.position) places.set(change.id, change.position);
    if (change.type === "select") selected[change.selected ? "add" : "delete"](change.id);
  }
  if (places.size) move(places);
  if (changes.getByType("select").length) select(selected);
}

/** A line may be dropped anywhere on a card, not only on its dot. */
const onConnectEnd: OnConnectEnd = (event, { fromNode, toNode }) => {
  const { clientX, clientY } = "changedTouches" in event ? event.changedTouches[0] : event;
  const under = document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>(".react-flow__node");
  const target = under?.dataset.id ?? toNode?.id;
  if (fromNode && target && target !== fromNode.id) void attempt("link", { source: fromNode.id, target });
};

export const Board = memo(function Board() {
  const flow = useReactFlow();
  const { selectionStore, viewportStore } = useReactFlowStoreApi();
  const element = useRef<HTMLDivElement>(null);
  const cards = useStore((s) => s.cards);
  const links = useStore((s) => s.links);
  const selected = useStore((s) => s.selected);
  const layer = useStore((s) => s.canvas?.layer);
  const typingIn = useStore((s) => s.typingIn);
  const ready = useStore((s) => s.camera !== null);
  const far = useViewportStore((s) => s.transform[2] < FAR);
  const [hovered, setHovered] = useState<string>();
  const [{ id: canvas, viewport: stored }] = useState(() => state().canvas!);
  const [toNodes] = useState(nodeMaker);
  const [toEdges] = useState(edgeMaker);
  const [keepLines] = useState(lineKeeper);

  const shown = useMemo(() => (ready ? visibleCards() : []), [cards, layer, ready, typingIn]);
  const lines = useMemo(() => linesOf(shown, links), [shown, links]);
  const held = far ? shown.filter(({ id }) => id === hovered || id === typingIn || selected.has(id)) : shown;
  const nodes = toNodes(
    held.map((card) => {
      const typing = card.id === typingIn;
      return { id: card.id, card, far: far && !typing, selected: selected.has(card.id), typing };
    }),
  );
  const edges = toEdges(far ? [] : lines.filter((line) => !long(line)));
  const paintedLines = keepLines(far ? lines : lines.filter(long));
  const ariaLabels = useMemo(
    () => ({
      "node.a11yDescription.default": t.cardKeys,
      "node.a11yDescription.keyboardDisabled": t.cardKeys,
      "node.a11yDescription.ariaLiveMessage": ({ x, y }: Point) => t.cardMoved(x, y),
    }),
    [],
  );

  async function onInit() {
    const camera = cameraOn(flow, element.current!);
    if (!stored) await flow.setViewport(camera.framing());
    if (!element.current) return;
    update({ camera });
    placeNewCards();
  }
  useEffect(() => () => update({ camera: null }), []);

  // A layer's cards may all lie elsewhere, or show only their edges.
  useEffect(() => {
    const { camera } = state();
    if (camera && !visibleCards().some(camera.seesMuchOf)) camera.fit();
  }, [layer, ready]);

  function onMoveEnd(_: unknown, { x, y, zoom }: Viewport) {
    if (state().canvas?.id !== canvas || state().connection !== "online") return;
    request("set_viewport", { x, y, zoom }).catch(failUnlessDisconnected);
  }

  // From afar React Flow knows too few of the cards to say which are in the box.
  useEffect(() => {
    if (!far) return;
    return selectionStore.subscribe(({ userSelectionRect: box }) => {
      if (!box?.width) return;
      const [x, y, zoom] = viewportStore.getState().transform;
      const area = { x: (box.x - x) / zoom, y: (box.y - y) / zoom, width: box.width / zoom, height: box.height / zoom };
      select(visibleCards().flatMap((card) => (overlap(card, area) ? card.id : [])));
    });
  }, [far]);

  const pointAt = ({ clientX: x, clientY: y }: MouseEvent) => flow.screenToFlowPosition({ x, y });
  const paintedAt = (event: MouseEvent) =>
    far ? shown.findLast((card) => overlap(card, { ...pointAt(event), width: 0, height: 0 }))?.id : undefined;

  function onPointerMove(event: MouseEvent) {
    const id = paintedAt(event);
    // At once, so that a press which follows finds the card's node.
    if (!event.buttons && id !== hovered) flushSync(() => setHovered(id));
  }

  function onDoubleClick(event: MouseEvent) {
    const id = paintedAt(event);
    if (id) void visit(id);
    else if ((event.target as Element).matches(".react-flow__pane")) void addNote(pointAt(event));
  }

  function onDrop(event: DragEvent) {
    const path = event.dataTransfer.getData(DRAGGED_FILE);
    if (!path) return;
    event.preventDefault();
    void addFile(path, pointAt(event));
  }

  return (
    <div
      className="board"
      ref={element}
      onPointerMove={onPointerMove}
      onDoubleClick={onDoubleClick}
      onDragOver={(event) => event.dataTransfer.types.includes(DRAGGED_FILE) && event.preventDefault()}
      onDrop={onDrop}
    >
      {ready && (far || paintedLines.length > 0) && (
        <Overview lines={paintedLines} {...(far && { cards: shown, selected })} />
      )}
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        defaultViewport={stored ?? undefined}
        minZoom={MIN_ZOOM}
        maxZoom={MAX_ZOOM}
        onlyRenderVisibleElements
        panOnScroll
        panOnScrollSpeed={1}
        zoomOnDoubleClick={false}
        panActivationKeyCode={null}
        deleteKeyCode={null}
        multiSelectionKeyCode={ADDS_TO_SELECTION}
        selectionMode={SelectionMode.Partial}
        connectionMode={ConnectionMode.Loose}
        connectOnClick={false}
        edgesFocusable={false}
        nodeDragThreshold={3}
        ariaLabelConfig={ariaLabels}
        attributionPosition="bottom-left"
        onInit={onInit}
        onNodesChange={onNodesChange}
        onNodeDragStop={endGesture}
        onConnectEnd={onConnectEnd}
        onMoveEnd={onMoveEnd}
      />
      {ready && !shown.length && (
        <div className="welcome">
          {layer === "map" ? (
            <p>{t.emptyMap}</p>
          ) : (
            <>
              <h2>{t.emptyTitle}</h2>
              <p>{t.emptyHint}</p>
            </>
          )}
        </div>
      )}
      <Ruler />
    </div>
  );
});
