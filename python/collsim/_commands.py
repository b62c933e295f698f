"""A function for each command."""

import os
import re
from pathlib import Path
from typing import Any, Mapping, Optional, Union

from ._calls import Handle, call, document, interruptibly, make
from ._errors import InputError, raise_warnings
from ._flags import NUMBERS, FilePath, Size, count, encode, make_options, size_bytes, text_or_null
from ._inputs import Cluster, ClusterLike, Settings, Workload, change_keys, cluster_handle
from ._library import AnalysisOptions, BenchRequest, FlowsRequest, SearchRequest, library
from ._results import Analysis, Result, make_outputs

_SEARCHED = ("tp", "cp", "pp", "chunks", "ep", "micro_batch", "recompute", "zero")
_LISTED = ("expert_tp", "dispatcher", "overlap_ep", "shard_group", "recompute_layers", "schedule")


def generate(
    *, cluster: Optional[ClusterLike] = None, set: Settings = None, **flags: object
) -> Workload:
    """Makes a workload from a model and a parallel layout.

    >>> workload = generate(model="llama3-70b", gpus=512, tp=8, pp=4, zero=1)
    """
    hardware = cluster_handle(cluster, set)
    options = make_options("generate", flags)
    generated = interruptibly(lambda: make("generated", library.cs_generate, hardware, options))
    workload = Workload(generated)
    raise_warnings(workload.summary)
    return workload


def _load(
    workload: Union[Workload, FilePath],
    cluster: Optional[ClusterLike],
    settings: Settings,
    options: Handle,
) -> tuple[Handle, Handle]:
    if isinstance(workload, Workload):
        loaded = workload._handle
    else:
        loaded = make("workload", library.cs_workload_load, encode(workload), options)
    if cluster is not None:
        return loaded, cluster_handle(cluster, settings)
    return loaded, change_keys(make("cluster", library.cs_workload_cluster, loaded), settings)


def _spare_inputs(inputs: list[object], outputs: list[Optional[FilePath]]) -> None:
    values = [value._arguments[0] if isinstance(value, Cluster) else value for value in inputs]
    texts = [text_or_null(value) or b"" for value in values]
    paths = texts + [part for text in texts for part in re.split(b"[=,]", text)]
    for output in (path for path in outputs if path and os.path.isfile(path)):
        if any(os.path.exists(path) and os.path.samefile(path, output) for path in paths):
            raise InputError(f"{output} is also an input, and would be lost; name another file")


def run(
    workload: Union[Workload, FilePath],
    *,
    cluster: Optional[ClusterLike] = None,
    set: Settings = None,
    blame: bool = False,
    out: Optional[FilePath] = None,
    trace: Optional[FilePath] = None,
    trace_ranks: object = None,
    report: Optional[FilePath] = None,
    chakra: Optional[FilePath] = None,
    flow_log: Optional[FilePath] = None,
    link_log: Optional[FilePath] = None,
    **flags: object,
) -> Result:
    """Simulates a training iteration: a generated workload, or anything that the command reads.

    >>> result = run("examples/workloads/3d-parallel.txt", fault=["gpu:17:slow=1.3"], blame=True)
    """
    options = make_options("run", flags)
    _spare_inputs([workload, cluster, *flags.values()], [trace, report, flow_log, link_log])
    if isinstance(workload, Workload):
        title = workload.summary["model"]
    else:
        title = os.path.basename(os.path.normpath(workload))

    def simulate() -> Result:
        inputs = _load(workload, cluster, set, options)
        call(library.cs_outputs_check, make_outputs(out, trace, trace_ranks, report, title))
        call(library.cs_result_write_logs, None, text_or_null(flow_log), text_or_null(link_log))
        function = library.cs_run_with_blame if blame else library.cs_run
        result = make("result", function, *inputs, options)
        if chakra is not None:
            call(library.cs_result_write_chakra, result, encode(chakra))
        return Result(result, title)

    result = interruptibly(simulate)
    files = {"trace": trace, "report": report, "flow_log": flow_log, "link_log": link_log}
    if out or any(files.values()):
        result.write(out, trace_ranks=trace_ranks, **files)
    raise_warnings(result.summary)
    return result


def bench(
    collective: str,
    *,
    gpus: int,
    cluster: Optional[ClusterLike] = None,
    set: Settings = None,
    b: Optional[Size] = None,
    e: Optional[Size] = None,
    f: Optional[float] = None,
    i: Optional[Size] = None,
    g: Optional[int] = None,
    n: Optional[int] = None,
    **flags: object,
) -> dict[str, Any]:
    """Times one collective over a range of sizes, and returns what ``--json`` prints.

    The letters are those of nccl-tests. Sizes run from `b` to `e`, multiplied by `f` or increased
    by `i`. One thread launches for `g` GPUs, and `n` calls are queued back to back.

    >>> rows = bench("allreduce", gpus=64, b="1M", e="1G", f=4)["rows"]
    """
    if f is not None and not (isinstance(f, NUMBERS) and f >= 1):
        raise InputError(f"f: {f!r} is not a factor; give a number of 1 or more")
    request = BenchRequest(
        collective=encode(collective),
        gpus=count("gpus", gpus),
        min_bytes=size_bytes("b", b),
        max_bytes=size_bytes("e", e),
        factor=float(f or 0),
        step_bytes=size_bytes("i", i),
        gpus_per_thread=count("g", g),
        iterations=count("n", n),
    )
    library.cs_bench_fill_defaults(request)
    options = make_options("bench", flags)
    return _study(library.cs_bench, request, cluster_handle(cluster, set), options)


def flows(
    path: FilePath,
    *,
    gpus: int,
    steps: Optional[int] = None,
    cluster: Optional[ClusterLike] = None,
    set: Settings = None,
    flow_log: Optional[FilePath] = None,
    link_log: Optional[FilePath] = None,
    **flags: object,
) -> dict[str, Any]:
    """Runs a CSV list of flows, and returns what ``--json`` prints.

    >>> pauses = flows("examples/flows/incast.csv", gpus=9, fidelity="packet")["pauses"]
    """
    options = make_options("flows", flags)
    _spare_inputs([path, cluster, *flags.values()], [flow_log, link_log])
    request = FlowsRequest(
        path=encode(path),
        gpus=count("gpus", gpus),
        steps=count("steps", steps),
        flow_log_path=text_or_null(flow_log),
        link_log_path=text_or_null(link_log),
    )
    return _study(library.cs_flows, request, cluster_handle(cluster, set), options)


def _study(function: Any, *arguments: object) -> dict[str, Any]:
    answer = interruptibly(lambda: document(function, *arguments))
    raise_warnings(answer)
    return answer


def _one_job(source: Union[Result, FilePath], job: Optional[str]) -> Union[Result, FilePath]:
    jobs: Mapping[str, Union[Result, FilePath]]
    if isinstance(source, Result):
        jobs = source.jobs
    elif Path(source, "ranks.csv").exists():
        jobs = {}
    else:
        jobs = {table.parent.name: table.parent for table in Path(source).glob("jobs/*/ranks.csv")}
    if job is not None and not jobs:
        raise InputError(f"job: {source} is not the result of a jobs file; leave it out")
    if jobs and job not in jobs:
        raise InputError(f"{source} holds several jobs; give job= one of {', '.join(sorted(jobs))}")
    return source if job is None else jobs[job]


def analyze(
    source: Union[Result, FilePath],
    *,
    view: Optional[str] = None,
    job: Optional[str] = None,
    report: Optional[FilePath] = None,
    **flags: Any,
) -> Analysis:
    """Names the slow ranks of a result, a result folder, a table of ranks, or a profile.

    Files take the flags `tp`, `cp`, `dp`, `pp`, `ep`, `order`, `step` and `overlap_slowdown`. Of a
    `Result`, the last step is analyzed. The result of a jobs file needs the name of one `job`.
    """
    source = _one_job(source, job)
    request = AnalysisOptions()
    for name, value in flags.items():
        if not hasattr(AnalysisOptions, name) or (isinstance(source, Result) and value is not None):
            what = "analyze of a Result" if isinstance(source, Result) else "analyze"
            raise InputError(f"{what} has no flag '{name}'; see help(collsim.analyze)")
        is_size = isinstance(getattr(request, name), int)
        setattr(request, name, count(name, value) if is_size else text_or_null(value))

    def fold() -> Analysis:
        if isinstance(source, Result):
            return Analysis(make("analysis", library.cs_result_analyze, source._handle), view)
        return Analysis(make("analysis", library.cs_analyze, encode(source), request), view)

    analysis = interruptibly(fold)
    if report:
        analysis.write(report)
    raise_warnings(analysis.summary)
    return analysis


def search(
    *,
    cluster: Optional[ClusterLike] = None,
    set: Settings = None,
    top: Optional[int] = None,
    memory: Optional[Size] = None,
    exhaustive: bool = False,
    jobs: Optional[int] = None,
    no_flash_attention: bool = False,
    no_sequence_parallel: bool = False,
    **flags: object,
) -> dict[str, Any]:
    """Finds the `top` fastest layouts that fit in `memory`, and returns what ``--json`` prints.

    `tp`, `cp`, `pp`, `chunks`, `ep`, `micro_batch`, `recompute`, `zero`, `expert_tp`, `dispatcher`,
    `overlap_ep`, `shard_group`, `recompute_layers` and `schedule` take the values to try. It runs
    on `jobs` threads, or else on every core.

    >>> best = search(model="llama3-8b", gpus=8, global_batch=16, tp=[2, 4])["layouts"][0]
    """
    request = SearchRequest(
        best_count=count("top", top),
        memory_bytes=size_bytes("memory", memory),
        exhaustive=exhaustive,
        **{name: text_or_null(flags.pop(name, None)) for name in _SEARCHED},
    )
    lists = {name: text_or_null(flags.pop(name, None)) for name in _LISTED}
    shared = {
        "flash_attention": not no_flash_attention,
        "sequence_parallel": not no_sequence_parallel,
        "overlap": "dp",
        **{name: value for name, value in flags.items() if value is not None},
    }
    options = make_options("search", shared)
    library.cs_options_set_threads(options, count("jobs", jobs))
    for name, values in lists.items():
        if values is not None:
            flag = encode(name.replace("_", "-"))
            call(library.cs_options_set_search_list, options, flag, values)
    return _study(library.cs_search, request, cluster_handle(cluster, set), options)


def forecast(
    workload: Union[Workload, FilePath],
    *,
    cluster: Optional[ClusterLike] = None,
    set: Settings = None,
    **flags: object,
) -> dict[str, Any]:
    """Gives the days, goodput and cost of a whole training run, as ``--json`` prints them.

    >>> days = forecast(generate(model="llama3-8b", gpus=64, tp=8), tokens="15T")["days"]
    """
    options = make_options("forecast", flags)
    inputs = interruptibly(lambda: _load(workload, cluster, set, options))
    return _study(library.cs_forecast, *inputs, options)
