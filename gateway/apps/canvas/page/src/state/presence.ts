// Tells the server whether someone is looking. If nobody is, a finished answer goes to the phone.
import { Disconnected, failUnlessDisconnected, request } from "./socket";

const IDLE_MS = 120_000;
let lastInput = Date.now();
let told: boolean | undefined;

const active = () => !document.hidden && document.hasFocus() && Date.now() - lastInput < IDLE_MS;

/** Resolves to whether the server could be reached. */
export async function announcePresence(): Promise<boolean> {
  told = active();
  try {
    await request("presence", { active: told });
    return true;
  } catch (error) {
    failUnlessDisconnected(error);
    return !(error instanceof Disconnected);
  }
}

export function watchPresence() {
  const check = () => void (active() !== told && announcePresence());
  const touched = () => {
    lastInput = Date.now();
    if (!told) check();
  };
  for (const input of ["pointermove", "pointerdown", "keydown", "wheel", "focus"]) {
    addEventListener(input, touched, { capture: true, passive: true });
  }
  addEventListener("blur", check);
  document.addEventListener("visibilitychange", check);
  setInterval(check, 5000);
}
