"""The PyTorch side of the benchmark. A trainer is a parameter count and a function of steps."""

import random
import warnings
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

BATCH = 16
Trainer = tuple[int, Callable[[int], None]]


def mlp(*sizes: int) -> nn.Sequential:
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU(True))]
    return nn.Sequential(*layers[:-1])


class CNP(nn.Module):
    """Two encoders of 4 layers before pooling and 2 after, and a decoder of 3, all 128 wide."""

    def __init__(self) -> None:
        super().__init__()
        self.before = nn.ModuleList(mlp(2, *[128] * 4) for _ in range(2))
        self.after = nn.ModuleList(mlp(*[128] * 3) for _ in range(2))
        self.decoder = mlp(257, 128, 128, 2)

    def forward(self, xc: Tensor, yc: Tensor, xt: Tensor) -> Tensor:
        pairs = torch.cat([xc, yc], -1)
        parts = zip(self.before, self.after, strict=True)
        r = torch.cat([after(before(pairs).mean(1, keepdim=True)) for before, after in parts], -1)
        return self.decoder(torch.cat([xt, r.expand(-1, xt.shape[1], -1)], -1))


class TNP(nn.Module):
    """TNP-D: a 4-layer embedder, then 6 layers of width 64 in which all attend to the context."""

    def __init__(self) -> None:
        super().__init__()
        self.embedder = mlp(2, *[64] * 4)
        layer = nn.TransformerEncoderLayer(64, 4, 128, 0.0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, 6, nn.LayerNorm(64), enable_nested_tensor=False)
        self.decoder = mlp(65, 128, 2)

    def forward(self, xc: Tensor, yc: Tensor, xt: Tensor) -> Tensor:
        n, slots = xc.shape[1], xc.shape[1] + xt.shape[1]
        pairs = torch.cat([torch.cat([xc, yc], -1), torch.cat([xt, torch.zeros_like(xt)], -1)], 1)
        mask = torch.zeros(slots, slots)
        mask[:, n:] = -torch.inf
        tokens = self.encoder(self.embedder(pairs), mask=mask, is_causal=False)
        return self.decoder(torch.cat([xt, tokens[:, n:]], -1))


def tnp2022_batch() -> tuple[Tensor, ...]:
    n = random.randint(3, 46)
    slots = n + random.randint(3, 49 - n)
    x = 4 * torch.rand(BATCH, slots, 1) - 2
    lengthscale, scale = 0.1 + 0.5 * torch.rand(BATCH, 1, 1), 0.1 + 0.9 * torch.rand(BATCH, 1, 1)
    gram = scale**2 * torch.exp(-0.5 * ((x - x.mT) / lengthscale) ** 2) + 4e-4 * torch.eye(slots)
    y = torch.linalg.cholesky(gram) @ torch.randn(BATCH, slots, 1)
    return x[:, :n], y[:, :n], x[:, n:], y[:, n:]


def eager(name: str) -> Trainer:
    """A `tnp2022` model in plain PyTorch, with the same head and loss as ours."""
    model = {"cnp": CNP, "tnp": TNP}[name]()

    def loss() -> Tensor:
        xc, yc, xt, yt = tnp2022_batch()
        mean, raw = model(xc, yc, xt).chunk(2, -1)
        std = 1e-3 + nn.functional.softplus(raw)
        return (0.5 * ((yt - mean) / std) ** 2 + std.log()).mean()

    return _trainer(model, loss)


def packaged(name: str) -> Trainer:
    """A model of the `neuralprocesses` package, on that package's own `bruinsma-eq` tasks."""
    import neuralprocesses.torch as nps
    import stheno

    warnings.simplefilter("ignore")  # It warns of a dense matrix at every step.
    shared = {"dim_x": 1, "dim_y": 1, "likelihood": "het"}
    depths = {"num_enc_layers": 3, "num_dec_layers": 3, "width": 128}
    model = {
        "cnp": lambda: nps.construct_gnp(dim_embedding=128, **depths, **shared),
        "anp": lambda: nps.construct_agnp(dim_embedding=64, num_heads=4, **depths, **shared),
        "convcnp": lambda: nps.construct_convgnp(
            points_per_unit=16, margin=0.5, unet_channels=(32,) * 4, **shared
        ),
    }[name]()
    tasks = nps.GPGenerator(
        torch.float32,
        kernel=stheno.EQ().stretch(0.25),
        noise=0.05,
        batch_size=BATCH,
        num_context=nps.UniformDiscrete(0, 30),
        num_target=nps.UniformDiscrete(50, 50),
        pred_logpdf=False,
        pred_logpdf_diag=False,
    )

    def loss() -> Tensor:
        batch = tasks.generate_batch()
        return -nps.loglik(
            model, batch["contexts"], batch["xt"], batch["yt"], normalise=True
        ).mean()

    return _trainer(model, loss)


def _trainer(model: nn.Module, loss: Callable[[], Tensor]) -> Trainer:
    optimiser = torch.optim.Adam(model.parameters(), 5e-4)

    def train(steps: int) -> None:
        for _ in range(steps):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()

    return sum(weight.numel() for weight in model.parameters()), train
