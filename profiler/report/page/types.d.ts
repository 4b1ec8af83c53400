// What html.c and diff_html.c give the page. Tables are columns, and row 0 stands for "none".
interface PageData {
  title: string;
  unit: string;
  symbols: { name: string[]; module: string[]; file?: number[]; line?: number[] };
  // A frame's parent is `up` rows before it.
  frames: { up: number[]; symbol: number[]; inlined?: number[] };
}

interface ProfileData extends PageData {
  diff?: undefined;
  exact: boolean;
  run: {
    target: string; region: string; end: string;
    instructions: number; samples: number; dropped: number; runs: number; whole: number;
  };
  states: string[];
  roots: { thread: number[]; state: number[] };
  threads: { label: string; peak: number; chain: number[] }[];
  cells: { frame: number[]; root: number[]; weight: number[]; calls: number[] };
  timeline: { scale: number; cell: number[]; weight: number[] };
  locations: {
    symbol: number[]; file: number[]; line: number[]; outer: number[];
    self: number[]; callees: number[];
  };
  files: { path: string[]; source: string[] };
  listings: Listing[];
}

interface DiffData extends PageData {
  diff: { totals: number[]; notes: string[]; failures: string[]; old: number[]; new: number[] };
}

interface Listing { symbol: number; start: string; rows: Instruction[] }

type Instruction = [
  text: string, offset: number, location: number, self: number, callees: number, calls: number,
  callee: number, jump: number,
];

// A box of the flame graph. Top down it is one frame; inverted, it is as far as some stacks have
// been followed up from their `leaves`.
interface Box {
  symbol: number; depth: number; parent: Box | null; inlined: boolean;
  total: number; other: number;
  frame: number; leaves?: number[]; cursors?: number[];
  children?: Box[];
}

interface Column {
  title: string; width: string; numeric?: boolean; optional?: boolean;
  cell(row: number): string | Node;
}

interface Relation { symbol: number; weight: number; other: number; calls: number }
