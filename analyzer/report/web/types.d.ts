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
  warnings?: string[];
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
