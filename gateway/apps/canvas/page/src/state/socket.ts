// One WebSocket, opened again whenever it drops. Every request ends in a result or an error.
import type { Ops, ServerEvent } from "../protocol";
import { t } from "../text";
import { fail, update } from "./store";

export class Disconnected extends Error {}

/** Well under the size at which the server would drop the connection. */
const LONGEST_TEXT = 2_000_000;
const tooLong = (args: object) => "text" in args && String(args.text).length > LONGEST_TEXT;

const waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
let socket: WebSocket | undefined;
let listener: (event: ServerEvent) => void;
let lastId = 0;
let failures = 0;
let retry: number | undefined;

export function connect(onEvent: typeof listener) {
  listener = onEvent;
  reconnect();
}

export function reconnect() {
  drop();
  socket = new WebSocket(`ws://${location.host}/ws`);
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    drop();
    update({ connection: "lost" });
    retry = setTimeout(reconnect, Math.min(200 * 2 ** failures++, 2000));
  };
}

function drop() {
  clearTimeout(retry);
  if (socket) socket.onmessage = socket.onclose = null;
  socket?.close();
  for (const { reject } of waiting.values()) reject(new Disconnected(t.interrupted));
  waiting.clear();
}

function receive(frame: ServerEvent | { id: number; ok: boolean; result: never; error: Error }) {
  failures = 0;
  if ("event" in frame) return listener(frame);
  const request = waiting.get(frame.id);
  waiting.delete(frame.id);
  if (frame.ok) request?.resolve(frame.result);
  else (request?.reject ?? fail)(new Error(frame.error.message));
}

export function request<Op extends keyof Ops>(op: Op, args: Ops[Op][0]): Promise<Ops[Op][1]> {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) return reject(new Disconnected(t.notSent));
    if (tooLong(args)) return reject(new Error(t.tooLong));
    waiting.set(++lastId, { resolve, reject });
    // Half of a surrogate pair, which a selection can cut off, has no UTF-8 form.
    const whole = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
    socket.send(JSON.stringify({ id: lastId, op, ...args }, whole));
  });
}

/** For what the person asked for: a failure goes on the screen, and the result is then undefined. */
export const attempt = <Op extends keyof Ops>(op: Op, args: Ops[Op][0]) =>
  request(op, args).catch((error) => void fail(error));

/** For what the page sends by itself: the banner already says when the connection is down. */
export const failUnlessDisconnected = (error: unknown) => void (error instanceof Disconnected || fail(error));
