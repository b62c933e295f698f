"""The C library's declarations. Its public structs keep their layout in every release."""

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

ProgressReport = ctypes.CFUNCTYPE(c_bool, c_void_p, c_double)


def _members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class OptionInfo(ctypes.Structure):
    _fields_ = [
        *_members(c_char_p, "name placeholder help"),
        ("choices", c_void_p),
        ("group", c_int),
    ]


class Outputs(ctypes.Structure):
    _fields_ = _members(c_char_p, "folder trace_path trace_ranks report_path title")


class BenchRequest(ctypes.Structure):
    _fields_ = [
        ("collective", c_char_p),
        *_members(c_int64, "gpus min_bytes max_bytes"),
        ("factor", c_double),
        *_members(c_int64, "step_bytes gpus_per_thread iterations"),
    ]


class FlowsRequest(ctypes.Structure):
    _fields_ = [
        ("path", c_char_p),
        *_members(c_int64, "gpus steps"),
        *_members(c_char_p, "flow_log_path link_log_path"),
    ]


class AnalysisOptions(ctypes.Structure):
    _fields_ = [
        *_members(c_int64, "tp cp dp pp ep"),
        *_members(c_char_p, "order step overlap_slowdown"),
    ]


class SearchRequest(ctypes.Structure):
    _fields_ = [
        *_members(c_char_p, "tp cp pp chunks ep micro_batch recompute zero"),
        *_members(c_int64, "best_count memory_bytes"),
        ("exhaustive", c_bool),
        *_members(c_void_p, "on_progress context"),
    ]


_HANDLE = _ERROR = c_void_p

# The result's type, then the arguments' types.
_SIGNATURES: dict[str, list[Any]] = {
    "cs_version": [c_char_p],
    "cs_error_new": [_ERROR],
    "cs_error_status": [c_int, _ERROR],
    "cs_error_message": [c_char_p, _ERROR],
    "cs_parse_size": [c_bool, c_char_p, POINTER(c_int64), _ERROR],
    "cs_option_at": [c_bool, c_size_t, POINTER(OptionInfo)],
    "cs_option_repeats": [c_bool, c_char_p],
    "cs_options_new": [_HANDLE, _ERROR],
    "cs_options_set": [c_bool, _HANDLE, c_char_p, c_char_p, _ERROR],
    "cs_options_set_search_list": [c_bool, _HANDLE, c_char_p, c_char_p, _ERROR],
    "cs_options_set_threads": [None, _HANDLE, c_int64],
    "cs_options_set_progress": [None, _HANDLE, ProgressReport, c_void_p],
    "cs_cluster_load": [_HANDLE, c_char_p, _ERROR],
    "cs_cluster_set": [c_bool, _HANDLE, c_char_p, c_char_p, _ERROR],
    "cs_workload_load": [_HANDLE, c_char_p, _HANDLE, _ERROR],
    "cs_workload_cluster": [_HANDLE, _HANDLE, _ERROR],
    "cs_generate": [_HANDLE, _HANDLE, _HANDLE, _ERROR],
    "cs_generated_json": [c_char_p, _HANDLE],
    "cs_generated_text": [c_char_p, _HANDLE, _ERROR],
    "cs_generated_workload": [_HANDLE, _HANDLE, _ERROR],
    "cs_run": [_HANDLE, _HANDLE, _HANDLE, _HANDLE, _ERROR],
    "cs_run_with_blame": [_HANDLE, _HANDLE, _HANDLE, _HANDLE, _ERROR],
    "cs_result_json": [c_char_p, _HANDLE],
    "cs_result_iteration_ns": [c_int64, _HANDLE],
    "cs_result_job": [_HANDLE, _HANDLE, c_size_t],
    "cs_result_rank_count": [c_int64, _HANDLE],
    "cs_rank_column_at": [c_char_p, c_size_t],
    "cs_result_rank_table": [c_bool, _HANDLE, c_int64, c_void_p, c_size_t, _ERROR],
    "cs_outputs_check": [c_bool, POINTER(Outputs), _ERROR],
    "cs_result_write": [_HANDLE, _HANDLE, POINTER(Outputs), _ERROR],
    "cs_result_write_chakra": [c_bool, _HANDLE, c_char_p, _ERROR],
    "cs_result_write_logs": [c_bool, _HANDLE, c_char_p, c_char_p, _ERROR],
    "cs_result_analyze": [_HANDLE, _HANDLE, _ERROR],
    "cs_analyze": [_HANDLE, c_char_p, POINTER(AnalysisOptions), _ERROR],
    "cs_analysis_json": [c_char_p, _HANDLE, c_int, _ERROR],
    "cs_analysis_write_report": [c_bool, _HANDLE, c_char_p, _ERROR],
    "cs_bench_fill_defaults": [None, POINTER(BenchRequest)],
    "cs_bench": [_HANDLE, POINTER(BenchRequest), _HANDLE, _HANDLE, _ERROR],
    "cs_flows": [_HANDLE, POINTER(FlowsRequest), _HANDLE, _HANDLE, _ERROR],
    "cs_search": [_HANDLE, POINTER(SearchRequest), _HANDLE, _HANDLE, _ERROR],
    "cs_forecast": [_HANDLE, _HANDLE, _HANDLE, _HANDLE, _ERROR],
    "cs_document_json": [c_char_p, _HANDLE],
    **{
        f"cs_{kind}_free": [None, _HANDLE]
        for kind in "error options cluster workload generated result analysis document".split()
    },
}


def _load() -> ctypes.CDLL:
    path = os.environ.get("COLLSIM_LIBRARY") or str(Path(__file__).with_name("libcollsim.so"))
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"{error}; install the package with pip, or set COLLSIM_LIBRARY to build/libcollsim.so"
        ) from error
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()
