// The bodies of the /v2 routes, as far as the dashboard reads them, and its own state.

type State = "blocked" | "stopped" | "starting" | "padding" | "copying" | "paused" | "idle";
type LaneStates = Partial<Record<State, number>>;

interface Progress {
  padding_seconds?: number;
  state: State;
  lag_records: number;
  lag_seconds: number;
  lag_known: boolean;
  catch_up_seconds: number | null;
  retention_seconds: number | null;
  record_rate: number;
  byte_rate: number;
}

interface Problem { kind: string; cause: string; remedy: string }

interface Finding extends Problem { jobs?: string[]; lanes?: number; topics?: string[]; since?: string }

interface MoveFinding extends Problem { level: "blocker" | "gap" | "cost"; routine?: boolean }

/** The verdict on moving a group, a topic or a flow. */
interface Standing {
  can_move: boolean;
  readiness: "ready" | "replays" | "not-ready";
  reread_records: number;
  skipped_records: number;
  stranded_records: number;
  stranded_known: boolean;
  findings: MoveFinding[];
}

interface Lane extends Progress {
  partition: number;
  offset: number | null;
  end_offset: number | null;
  worker?: string;
  since?: string;
  problem?: Problem;
  warning?: Problem;
}

interface Topic extends Progress {
  topic: string;
  target_topic: string;
  latency_ms: number | null;
  partitions: number;
  lane_states: LaneStates;
  lost_records: number;
  move: Standing;
  lanes?: Lane[];
}

interface Group extends Standing { group: string; state: string; notes?: string[]; lag_records: number; checkpointed?: string }

interface FlowWorker {
  id: string;
  version: string;
  config_hash: string;
  file_changed: boolean;
  started: string;
  joined: boolean;
  leader: boolean;
  outdated: boolean;
  lanes: number;
  record_rate: number;
  byte_rate: number;
}

interface FlowEvent { time: string; reason: string; topic: string; partition: number; message: string }

interface Flow extends Progress {
  source: string;
  target: string;
  healthy: boolean;
  latency_ms: number | null;
  topic_count: number;
  lane_states: LaneStates;
  lost_records: number;
  move: Standing;
  limit_bytes_per_second: number;
  schemas?: { subjects: number; versions: number; lacking: number };
  problems: Finding[];
  warnings: Finding[];
  workers: FlowWorker[];
  topics: Topic[];
  groups: Group[];
  events: FlowEvent[];
}

interface StatusReport { time: string; flows: Flow[] }

interface Sample { time: string; min: number; max: number; avg: number }

interface Series { from: string; to: string; step_seconds: number; samples: Sample[] }

/** A line of a chart. Its series is null if that could not be loaded. */
interface Line { name: string; look: string; series: Series | null }

/** A problem, a warning or a finding of the verdict, as it is shown. */
interface Notice extends Problem { title: string; tone: string; scope: Child[] }

/** A topic and the flow that copies it. */
interface Copy { flow: Flow; topic: Topic }

type Route =
  | { page: "overview" | "topics" | "groups" | "workers" | "missing" }
  | { page: "flow"; source: string; target: string }
  | { page: "topic"; target: string; topic: string };

/** What the user has chosen. A control names its key in data-set. */
interface Choices {
  minutes: string;
  throughput: string;
  lag: string;
  search: string;
  flow: string;
  show: string;
  sort: string;
  page: string;
}

interface Address { route: Route; choices: Choices }

/** All that a page is drawn from. */
interface Model extends Address {
  report: StatusReport;
  lines: Record<string, Line[]>;
  /** Where the pointer is over the charts, from 0 to 1. */
  hover: number | null;
}

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;

interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  numeric?: boolean;
  wide?: boolean;
  sort?: string;
  /** Its cells tell rows apart, so that a row keeps the focus when it moves. */
  names?: boolean;
  /** A phone shows it too. */
  main?: boolean;
}
