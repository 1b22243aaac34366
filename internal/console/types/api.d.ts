// What the server sends. docs/http.md describes it.

/** A value of a result. A whole number too large for a double is the text of its digits. */
type Cell = null | boolean | number | string | Cell[] | { [name: string]: Cell };
type Row = Cell[];

interface Column { name: string; type: string }

interface ChartValue { column: number; lower: number; upper: number }

interface ChartSpec {
  kind: "lines" | "bars" | "histogram" | "itemsets" | "rules" | "clusters";
  x: number;
  labels: number[];
  values: ChartValue[];
}

interface Header {
  columns: Column[];
  mode: "appends" | "changes" | "snapshots";
  time_zone: string;
  live: boolean;
  redraw: boolean;
  revision: boolean;
  chart?: ChartSpec;
}

interface Problem {
  code: string;
  message: string;
  hint?: string;
  position?: { start: number; end: number; line: number; column: number };
}

interface Stats { rows_in: number; rows_out: number; rejected: number; done: number; total: number }

type ServerEvent =
  | ({ event: "result" } & Header)
  | { event: "rows"; rows: Row[] }
  | { event: "step"; refresh?: boolean; last?: boolean }
  | { event: "notice"; text: string }
  | { event: "reject"; text: string; record?: string }
  | { event: "progress"; stats: Stats }
  | { event: "done"; stats: Stats; error?: Problem };

interface CatalogObject {
  name: string;
  kind: string;
  system: boolean;
  definition: string;
  columns: Column[];
  /** These three are SQL. */
  query?: string;
  dimensions?: string[];
  measures?: string[];
}

interface Catalog {
  objects: CatalogObject[];
  functions: { name: string; usage: string; description: string }[];
  keywords: string[];
}

interface Example { title: string; sql: string; live: boolean }
