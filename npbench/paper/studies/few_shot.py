"""On a parametric family, does a CNP suffice?"""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy.special import softmax

from npbench.figures import Figure
from npbench.gp import Floats
from npbench.paper.studies import contest
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import where
from npbench.paper.studies.trainings import Training, seeds_of
from npbench.result import Result, control, worst
from npbench.tasks import Batch

SHOTS, TARGETS, NOISE = 8, 16, 0.1
REACHED = 0.1
"""So close to the ceiling, in nats for each target, a training has learnt its family."""
_NODES = 400


@dataclass(frozen=True)
class Waves:
    """a sin ωx + b cos ωx, with a and b standard normal and ω uniform."""

    slowest: float = 1.0
    fastest: float = 3.0
    dim_x, dim_y, low, high = 1, 1, -2.0, 2.0

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        keys, shape = jax.random.split(key, 4), (batch, SHOTS + TARGETS, 1)
        x = jax.random.uniform(keys[0], shape, float, self.low, self.high)
        angles = x * jax.random.uniform(keys[1], (batch, 1, 1), float, self.slowest, self.fastest)
        a, b = jax.random.normal(keys[2], (2, batch, 1, 1))
        y = a * jnp.sin(angles) + b * jnp.cos(angles) + NOISE * jax.random.normal(keys[3], shape)
        mask = jnp.ones((batch, SHOTS), bool)
        return Batch(x[:, :SHOTS], y[:, :SHOTS], x[:, SHOTS:], y[:, SHOTS:], mask)

    def bayes(self, tasks: Batch) -> tuple[Floats, Floats]:
        """The posterior's mean and deviation, by quadrature over ω. No Gaussian scores better."""
        rates = self.slowest + (self.fastest - self.slowest) * (np.arange(_NODES) + 0.5) / _NODES
        means, variances, evidence = [], [], []
        for rate in rates:
            known, asked = (
                np.concatenate([np.sin(rate * x), np.cos(rate * x)], -1) for x in tasks[:3:2]
            )
            covariance = np.linalg.inv(known.mT @ known / NOISE**2 + np.eye(2))
            weights = covariance @ (pull := known.mT @ tasks.yc / NOISE**2)
            means.append(asked @ weights)
            variances.append(((asked @ covariance) * asked).sum(axis=-1, keepdims=True) + NOISE**2)
            evidence.append(
                (pull.mT @ weights + np.log(np.linalg.det(covariance))[:, None, None]) / 2
            )
        shares, means = softmax(evidence, axis=0), np.array(means)
        mean = (shares * means).sum(axis=0)
        return mean, np.sqrt((shares * (variances + (means - mean[None]) ** 2)).sum(axis=0))


MILLISECONDS = {"cnp": 5.5, "anp": 3.9, "convcnp": 4.3, "tnp": 4.1, "squaring-np": 2.7}
CONTEST = Contest("cnp", Waves, MILLISECONDS, {"convcnp": {"model.points_per_unit": 6}})
KNOWN = {"slowest": 2.0, "fastest": 2.0}
"""With one frequency the family is linear, and a mean holds its sufficient statistics."""


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    def linear(seed: int) -> Training:
        usual = CONTEST.training("cnp", params.seconds, seed)
        settings = {**usual.settings, **{f"tasks.{name}": value for name, value in KNOWN.items()}}
        return replace(usual, settings=settings, called="control")

    return CONTEST.trainings(params, key) + [linear(seed) for seed in seeds_of(key, params.seeds)]


def run(params: Params, key: PRNGKeyArray) -> Result:
    sources = Waves(), Waves(**KNOWN)
    tests = [jax.device_get(source.sample(jax.random.key(0), params.tasks)) for source in sources]
    ceilings = [
        contest.scores(t, *s.bayes(t))["loglik"] for s, t in zip(sources, tests, strict=True)
    ]

    def measure(training: Training, module: object) -> list[dict]:
        family = int(training.series == "control")
        tasks, ceiling = tests[family], ceilings[family]
        found = contest.scores(tasks, *contest.moments(module, tasks))
        return [found | {"below_ceiling": ceiling - found["loglik"]}]

    every = contest.measured(trainings(params, key), measure)
    rows, linear = every[every["series"] != "control"], where(every, series="control")
    attending = [name for name in params.rivals if name in ("anp", "tnp")] or params.rivals
    rival = contest.best(rows, attending)
    reached = control(
        "at one frequency, where a CNP can be exact: its distance to the ceiling",
        worst(linear["below_ceiling"]),
        "<=",
        REACHED,
        seeded=True,
    ).or_inconclusive("the training falls short of what the network can represent")
    short = where(rows, series="cnp", effort=FULL)["below_ceiling"].mean()
    findings = [
        f"The log-likelihoods are {contest.ranking(rows)}, and the ceiling is {ceilings[0]:.3f}.",
        f"The CNP ends {short:.2f} below the ceiling. Its lead over {rival}, the strongest rival "
        f"with attention, is {contest.lead(rows, 'cnp', rival)}.",
    ]
    figure = Figure(
        name="few_shot",
        caption="Sine waves from eight points. Bars are medians, and whiskers span the seeds.",
        panels=[contest.panel(ceilings[0], "Bayes", series=CONTEST.models(params))],
    )
    checks = contest.unless_brief([*contest.keeps_up(rows, "cnp", rival), reached], params)
    return Result(
        checks, contest.tables(every, contest.leads_table(rows, "cnp")), [figure], findings
    )
