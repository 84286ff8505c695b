import jax
import numpy as np
import pytest

from npbench._jax.product import product


@pytest.mark.parametrize("shapes", [((2, 7, 3), (2, 3, 5)), ((3, 9), (2, 9, 5))])
def test_every_derivative_is_that_of_the_usual_product(shapes):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape, "float32") for shape in shapes)

    def derivatives(multiply):
        def f(a, b):
            return (multiply(a, b) ** 3).sum()

        over_b = jax.vmap(jax.grad(f, (0, 1)), (None, -1))(a, np.stack([b, 2 * b], axis=-1))
        return (
            over_b,
            jax.jacfwd(f, 1)(a, b),
            jax.hessian(f)(a, b),
            jax.jacrev(jax.grad(f), 1)(a, b),
        )

    ours, usual = (jax.jit(derivatives, static_argnums=0)(f) for f in (product, jax.numpy.matmul))
    for found, expected in zip(*map(jax.tree.leaves, (ours, usual)), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(product(a, b), a @ b, atol=1e-5)
