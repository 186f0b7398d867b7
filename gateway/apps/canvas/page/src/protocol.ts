// What the server sends and accepts. Every `message` is already in the person's language.

export type Problem = { code: string; message: string };
export type Point = { x: number; y: number };
export type Rect = Point & { width: number; height: number };
export type Viewport = Point & { zoom: number };
export type Layer = "all" | "talk" | "map";
export type Kind = "question" | "note" | "file" | "passage" | "block";
export type Agent = { id: string; name: string; available: boolean; message: string | null };
export type Model = { id: string; name: string };
export type Link = { id: string; source: string; target: string };
export type Entry = { id: string; name: string; folder: string; opened_at: number; missing: boolean };
export type TreeEntry = { name: string; path: string; kind: "folder" | "file" };
export type Reading = { path: string; kind: string; html: string; truncated: boolean };
export type Folders = {
  path: string;
  parent: string | null;
  folders: { name: string; path: string }[];
  canvases: Entry[];
};

export type Place = Point & { id: string; width: number; height: number | null; placed: boolean };
export type SentCard = Place & {
  kind: Kind;
  number: string;
  sources: string[];
  cites: string[];
  title: string;
  text: string;
  html: string;
  path: string | null;
  status: "queued" | "running" | "done" | "cancelled" | "failed" | null;
  answer: string | null;
  shown: string | null;
  sent: string | null;
  agent: string | null;
  model: string | null;
  activity: string | null;
  steps: string[] | null;
  asked_at: number | null;
  seconds: number | null;
  error: Problem | null;
  warnings: string[] | null;
  purpose: "ask" | "distill" | null;
  via: "fold" | null;
};
export type Card = SentCard & Rect;

export type Meta = { name: string; agent: string; models: Record<string, string>; layer: Layer };
export type Heading = Meta & { id: string; folder: string; viewport: Viewport | null };
export type Canvas = Heading & { cards: SentCard[]; links: Link[] };
export type Agents = { agents: Agent[]; default_agent: string };
export type Hello = Agents & { lang: "en" | "zh"; start_folder: string; picker: boolean; notices: Problem[] };
export type Patch = {
  canvas: string;
  cards?: SentCard[];
  removed?: string[];
  links?: Link[];
  moved?: Place[];
  meta?: Partial<Meta>;
};
export type ServerEvent =
  | ({ event: "hello" } & Hello)
  | ({ event: "patch" } & Patch)
  | { event: "stream"; canvas: string; card: string; html: string; activity: string | null }
  | ({ event: "notice" } & Problem);

type None = Record<string, never>;
type Made = { card: string };

/** Each operation's arguments and result. */
export type Ops = {
  list: [None, { canvases: Entry[] }];
  agents: [None, Agents];
  set_default_agent: [{ agent: string }, None];
  folders: [{ path?: string }, Folders];
  pick_folder: [None, { path: string | null }];
  create: [{ folder: string }, { canvas: Canvas }];
  open: [{ canvas: string }, { canvas: Canvas }];
  close: [None, None];
  forget: [{ canvas: string }, None];
  presence: [{ active: boolean }, None];
  ask: [{ text: string; sources: string[] }, Made];
  cancel: [Made, None];
  retry: [Made, None];
  add_note: [Partial<Point>, Made];
  add_file: [{ path: string } & Partial<Point>, Made];
  add_passage: [{ path: string; text: string }, Made];
  edit: [{ card: string; text: string | null }, None];
  move: [{ cards: (Partial<Rect> & { id: string })[] }, None];
  delete: [{ cards: string[] }, None];
  undelete: [None, { cards: string[] }];
  link: [{ source: string; target: string }, { link: string }];
  unlink: [{ link: string }, None];
  distill: [{ cards: string[] }, Made];
  rename: [{ name: string }, None];
  set_agent: [{ agent: string }, None];
  set_model: [{ agent: string; model: string | null }, None];
  set_layer: [{ layer: Layer }, None];
  set_viewport: [Viewport, None];
  models: [{ agent: string }, { models: Model[] }];
  tree: [{ path: string; offset?: number }, { entries: TreeEntry[]; more: number }];
  read: [{ path: string }, Reading];
  export: [None, { path: string; url: string }];
};
