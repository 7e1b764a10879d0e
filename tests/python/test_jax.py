import fedcast
import jax
import jax.numpy as jnp
import numpy as np


def loss(weights, x, y):
    return jnp.mean((x @ weights - y) ** 2)


def work(data, weights):
    gradient = jax.jit(jax.grad(loss))(weights, data["x"], data["y"])
    return {"value": gradient, "weight": len(data["y"])}


def update(weights, gradient):
    return weights - 0.1 * gradient, jnp.linalg.norm(gradient)


def test_federated_gradient_descent_equals_the_central_one():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(30, 3)).astype(np.float32)
    y = x @ np.float32([1, -2, 3])
    clients = [{"x": x[rows], "y": y[rows]} for rows in np.split(np.arange(30), [4, 13])]
    weights = np.zeros(3, np.float32)
    job = fedcast.mapreduce(work, update, sample=clients[0], state=weights, aggregate="mean")
    results = fedcast.run(job, clients, rounds=5, workers=1)

    for output in results.outputs:
        gradient = 2 * x.T @ (x @ weights - y) / 30
        np.testing.assert_allclose(output, np.linalg.norm(gradient), rtol=1e-5)
        weights = weights - 0.1 * gradient
    assert len(results) == 5
    np.testing.assert_allclose(results.state, weights, rtol=1e-5)
