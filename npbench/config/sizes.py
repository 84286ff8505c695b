"""Sizes that train in under a minute. `advise` gives them, and the studies start from them."""

from typing import Any

_SILU_AT_A_HIGH_RATE = {"model.activation": "silu", "training.learning_rate": 0.003}
SMALL: dict[str, dict[str, Any]] = {
    # On a small batch, the optimiser would take most of a CNP's time.
    "cnp": {
        "model.dim": 64,
        "model.width": 96,
        "model.frequencies": 4,
        "training.batch": 48,
        **_SILU_AT_A_HIGH_RATE,
    },
    "anp": {"model.dim": 32, "model.width": 48, "model.frequencies": 8, **_SILU_AT_A_HIGH_RATE},
    "convcnp": {"model.channels": 24, **_SILU_AT_A_HIGH_RATE},
    "tnp": {"model.dim": 32, "model.width": 64, **_SILU_AT_A_HIGH_RATE},
    "squaring-np": {"training.learning_rate": 0.01},
}
TRAINING = {"training.optimiser": "muon", "training.objective": "marginal-likelihood"}
"""What they share. Each target counts alone, since only `squaring-np` could gain from more."""
