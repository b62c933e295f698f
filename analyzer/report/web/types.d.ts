// The data that report.c writes into the page. Only the type checker reads this file.

type ViewName = 'tp' | 'cp' | 'pp' | 'dp';
type Place = Record<ViewName, number>;
type Strategy = Place & { ep: number; order: string };

interface Analysis {
  findings: string[];
  culprits: { rank: number; evidence: string }[];
  gpus: number;
  strategy: Strategy;
  step: string;
  notes: string[];
  warnings: string[];
  stages: Record<string, number>[];
  advice: Record<string, number>;
  slow_ranks: { tp: { matched: boolean; top: Suspect[] } };
}

interface Suspect {
  index: number;
  name: string;
  dp_sync?: number;
  cp_sync?: number;
  tp_sync?: number;
}

interface Run {
  iteration_us: number;
  cluster: string;
  schedule?: string;
  micro_batches?: number;
  faults: string[];
  jitter: number;
  warnings: string[];
  steps_us: number[];
  breakdown: {
    computing_us: number;
    exposed_us: Record<string, number>;
    bubble_us: number;
    free_us: number;
    done_early_us: number;
  };
  collectives: CollectiveRow[];
  busiest_links: LinkRow[];
  blame?: Blame;
}

interface CollectiveRow {
  group: string;
  collective: string;
  ranks: number;
  algo: string;
  proto: string;
  channels: number;
  calls: number;
  min_bytes: number;
  max_bytes: number;
  mean_us: number;
}

interface LinkRow {
  name: string;
  alike: number;
  busy_us: number;
  busy_share: number;
  by_group_us: Record<string, number>;
}

interface Blame {
  verdict: string;
  compute_alone_us: number;
  network_alone_us: number;
  bubble_alone_us: number;
  causes: { cause: string; what_if: string; saved_us: number; saved_share: number }[];
}

interface Lane {
  stage: number;
  rank: number;
  passes: [startUs: number, endUs: number, computeUs: number, name: number, microBatch: number][];
  dp_calls: [startUs: number, endUs: number][];
}

interface Timeline {
  length_us: number;
  lanes: Lane[];
  names: string[];
}

interface Report {
  subject: string;
  analysis: Analysis;
  views: Record<ViewName, Record<string, (number | null)[]>>;
  run?: Run;
  timeline?: Timeline;
}
