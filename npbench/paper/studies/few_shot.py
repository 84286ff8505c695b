"""On a parametric family, does a CNP suffice?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy.special import softmax

from npbench.figures import Figure
from npbench.gp import Floats
from npbench.paper.common.trainings import Training, seeds_of
from npbench.paper.studies import (
    contest,
    rules,
    standings,
)
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import (
    Measurements,
    Rows,
    where,
)
from npbench.paper.studies.predictions import Moments
from npbench.result import Check, Result, control, worst
from npbench.tasks import Batch

SHOTS = 8
TARGETS = 16
NOISE = 0.1
"""The deviation of a label from its wave."""
REACHED = 0.1
"""So close to the ceiling, in nats for each target, a training has learnt its family."""
ONE_FREQUENCY = {"slowest": 2.0, "fastest": 2.0}
"""With one frequency the family is linear, and a mean holds its sufficient statistics."""
_QUADRATURE_NODES = 400


@dataclass(frozen=True)
class Waves:
    """a sin ωx + b cos ωx, with a and b standard normal and ω uniform."""

    slowest: float = 1.0
    fastest: float = 3.0
    dim_x = 1
    dim_y = 1
    low = -2.0
    high = 2.0

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        x_key, omega_key, amplitude_key, noise_key = jax.random.split(key, 4)
        shape = (batch, SHOTS + TARGETS, 1)
        x = jax.random.uniform(x_key, shape, float, self.low, self.high)
        omega = jax.random.uniform(omega_key, (batch, 1, 1), float, self.slowest, self.fastest)
        a, b = jax.random.normal(amplitude_key, (2, batch, 1, 1))
        angles = x * omega
        y = a * jnp.sin(angles) + b * jnp.cos(angles) + NOISE * jax.random.normal(noise_key, shape)
        mask = jnp.ones((batch, SHOTS), bool)
        return Batch(xc=x[:, :SHOTS], yc=y[:, :SHOTS], xt=x[:, SHOTS:], yt=y[:, SHOTS:], mask=mask)

    def bayes(self, tasks: Batch) -> Moments:
        """The posterior's mean and deviation, by quadrature over ω. No Gaussian scores better."""
        midpoints = np.arange(_QUADRATURE_NODES) + 0.5
        omegas = self.slowest + (self.fastest - self.slowest) * midpoints / _QUADRATURE_NODES
        components = [_regression_at(omega, tasks) for omega in omegas]
        weights = softmax([component.log_evidence for component in components], axis=0)
        means = np.array([component.mean for component in components])
        variances = np.array([component.variance for component in components])
        mean = (weights * means).sum(axis=0)
        variance = (weights * (variances + (means - mean[None]) ** 2)).sum(axis=0)
        return Moments(mean, np.sqrt(variance))


class Regression(NamedTuple):
    """The prediction at a known ω, and log p(y | ω) up to a term that is the same for every ω."""

    mean: Floats
    variance: Floats
    log_evidence: Floats


def _regression_at(omega: float, tasks: Batch) -> Regression:
    """With features Φ = (sin ωx, cos ωx), (a, b) is N(Sh, S): S = (ΦᵀΦ/σ² + I)⁻¹, h = Φᵀy/σ²."""

    def features(x: Floats) -> Floats:
        return np.concatenate([np.sin(omega * x), np.cos(omega * x)], axis=-1)

    context = features(tasks.xc)
    targets = features(tasks.xt)
    covariance = np.linalg.inv(context.mT @ context / NOISE**2 + np.eye(2))
    information = context.mT @ tasks.yc / NOISE**2
    amplitudes = covariance @ information
    log_determinant = np.log(np.linalg.det(covariance))[:, None, None]
    return Regression(
        mean=targets @ amplitudes,
        variance=((targets @ covariance) * targets).sum(axis=-1, keepdims=True) + NOISE**2,
        log_evidence=(information.mT @ amplitudes + log_determinant) / 2,
    )


CONTEST = Contest(
    named="cnp",
    source=Waves,
    milliseconds=1.0,
    sizes={"convcnp": {"model.points_per_unit": 6}, "anp": {"model.temperature": 256}},
)


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    controls = [control_training(params, seed) for seed in seeds_of(key, params.seeds)]
    return [*CONTEST.trainings(params, key), *controls]


def control_training(params: Params, seed: int) -> Training:
    """The same CNP on waves of one frequency, where it can be exact."""
    usual = CONTEST.training("cnp", params.seconds, seed)
    task_settings = {f"tasks.{name}": value for name, value in ONE_FREQUENCY.items()}
    return replace(usual, settings={**usual.settings, **task_settings}, called="control")


def run(params: Params, key: PRNGKeyArray) -> Result:
    return conclude(params, {"trained": measure(params, key)})


def measure(params: Params, key: PRNGKeyArray) -> Rows:
    any_frequency = scorer(Waves(), params.tasks)
    one_frequency = scorer(Waves(**ONE_FREQUENCY), params.tasks)

    def scores(training: Training, module: object) -> list[dict]:
        score = one_frequency if training.series == "control" else any_frequency
        return [score(module)]

    return contest.measured(trainings(params, key), scores)


def scorer(source: Waves, count: int) -> Callable[[object], dict[str, float]]:
    tasks = jax.device_get(source.sample(jax.random.key(0), count))
    ceiling = contest.scores(tasks, source.bayes(tasks))["loglik"]

    def score(module: object) -> dict[str, float]:
        found = contest.network_scores(module, tasks)
        return found | {"below_ceiling": ceiling - found["loglik"]}

    return score


def conclude(params: Params, measurements: Measurements) -> Result:
    trained = measurements["trained"]
    rows = trained.loc[trained["series"] != "control"]
    attending = [name for name in params.rivals if name in ("anp", "tnp")] or params.rivals
    rival = standings.best(rows, attending)
    cnp = where(rows, series="cnp", effort=FULL)
    shortfall = cnp["below_ceiling"].mean()
    ceiling = float(cnp["loglik"].mean() + shortfall)
    findings = [
        f"The log-likelihoods are {standings.ranking(rows)}. The ceiling is {ceiling:.3f}, and the "
        f"CNP ends {shortfall:.2f} below it.",
        standings.describe_lead(rows, "cnp", rival),
        standings.describe_gains(rows),
    ]
    figure = Figure(
        name="few_shot",
        caption=f"Sine waves from eight points, after {rows['steps'].max():,} steps. Bars "
        "are medians, and whiskers span the seeds.",
        panels=[contest.panel(ceiling, "Bayes", series=CONTEST.models(params))],
    )
    checks = judge(rows, rival, shortfall, where(trained, series="control"))
    tables = standings.tables(trained, standings.lead_rows(rows, "cnp"))
    return Result(contest.unless_brief(checks, params), tables, [figure], findings)


def judge(rows: Rows, rival: str, shortfall: float, linear_family: Rows) -> list[Check]:
    level = standings.keeps_up(rows, "cnp", rival)
    # To be level with a rival shows that the CNP suffices only if there is little left to gain.
    claims = [
        rules.confirms_only_if(claim, shortfall <= REACHED, "the models tie below the ceiling")
        for claim in level.claims
    ]
    reached = control(
        "at one frequency, where a CNP can be exact: its distance to the ceiling",
        worst(linear_family["below_ceiling"]),
        "<=",
        REACHED,
        seeded=True,
    ).or_inconclusive(rules.UNDERTRAINED)
    controls = [*standings.can_rank(rows), reached]
    return standings.judged([level._replace(claims=claims)], controls)
