"""What the job chaos_training.json must give, worked out without fedcast."""

from collections import Counter
from typing import Any

KEYS = 42  # The held-out clients are one for each, so they read the whole table.
CLIENTS = 20
ROUNDS = 6
COHORT = 15


def first_weight(key: int) -> int:
    return 7 * key + 1


def cohorts(clients: range) -> list[list[int]]:
    """Most clients sit out a round or two."""
    return [[clients[(7 * line + i) % CLIENTS] for i in range(COHORT)] for line in range(ROUNDS)]


def expected_lines(clients: range) -> list[dict[str, Any]]:
    server = 17
    weights = [first_weight(key) for key in range(KEYS)]
    states = dict.fromkeys(clients, 0)
    lines = []
    for number, cohort in enumerate(cohorts(clients), 1):
        totals: Counter[int] = Counter()
        for client in cohort:
            for key in (client % 2, 2 + (client + server) % (KEYS - 2)):
                totals[key] += weights[key] + states[client] + client
            states[client] = (3 * states[client] + server + 1) % 9973
        for key, total in totals.items():
            weights[key] = (3 * weights[key] + total) % 9973
        server = (server + totals.total()) % 1009
        output = {"train": totals.total()}
        if number % 2 == 0:
            output["evaluate"] = sum(weight * (key + 1) for key, weight in enumerate(weights))
        lines.append({"round": number, "output": output})
    return lines
