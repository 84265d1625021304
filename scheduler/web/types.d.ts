// The shapes of the data that the pages read. Those of the console are messages of proto/basalt/api.proto, in which
// a field with its default value is missing.

declare class Chart {
  constructor(canvas: HTMLCanvasElement, config: object);
  static defaults: {color: string; borderColor: string};
  destroy(): void;
}

type Content = string | number | Node | Array<string | Node>;
interface Column<Row> { title: string; cell: (row: Row) => Content; kind?: "number" | "prose" }
interface Series { name: string; colour: string; values: number[] }

interface JobName { namespace?: string; podGroup?: string; pod?: string }
interface Use { job?: number; state?: "RUNNING" | "STOPPING" | "RESERVED"; pods?: number; gpus?: number }
interface NodeView {
  name: string; rack?: string; model?: string; state?: string; uses?: Use[];
  gpus?: number; used?: number; reserved?: number; unavailable?: number; free?: number; stranded?: number;
  cpus?: number; usedCpus?: number;
}
interface JobView {
  name: JobName; queue?: string; priority?: number; state?: string; summary?: string; created?: string;
  minMember?: number; placedPods?: number; waitingPods?: number; gpus?: number; wantedGpus?: number;
  position?: number; lineLength?: number; isSaving?: boolean;
}
interface Overview { time?: string; jobs?: JobView[]; nodes?: NodeView[] }
interface Rack { name: string; nodes: NodeView[] }
interface MapOptions {
  colourOf: (queue: string) => string;
  isLit?: (job: JobView) => boolean;
  onlyLit?: boolean;
  linkOf?: (rack: string) => string;
  chosen?: string;
}

interface Eviction { job: JobName; time: string; pods?: number; lostWork?: string; message?: string }
interface QueueResource { name: string; used?: string; wanted?: string; share?: string; guarantee?: string; capability?: string }
interface QueueView {
  name: string; parent?: string; state: string; fault?: string; jobs?: number; placedJobs?: number; resources?: QueueResource[];
}
interface UsageDay { day: string; accounts: Array<{queue: string; resource: string; hours: number}> }
interface Explanation {
  job: JobName; time: string; state?: string; summary?: string; statusOnly?: string; queue?: string; priority?: number;
  minMember?: number; placedPods?: number; waitingPods?: number; remedies?: string[];
  line?: {position: number; length: number; order?: string[]};
  expectedStart?: string; startBasis?: string; nextTry?: string;
  limits?: Array<{kind: string; name?: string; resource: string; limit: string; used: string; needed: string; shortBy: string}>;
  misfits?: Array<{count: number; pods: string[]; fault?: string; ruledOut?: Array<{reason: string; nodes: number}>}>;
  protections?: Array<{job?: JobName; pods: number; reason: string; until?: string}>;
  saveRequest?: {time: string; deadline?: string; preemptor?: JobName};
  checkpointTime?: string; checkpointPath?: string; evictions?: Eviction[];
  pods?: Array<{name: string; node?: string; state: string; gpus?: number}>;
}
interface Sources {
  overview?: Overview;
  starts?: {starts?: Array<{job: JobName; expectedStart: string}>};
  queues?: {queues?: QueueView[]};
  usage?: {days: UsageDay[]};
  evictions?: {evictions: Eviction[]};
  job?: Explanation;
}
interface Page {
  data: Sources;
  errors: Map<string, string>;
  query: URLSearchParams;
  filter: string;
  isWholeName: boolean;
  colourOf: (queue: string) => string;
  linkWith: (key: string, value: string) => string;
}

interface Waits { mean: number | null; p95: number | null; max: number | null }
interface SimulatedJob {
  name: string; queue: string; priority: number; pods: number; evictions: number; why_waiting: string;
  arrival_seconds: number; wait_seconds: number | null; end_seconds: number | null;
  used_hours: Record<string, number>; lost_hours: Record<string, number>;
}
interface Run {
  conf: string; length_seconds: number; warnings: string[]; jobs: SimulatedJob[]; wait_seconds_by_queue: Record<string, Waits>;
  intervals: Array<[number, string, string, number, number, number, string | null]>;
  interval_amounts: Array<[number, number]>;  // GPUs and CPUs.
  node_views: NodeView[];
}
interface Simulation { nodes: string[]; runs: Run[]; summary: string[][] }
interface Interval {
  job: number; pod: string; node: string; from: number; to: number; lost: number; why: string | null; gpus: number; cpus: number;
}
