import { ReactFlowProvider } from "@xyflow/react";
import { useEffect, useState } from "react";
import { Board } from "../board/Board";
import type { Heading, Layer } from "../protocol";
import { addNote, escape, exportCanvas, findAgents } from "../state/actions";
import { draftKey, getDraft, setDraft, useDraft } from "../state/drafts";
import { tidy } from "../state/geometry";
import { flip } from "../state/history";
import { refresh } from "../state/session";
import { attempt } from "../state/socket";
import { state, update, useOnline, useStore } from "../state/store";
import { t } from "../text";
import { FolderChooser } from "./CanvasList";
import { Composer } from "./Composer";
import { Choice, composing, Icon, IconButton, Pending, Popover, Tool } from "./controls";
import { FileTree } from "./FileTree";
import { Finder } from "./Finder";
import { HistoryTools } from "./History";
import { Reader } from "./Reader";
import { useRequest } from "./useRequest";

const SHORTCUTS: Record<string, () => unknown> = {
  "/": () => document.querySelector<HTMLElement>(".composer textarea")?.focus(),
  f: () => document.querySelector<HTMLElement>(".finder input")?.focus(),
  n: () => addNote(),
  "0": () => state().camera?.fit(),
  "+": () => state().camera?.zoom(1.4),
  "=": () => state().camera?.zoom(1.4),
  "-": () => state().camera?.zoom(1 / 1.4),
  escape,
};

function shortcut(event: KeyboardEvent) {
  const key = event.key?.toLowerCase();
  const field = (event.target as Element).closest<HTMLInputElement>("input, textarea");
  const command = event.ctrlKey || event.metaKey;
  const way = key === "z" && !event.shiftKey ? "undo" : key === "z" || key === "y" ? "redo" : undefined;
  const run = command ? way && (() => flip(way)) : SHORTCUTS[key];
  // In a field, Ctrl + Z is the field's own: it may bring back text that was just removed.
  if (!run || field || event.altKey || event.repeat || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  run();
}

export function Workspace({ canvas }: { canvas: Heading }) {
  const [files, setFiles] = useState(innerWidth >= 900);
  const reading = useStore((s) => s.reading);
  const agents = useStore((s) => s.hello!.agents);
  const agent = agents.find(({ id }) => id === canvas.agent);
  const online = useOnline();
  useEffect(() => {
    addEventListener("keydown", shortcut);
    return () => removeEventListener("keydown", shortcut);
  }, []);
  return (
    <>
      <header className="bar">
        <a className="button bare square" href="#/" aria-label={t.allCanvases} title={t.allCanvases}>
          <Icon name="back" />
        </a>
        <IconButton icon="panel" label={t.files} aria-expanded={files} onClick={() => setFiles(!files)} />
        <Name name={canvas.name} />
        <Finder />
        <Choice
          label={t.agent}
          value={canvas.agent}
          options={agents}
          disabled={!online}
          onChoose={(agent) => attempt("set_agent", { agent })}
        />
        <ModelPicker agent={canvas.agent} chosen={canvas.models[canvas.agent] ?? null} />
        <Tool icon="export" label={t.export} disabled={!online} onClick={exportCanvas} />
        <IconButton icon="refresh" label={t.refresh} onClick={refresh} />
      </header>
      {agent && !agent.available && (
        <div className="banner failure" role="alert">
          <span>{agent.message}</span>
          <button onClick={findAgents}>{t.lookAgain}</button>
        </div>
      )}
      {canvas.unsaved && <Unsaved why={canvas.unsaved} />}
      <div className="workspace">
        {files && <FileTree folder={canvas.folder} />}
        <main aria-label={t.board}>
          <Tools layer={canvas.layer} />
          <ReactFlowProvider>
            <Board />
          </ReactFlowProvider>
          <Composer />
          <Zoom />
        </main>
        {reading && <Reader key={reading.path} {...reading} />}
      </div>
    </>
  );
}

function Unsaved({ why }: { why: string }) {
  const [choosing, setChoosing] = useState(false);
  return (
    <>
      <div className="banner failure" role="alert">
        <span>{why}</span>
        <button onClick={() => setChoosing(true)}>{t.saveElsewhere}</button>
      </div>
      {choosing && (
        <FolderChooser
          start={state().hello!.start_folder}
          label={t.saveHere}
          onChoose={(folder) => attempt("save_in", { folder })}
          onClose={() => setChoosing(false)}
        />
      )}
    </>
  );
}

function Name({ name }: { name: string }) {
  const key = draftKey("name");
  const typed = useDraft(key);
  const setTyped = (text: string | undefined) => setDraft(key, text);
  async function save() {
    if (typed === undefined) return;
    const unchanged = !typed.trim() || typed === name;
    if ((unchanged || (await attempt("rename", { name: typed }))) && getDraft(key) === typed) setTyped(undefined);
  }
  // A name that was being typed when its window closed.
  useEffect(() => void save(), []);
  return (
    <h1>
      <input
        aria-label={t.canvasName}
        placeholder={t.untitled}
        value={typed ?? name}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={save}
        onKeyDown={(event) => {
          if (composing(event)) return;
          if (event.key === "Enter") event.currentTarget.blur();
          if (event.key === "Escape") setTyped(undefined);
        }}
      />
    </h1>
  );
}

type Picking = { agent: string; chosen: string | null };

function ModelPicker({ agent, chosen }: Picking) {
  const name = useStore((s) => s.models[agent]?.find(({ id }) => id === chosen)?.name) ?? chosen ?? t.defaultModel;
  return (
    <Popover
      className="models"
      label={`${t.model}: ${name}`}
      face={
        <>
          <span>{name}</span>
          <Icon name="down" />
        </>
      }
    >
      {(close) => <Models agent={agent} chosen={chosen} close={close} />}
    </Popover>
  );
}

/** Listing models starts the agent, so it waits until the person opens the picker. */
function Models({ agent, chosen, close }: Picking & { close(): void }) {
  const known = useStore((s) => s.models[agent]);
  const asked = useRequest("models", { agent });
  useEffect(() => {
    if (asked.result) update({ models: { ...state().models, [agent]: asked.result.models } });
  }, [asked.result]);
  return (
    <>
      {[{ id: null, name: t.defaultModel }, ...(known ?? [])].map(({ id, name }) => (
        <button
          key={id ?? ""}
          className="bare"
          aria-pressed={id === chosen}
          onClick={() => (close(), attempt("set_model", { agent, model: id }))}
        >
          {name}
        </button>
      ))}
      {(!known || asked.error) && <Pending {...asked} text={t.askingModels} />}
    </>
  );
}

function Tools({ layer }: { layer: Layer }) {
  const online = useOnline();
  const empty = useStore((s) => s.cards.size === 0);
  const mapped = useStore((s) => [...s.cards.values()].some((card) => card.kind === "block"));
  const tidying = useStore((s) => s.tidying);
  return (
    <div className="tools floating">
      <Tool icon="note" label={t.addNote} disabled={!online} onClick={() => addNote()} />
      <Tool icon="tree" label={tidying ? t.tidying : t.tidy} disabled={empty} onClick={() => tidying || tidy()} />
      <HistoryTools />
      {(mapped || layer !== "all") && (
        <Choice
          label={t.layer}
          value={layer}
          options={Object.entries(t.layers).map(([id, name]) => ({ id, name }))}
          disabled={!online}
          onChoose={async (id) => {
            await attempt("set_layer", { layer: id as Layer });
            // The map lies apart from the conversation, so the view moves on the way there and on the way back.
            if (id === "map" || layer === "map") state().camera?.fit();
          }}
        />
      )}
    </div>
  );
}

function Zoom() {
  return (
    <div className="zoom floating">
      <IconButton icon="minus" label={t.zoomOut} data-repeats onClick={SHORTCUTS["-"]} />
      <IconButton icon="plus" label={t.zoomIn} data-repeats onClick={SHORTCUTS["+"]} />
      <IconButton icon="fit" label={t.fit} onClick={SHORTCUTS["0"]} />
      <Popover className="help" label={t.help} face={<Icon name="help" />}>
        {() => (
          <dl>
            {t.keys.map(([keys, does]) => (
              <div key={keys}>
                <dt>{keys}</dt>
                <dd>{does}</dd>
              </div>
            ))}
          </dl>
        )}
      </Popover>
    </div>
  );
}
