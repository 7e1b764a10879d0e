"""The driver behind tools/bench/run."""
