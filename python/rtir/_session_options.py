"""The options of ONNX Runtime's sessions. Those that only tune that runtime are accepted."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from ._error import Error

CPU_PROVIDER = "CPUExecutionProvider"

#: The configuration entries that leave results as they are start with one of these.
_TUNING_ENTRIES = (
    "session.disable_aot_function_inlining",
    "session.disable_prepacking",
    "session.dynamic_block_base",
    "session.force_spinning_stop",
    "session.inter_op",
    "session.intra_op",
    "session.strict_shape_type_inference",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
    "session.use_ort_model_bytes",
    "memory.",
)


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def refuse(what: str, advice: str) -> NoReturn:
    raise Error(f"error[run::usage]: rt cannot honour {what}\n  help: {advice}", "run::usage")


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads` is how many threads a run computes on; 0 is one for each core."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _dimensions: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        _check_entry(key, value)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes each input axis that is called `name`, which gives faster code."""
        self._dimensions[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        refuse("a denotation", "use add_free_dimension_override_by_name")

    def add_initializer(self, *_: object) -> None:
        refuse("add_initializer", "save the model with that weight, or give it in each run")

    def add_external_initializers(self, *_: object) -> None:
        refuse("add_external_initializers", "give the model's path, with its side files beside it")

    def register_custom_ops_library(self, *_: object) -> None:
        refuse("a library of custom operators", "export the model with standard operators")

    def _check(self) -> None:
        """Refuses the options whose files the caller would wait for in vain."""
        if self.enable_profiling:
            refuse("enable_profiling", "use rtir.load(path).compile(profile=True)")
        if self.optimized_model_filepath:
            refuse("optimized_model_filepath", "leave it out; the compile cache spares the work")


@dataclass(slots=True)
class RunOptions:
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    only_execute_path_to_fetches: bool = False
    #: A run that starts while this is set fails. One that has started is not stopped.
    terminate: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        _check_entry(key, value)


def _check_entry(key: str, value: str) -> None:
    # Every other entry is a switch that is off by default, or names something to load.
    if not key.startswith(_TUNING_ENTRIES) and value not in ("0", ""):
        refuse(f"the entry {key!r}, which may change results", "leave it out")


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """rt keeps no log. What it has to say is a Python warning or an exception."""
