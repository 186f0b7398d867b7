import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { useShallow } from "zustand/shallow";
import { present } from "../layout";
import { AskBox } from "../parts/AskBox";
import { composing, Icon, IconButton, Popover } from "../parts/controls";
import { Prose } from "../parts/Prose";
import type { Card } from "../protocol";
import { busy, remove, stop, visit } from "../state/actions";
import { draftKey } from "../state/drafts";
import { handOver } from "../state/earlyKeys";
import {
  cancelEditing,
  editable,
  finishEditing,
  isEditing,
  justOpened,
  saveTyping,
  startEditing,
  type,
  useEditing,
} from "../state/editing";
import { attempt } from "../state/socket";
import { state, update, useOnline, useStore } from "../state/store";
import { t } from "../text";

export function CardView({ card }: { card: Card }) {
  const offline = !useOnline();
  const editing = useEditing(card.id);
  const agent = useStore((s) => s.hello?.agents.find(({ id }) => id === card.agent)?.name ?? card.agent);
  const question = card.kind === "question";
  const about = question ? [card.via && t.fromPhone, agent, card.model] : [t.kinds[card.kind]];
  return (
    <article
      className={`card ${card.kind}`}
      style={{ width: card.width }}
      data-card={card.id}
      data-status={card.status}
    >
      <div className="top">
        <span className={`number ${card.kind}`} title={card.number}>
          {card.number}
        </span>
        <span className="soft about">{about.filter(Boolean).join(" · ")}</span>
        {editable(card) && (
          <IconButton icon="edit" className="nodrag" label={t.edit} onClick={() => startEditing(card)} />
        )}
        <IconButton
          icon="trash"
          className="nodrag"
          label={t.delete}
          disabled={offline}
          onClick={() => remove([card])}
        />
      </div>
      {question && <Question text={card.purpose === "distill" ? card.title : card.text} />}
      {card.kind === "block" && editing === undefined && !card.text.includes(card.title) && (
        <p className="asked">{card.title}</p>
      )}
      {busy(card) && <Progress card={card} offline={offline} />}
      {editing === undefined ? <Body card={card} /> : <Editor card={card} text={editing} />}
      {question && <Turn card={card} offline={offline} />}
      {card.cites.length > 0 && <Citations ids={card.cites} />}
      <div className="slot">
        <AskBox
          draft={draftKey("ask", card.id)}
          sources={[card.id]}
          label={t.askOn(card.number)}
          hint={question ? t.followUp : t.askAboutThis}
        />
      </div>
    </article>
  );
}

function Question({ text }: { text: string }) {
  const long = text.length > 400 || text.split("\n").length > 10;
  return (
    <p className={long ? "asked long nowheel nodrag" : "asked"} tabIndex={long ? 0 : undefined}>
      {text}
    </p>
  );
}

function Body({ card }: { card: Card }) {
  const { kind, path, text, html } = card;
  if (path !== null) {
    const reading = { path, passage: kind === "passage" ? text : undefined };
    return (
      <div className="body">
        {kind === "passage" ? <blockquote>{text}</blockquote> : html && <Prose html={html} />}
        <button className="bare path nodrag" onClick={() => update({ reading })}>
          <Icon name="file" />
          <span>{path}</span>
        </button>
      </div>
    );
  }
  const blank = kind !== "question" ? t.emptyNote : card.status === "done" && card.shown === null && t.noAnswer;
  if (!html && !blank) return null;
  return (
    <div className={kind === "question" ? "body answer nodrag" : "body"} onDoubleClick={() => startEditing(card)}>
      {html ? <Prose html={html} /> : <p className="soft">{blank}</p>}
    </div>
  );
}

function Editor({ card, text }: { card: Card; text: string }) {
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    // The copy that is only being measured cannot take the keyboard.
    if (field.current!.closest("[inert]") || !justOpened.delete(card.id)) return;
    handOver(field.current!, (value) => type(card.id, value));
  }, []);
  useLayoutEffect(() => {
    const editor = field.current!.parentElement!;
    // When the edit ends, the keyboard stays on its card.
    return () => {
      if (isEditing(card.id) || !editor.contains(document.activeElement)) return;
      editor.closest<HTMLElement>(".react-flow__node")?.focus({ preventScroll: true });
    };
  }, []);
  useLayoutEffect(() => {
    const { style } = field.current!;
    style.height = "";
    style.height = `${field.current!.scrollHeight + 2}px`;
  }, [text]);
  return (
    <div
      className="editor nodrag"
      onBlur={({ currentTarget, relatedTarget }) => {
        if (document.hasFocus() && !currentTarget.contains(relatedTarget)) void finishEditing(card.id);
      }}
    >
      <textarea
        ref={field}
        rows={3}
        aria-label={t.edit}
        value={text}
        onChange={({ target, nativeEvent }) => type(card.id, target.value, (nativeEvent as InputEvent).isComposing)}
        onCompositionStart={saveTyping}
        onCompositionEnd={({ currentTarget }) => type(card.id, currentTarget.value)}
        onKeyDown={(event) => {
          if (composing(event)) return;
          if (event.key === "Escape") void cancelEditing(card.id);
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) void finishEditing(card.id);
        }}
      />
      {/* Safari gives a clicked button no focus, and Cancel would look like leaving, which saves. */}
      <div className="row end" onMouseDown={(event) => event.preventDefault()}>
        {card.kind === "question" && <span className="soft">{t.editHint}</span>}
        <button onClick={() => cancelEditing(card.id)}>{t.cancel}</button>
        <button className="primary" onClick={() => finishEditing(card.id)}>
          {t.save}
        </button>
      </div>
    </div>
  );
}

/** Above the answer, so that Stop does not move as that grows. */
function Progress({ card, offline }: { card: Card; offline: boolean }) {
  return (
    <div className="progress">
      <span className="pulse" />
      <span className="activity" role="status" title={card.activity ?? undefined}>
        {card.activity || (card.status === "queued" ? t.queued : t.working)}
      </span>
      <Waited since={card.asked_at!} />
      <button className="nodrag" disabled={offline} onClick={() => stop(card)}>
        {t.stop}
      </button>
    </div>
  );
}

/** How a question's turn went. */
function Turn({ card, offline }: { card: Card; offline: boolean }) {
  const retry = (
    <button className="nodrag" disabled={offline} onClick={() => attempt("retry", { card: card.id })}>
      {t.tryAgain}
    </button>
  );
  return (
    <>
      {card.warnings?.map((warning, n) => (
        <p key={n} className="mark">
          {warning}
        </p>
      ))}
      {card.status === "cancelled" && (
        <p className="mark">
          <span>{t.stopped}</span>
          {retry}
        </p>
      )}
      {card.status === "failed" && (
        <p className="mark failure" role="alert">
          <span className="nodrag">{card.error?.message ?? t.failed}</span>
          {retry}
        </p>
      )}
      <div className="record">
        {card.sent !== null && <Sent card={card} />}
        {card.shown !== null && (
          <>
            <span>{t.edited}</span>
            <button className="bare nodrag" onClick={() => attempt("edit", { card: card.id, text: null })}>
              {t.restore}
            </button>
          </>
        )}
        {card.seconds !== null && !busy(card) && <span className="took">{t.seconds(Math.round(card.seconds))}</span>}
      </div>
    </>
  );
}

function Waited({ since }: { since: number }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const ticking = setInterval(() => setNow(Date.now()), 500);
    return () => clearInterval(ticking);
  }, []);
  return <span role="timer">{t.seconds(Math.max(0, Math.floor(now / 1000 - since)))}</span>;
}

function showPanel(text: HTMLElement | null) {
  if (text) state().camera?.raise(text.parentElement!.getBoundingClientRect());
}

/** It opens over the board, so that looking at it pushes no card aside. */
function Sent({ card }: { card: Card }) {
  return (
    <Popover
      className="sent nodrag"
      label={t.sent}
      face={
        <>
          {t.sent}
          <Icon name="down" />
        </>
      }
    >
      {() => (
        <>
          <pre ref={showPanel}>{card.sent}</pre>
          {Boolean(card.steps?.length) && <strong>{t.steps}</strong>}
          <ol>
            {card.steps?.map((step, n) => (
              <li key={n}>{step}</li>
            ))}
          </ol>
        </>
      )}
    </Popover>
  );
}

function Citations({ ids }: { ids: string[] }) {
  const cited = useStore(useShallow((s) => present(ids, s.cards)));
  return (
    <div className="row cites nodrag">
      <span className="soft">{t.distilledFrom}</span>
      {cited.map(({ id, kind, number, title }) => (
        <button
          key={id}
          className={`number ${kind}`}
          aria-label={t.goTo(number)}
          title={title}
          onClick={() => visit(id)}
        >
          {number}
        </button>
      ))}
      {cited.length < ids.length && <span className="soft">{t.sourcesDeleted(ids.length - cited.length)}</span>}
    </div>
  );
}
