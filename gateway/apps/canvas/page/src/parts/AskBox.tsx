import { useLayoutEffect, useRef } from "react";
import { create } from "zustand";
import { ask, escape, running } from "../state/actions";
import { betweenWords } from "../state/composition";
import { getDraft, setDraft, useDraft } from "../state/drafts";
import { useOnline } from "../state/store";
import { t } from "../text";
import { composing, IconButton } from "./controls";

/** By draft, so that a second Enter does not ask twice. */
const useSending = create<Record<string, boolean>>(() => ({}));

export function AskBox(props: { draft: string; sources: string[]; label: string; hint?: string; autoFocus?: boolean }) {
  const text = useDraft(props.draft) ?? "";
  const sending = useSending((all) => all[props.draft]);
  const online = useOnline();
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    const { style } = field.current!;
    style.height = "";
    if (text) style.height = `${field.current!.scrollHeight}px`;
  }, [text]);

  async function send() {
    if (!text.trim() || sending) return;
    useSending.setState({ [props.draft]: true });
    if (await ask(text, props.sources)) {
      await new Promise<void>(betweenWords);
      // Whatever was typed in the meantime stays.
      const now = getDraft(props.draft) ?? "";
      setDraft(props.draft, (now.startsWith(text) ? now.slice(text.length) : now) || undefined);
    }
    useSending.setState({ [props.draft]: false });
  }

  return (
    <div className="ask nodrag">
      <textarea
        ref={field}
        rows={1}
        className={text.length > 200 || text.includes("\n") ? "nowheel" : undefined}
        aria-label={props.label}
        placeholder={props.hint ?? props.label}
        autoFocus={props.autoFocus}
        value={text}
        onChange={(event) => setDraft(props.draft, event.target.value || undefined)}
        onKeyDown={(event) => {
          if (composing(event)) return;
          if (event.key === "Escape" && !event.repeat) {
            if (!text && running()) escape();
            else event.currentTarget.blur();
          }
          if (event.key !== "Enter" || event.shiftKey) return;
          event.preventDefault();
          void send();
        }}
      />
      <IconButton
        icon="up"
        className="send"
        label={t.send}
        disabled={!online || sending || !text.trim()}
        onClick={send}
      />
    </div>
  );
}
