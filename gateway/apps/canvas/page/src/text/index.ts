import { en } from "./en";
import { zh } from "./zh";

/** The catalogue in use: the browser's language until the server has said which the person reads. */
export let t = en;

export function speak(lang: string) {
  t = lang.startsWith("zh") ? zh : en;
  document.documentElement.lang = t.locale;
}
