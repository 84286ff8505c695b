import jax
import numpy as np

from npbench.training.shared import sharing, train_once


def test_a_model_is_trained_again_only_when_something_changed(tmp_path):
    trained = []

    def ask(code="code", recipe=("name", 1), seed=0, start=1.0):
        def train(model):
            trained.append(model)
            return {"weights": (model["weights"] * np.arange(6).reshape(2, 3)).T.reshape(2, 3)}

        before, untrained = len(trained), {"weights": np.full((2, 3), start)}
        with sharing(tmp_path, code):
            model = train_once(recipe, jax.random.key(seed), untrained, train)
        np.testing.assert_array_equal(model["weights"], start * np.array([[0, 3, 1], [4, 2, 5]]))
        return len(trained) > before

    assert ask() and not ask()
    assert ask(code="changed") and ask(recipe=("name", 2)) and ask(seed=1) and ask(start=2.0)
    for path in tmp_path.glob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-1])
    assert ask() and not ask()
