import itertools

import jax
import pytest
from flax import nnx

from npbench.config.training import choices, make_config, with_tasks
from npbench.errors import InputError
from npbench.training.build import build_model, build_tasks


def test_the_models_are_the_rows_of_table_1():
    latent = {f"latent-{name}" for name in ("cnp", "anp", "tnp")}
    assert set(choices("model")) == {"cnp", "anp", "tnp", "pure-convcnp", "convcnp"} | latent


def test_every_config_composes_and_repeats():
    for model, tasks, kernel in zip(
        choices("model"), itertools.cycle(choices("tasks")), choices("kernel")
    ):
        config = make_config(model, {"tasks": tasks, "kernel": kernel})
        assert (config["model"], config["tasks"], config["kernel"]) == (model, tasks, kernel)
        assert make_config(model, config) == config
        batch = jax.eval_shape(build_tasks(config).sample, jax.random.key(0))
        outline = nnx.eval_shape(lambda config=config: build_model(config))
        mean = jax.eval_shape(lambda model, batch: model(*batch.inputs).mean, outline, batch)
        assert mean.shape == batch.yt.shape


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("cnpp", {}, "did you mean 'cnp'"),
        ("_common", {}, "unknown model"),
        ("cnp", {"tasks": "${oc.env:HOME}"}, "unknown task preset"),
        ("cnp", {"kernel": ["rbf", "gibbs"]}, "unknown kernel"),
        ("cnp", {"model.dimm": 3}, "did you mean 'model.dim'"),
        ("cnp", {"model.heads": 2}, "unknown key 'model.heads'"),
        ("cnp", {"model": "anp"}, "the config is for anp"),
        ("cnp", {"steps": 0}, "training.steps should be greater"),
        ("cnp", {"steps": 5, "training.steps": 6}, "given twice"),
        ("cnp", {"learning_rate": float("nan")}, "finite"),
        ("cnp", {"seed": True}, "true or false"),
        ("cnp", {"tasks.context": [9, 3]}, "the least and the most"),
        ("cnp", {"tasks.context": 100}, "tasks.most_points=49"),
        ("cnp", {"tasks.low": 3}, "less than tasks.high"),
        ("cnp", {"training.objective": "elbo"}, "needs a latent model"),
        ("anp", {"model.dim": 6}, "no multiple of model.heads"),
        ("tnp", {"model.layers": 0}, "at least 1"),
        ("convcnp", {"tasks.dim_x": 3}, "one or two dimensions"),
        ("convcnp", {"tasks.high": 1e5}, "lower model.points_per_unit"),
    ],
)
def test_bad_settings_are_named(model, settings, message):
    with pytest.raises(InputError, match=message):
        make_config(model, settings)


def test_other_tasks_keep_what_was_not_changed():
    trained = make_config("anp", {"tasks.dim_x": 2, "tasks.noise": 0.1, "kernel": "periodic"})
    swapped = with_tasks(trained, {"kernel": "matern52"})
    assert (swapped["tasks.noise"], swapped["kernel.lengthscale"]) == (0.1, [0.1, 0.6])
    preset = with_tasks(trained, {"tasks": "bruinsma-matern"})
    assert (preset["kernel"], preset["tasks.noise"], preset["tasks.dim_x"]) == ("matern52", 0.05, 2)
    for settings in ({"tasks.dim_x": 1}, {"model.dim": 8}):
        with pytest.raises(InputError):
            with_tasks(trained, settings)
