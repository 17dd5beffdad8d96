// What the console reads of the API's answers. /openapi.json has them in full.

export interface Page<T> {
  items: T[];
  next: string | null;
}
export interface Awaited {
  kind: string;
  name?: string;
  until?: string;
}
export interface Failure {
  code: string;
  message: string;
  trace: string | null;
}

export interface Run {
  id: string;
  workflow: string;
  version: string;
  status: string;
  key: string | null;
  parent: string | null;
  note: string | null;
  waiting_for: Awaited[];
  deadline: string | null;
  halt_at: string | null;
  attempt: number;
  parks: number;
  handovers: number;
  started_at: string;
  updated_at: string;
  failure: Failure | null;
}

export interface RunDetail extends Run {
  labels: Record<string, string>;
  input: unknown;
  result: unknown;
  snapshot_bytes: number;
  last_entry: number;
}

export interface Entry {
  number: number;
  at: string;
  stream: string;
  text: string;
}
export interface Stack {
  frames: string[];
  depth: number;
}
export interface Count {
  workflow: string;
  version: string;
  status: string;
  runs: number;
}
export interface HourCount {
  hour: string;
  status: string;
  runs: number;
}
export interface WakeUps {
  from: string;
  runs: number;
  or_more: boolean;
}
export interface Field {
  name: string;
  label: string;
  kind: string;
  choices: string[];
  required: boolean;
}

export interface Pending {
  id: string;
  kind: string;
  name: string;
  run: string;
  workflow: string;
  key: string | null;
  title: string;
  description: string;
  approver: string | null;
  fields: Field[];
  asked_at: string;
  until: string | null;
}

export type Grants = Record<string, string[] | boolean>;
export interface Workflow {
  name: string;
  state: string;
  version: string;
  grants: Grants;
}

export interface WorkflowDetail {
  workflow: Workflow;
  versions: { version: string; deployed_at: string }[];
  asks: Grants;
  denied: Grants;
  webhook_url: string | null;
  schedules: { trigger: string; next_at: string; last_error: string | null }[];
  events: { name: string; effects: string[]; key: string | null; sample: string }[];
}

export interface Step {
  id: string;
  name: string | null;
  kind: string;
  summary: string;
  line: number;
  parent: string | null;
  within: string;
  can_time_out: boolean;
  runs: number;
}

export interface Graph {
  steps: Step[];
  edges: { from: string | null; to: string | null; label: string }[];
}
export interface Token {
  id: string;
  name: string;
  roles: string[];
  created_at: string;
  expires_at: string | null;
}
export interface Me {
  tenant: string;
  zone: string;
  token: Token;
  roles: string[];
}

export interface Account {
  name: string;
  zone: string;
  quotas: Record<string, number>;
  usage: { live_runs: number; stored_bytes: number };
}

export interface AuditEntry {
  at: string;
  actor: string;
  action: string;
  subject: string;
  detail: string;
}
