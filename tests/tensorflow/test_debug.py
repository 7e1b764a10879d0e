"""Running a graph's client again from the queue."""

import json

import fedcast
import numpy as np
import tensorflow as tf
from support import command, form_of, local


def test_a_graph_needs_consent_and_draws_what_it_drew(embedded):
    @local(np.float32)
    def function(x):
        drawn = tf.random.uniform([])
        with tf.control_dependencies([tf.debugging.Assert(x > 0, [drawn])]):
            return x + drawn

    job, queue = embedded.folder / "job", ["--queue", embedded.folder / "debugged"]
    fedcast.export(form_of(function), job)
    embedded.queue = queue
    failed = embedded.run(job, [1.0, -1.0], "--run-id", "r", server=0, status=1)
    assert "give --allow-tensorflow" in command("debug", "r", *queue, status=2).stderr
    for consent in ["--allow-tensorflow"], ["--job", job]:
        done = command("debug", "r", *queue, *consent, status=1)
        error = json.loads(done.stdout)["error"]
        assert "[0." in error and error.splitlines()[0] in failed.stderr
        assert "as it did in the run" in done.stderr
