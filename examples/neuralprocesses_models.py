"""PyTorch models from the `neuralprocesses` package, wrapped for `npbench probe`.

    pip install torch neuralprocesses
    npbench probe examples/neuralprocesses_models.py:convcnp

These have random weights, which is enough to show their symmetries. Load your own with
`load_state_dict` to see how close they come to the GP.
"""

import neuralprocesses.torch as nps
import numpy as np
import torch

torch.manual_seed(0)
CNP = nps.construct_gnp(likelihood="het", dtype=torch.float64)
CONVCNP = nps.construct_convgnp(
    likelihood="het",
    conv_arch="conv",
    conv_receptive_field=1,
    conv_channels=8,
    points_per_unit=16,
    dtype=torch.float64,
)


def means(model: torch.nn.Module, *task: np.ndarray) -> np.ndarray:
    """The package takes (batch, features, points), and npbench gives (points, features)."""
    with torch.no_grad():
        return model(*(torch.from_numpy(array.T[None]) for array in task)).mean[0].T.numpy()


def cnp(xc: np.ndarray, yc: np.ndarray, xt: np.ndarray) -> np.ndarray:
    return means(CNP, xc, yc, xt)


def convcnp(xc: np.ndarray, yc: np.ndarray, xt: np.ndarray) -> np.ndarray:
    return means(CONVCNP, xc, yc, xt)
