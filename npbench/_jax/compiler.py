"""How hard XLA works on npbench's programs. On a CPU, most take longer to compile than to run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from jax._src import compiler

_JAXLIB = version("jaxlib")
_HAS_OLDER_GENERATOR = _JAXLIB.startswith("0.10.")

CPU_DEFAULTS: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_llvm_disable_expensive_passes": True,
    "xla_cpu_prefer_vector_width": 512,
}
"""The options of every program that npbench compiles for a CPU, unless it gives others.

LLVM's further passes take a third of the compiler's time, and make no step faster. Unless it is
asked, it leaves half of AVX-512's width unused.
"""

LONG_LIVED: dict[str, Any] = {}
"""`compiler_options` for a program that runs for much longer than it compiles."""

PLAIN_SUMS: dict[str, Any] = {"xla_disable_hlo_passes": "tree_reduction_rewriter"}
"""For a gradient step, whose noise dwarfs rounding. XLA's sums in stages are exacter but slower."""

RUN_ONCE: dict[str, Any] = {"xla_backend_optimization_level": 0}
"""For a program with next to nothing to do. It compiles in half the time, and runs far slower."""

if _HAS_OLDER_GENERATOR:
    # It needs up to half the time and memory, for programs a fifth slower. To cut a small
    # program up for several threads costs more than it saves.
    _older = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}
    CPU_DEFAULTS |= _older
    RUN_ONCE |= _older
    LONG_LIVED |= {"xla_cpu_use_fusion_emitters": True}

if _JAXLIB.startswith(("0.10.2", "0.11.")):
    # These hand sums to YNNPACK, which silently gets nested ones wrong once the arrays are large.
    # See https://github.com/jax-ml/jax/issues/39103.
    CPU_DEFAULTS["xla_cpu_experimental_ynn_fusion_type"] = (
        "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_INDIVIDUAL_CONVOLUTION"
    )


@contextmanager
def cpu_defaults() -> Iterator[None]:
    """Meanwhile `CPU_DEFAULTS` apply, except those that the user's `XLA_FLAGS` set.

    JAX's public options reach neither a plain array operation nor a user's own jitted function.
    """
    usual = compiler.get_compile_options
    flags = os.environ.get("XLA_FLAGS", "")

    def options(*arguments: Any, env_options_overrides: Any = None, **others: Any) -> Any:
        backend = others.get("backend")
        if backend is None or backend.platform == "cpu":
            defaults = {name: value for name, value in CPU_DEFAULTS.items() if name not in flags}
            env_options_overrides = defaults | (env_options_overrides or {})
        return usual(*arguments, env_options_overrides=env_options_overrides, **others)

    compiler.get_compile_options = options
    try:
        yield
    finally:
        compiler.get_compile_options = usual
