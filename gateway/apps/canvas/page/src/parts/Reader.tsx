import { useEffect, useRef, useState } from "react";
import { addFile, addPassage } from "../state/actions";
import { update, useOnline } from "../state/store";
import { t } from "../text";
import { IconButton, Pending } from "./controls";
import { Prose } from "./Prose";
import { useRequest } from "./useRequest";

export function Reader({ path, passage }: { path: string; passage?: string }) {
  const file = useRequest("read", { path });
  const online = useOnline();
  const page = useRef<HTMLDivElement>(null);
  const [chosen, setChosen] = useState("");
  const [gone, setGone] = useState(false);
  const html = file.result?.html;

  useEffect(() => {
    function look() {
      const selection = getSelection();
      const text = page.current?.querySelector(".prose");
      // A triple click on the last paragraph ends just outside the text, so one end inside is enough.
      setChosen(selection && text?.contains(selection.anchorNode) ? selection.toString().trim() : "");
    }
    document.addEventListener("selectionchange", look);
    return () => document.removeEventListener("selectionchange", look);
  }, []);

  useEffect(() => {
    const range = passage && html !== undefined ? locate(passage, page.current!) : undefined;
    setGone(range === null);
    if (!range) return;
    range.startContainer.parentElement?.scrollIntoView({ block: "center" });
    CSS.highlights?.set("passage", new Highlight(range));
    return () => void CSS.highlights?.delete("passage");
  }, [passage, html]);

  return (
    <aside className="reader" aria-label={t.reader}>
      <div className="row between">
        <h2>{path}</h2>
        <IconButton icon="close" label={t.close} onClick={() => update({ reading: null })} />
      </div>
      <div className="row">
        <button disabled={!online} onClick={() => addFile(path)}>
          {t.addFile}
        </button>
        <button
          className="primary"
          disabled={!online || !chosen}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => addPassage(path, chosen)}
        >
          {t.addPassage}
        </button>
      </div>
      {gone && <p className="mark">{t.passageGone}</p>}
      {file.result?.truncated && <p className="mark">{t.truncated}</p>}
      <div className="page" ref={page} tabIndex={0}>
        {html === undefined ? (
          <Pending {...file} />
        ) : file.result?.kind === "binary" ? (
          <p className="mark">{t.binary}</p>
        ) : (
          <Prose html={html} />
        )}
      </div>
    </aside>
  );
}

/** Where `passage` stands in `root`, white space aside: a selection's differs from the markup's. */
function locate(passage: string, root: HTMLElement): Range | null {
  const squeeze = (text: string) => text.replace(/\s/g, "");
  const wanted = squeeze(passage);
  const start = squeeze(root.textContent).indexOf(wanted);
  if (start < 0) return null;
  const range = new Range();
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  let passed = 0;
  while (texts.nextNode()) {
    for (const { index } of texts.currentNode.nodeValue!.matchAll(/\S/g)) {
      if (passed === start) range.setStart(texts.currentNode, index);
      if (++passed < start + wanted.length) continue;
      range.setEnd(texts.currentNode, index + 1);
      return range;
    }
  }
  return null;
}
