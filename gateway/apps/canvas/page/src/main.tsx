import "@xyflow/react/base.css";
import "./style/base.css";
import "./style/frame.css";
import "./style/board.css";
import "./style/prose.css";
import { createRoot } from "react-dom/client";
import { App } from "./parts/App";
import { start } from "./state/session";
import { describe, fail } from "./state/store";
import { speak, t } from "./text";

speak(navigator.language);
addEventListener("error", (event) => {
  // Browsers report this when a size is delivered one frame late; nothing has failed.
  if (event.message.startsWith("ResizeObserver loop")) event.preventDefault();
  else fail(t.broke(event.message));
});
addEventListener("unhandledrejection", ({ reason }) => fail(t.broke(describe(reason))));
start();
createRoot(document.getElementById("root")!).render(<App />);
