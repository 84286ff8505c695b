"""How the studies of contexts and inputs size and train their TNPs."""

from typing import Any

DIM = 32
EXPECTED = {"training.objective": "expected-likelihood", "training.batch": 8}
"""On sampled labels a network's error ends at the level of their noise, whatever it can represent.
Their expectation has the same optimum, and small batches then learn most for the time."""


def tnp_settings(depth: int, steps: int) -> dict[str, Any]:
    return {
        "model.layers": depth,
        "model.dim": DIM,
        "model.width": 2 * DIM,
        "model.activation": "silu",
        "training.learning_rate": 0.005,
        "training.steps": steps,
    }
