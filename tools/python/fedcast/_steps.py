"""Cuts a dataflow graph into steps, each of which is one exchange with the clients.

An aggregate goes into the first step that can have it, and so does a select, of which a step has
one. Any other node is computed by every part that needs it, which is cheaper than storing its
value, unless it is random: then one part computes it, and hands it on to the others.
"""

from __future__ import annotations

import collections
from collections.abc import Callable
from dataclasses import dataclass, field

from ._dataflow import Argument, Fold, Leaf, Node, Place, Select, in_order, walk


@dataclass
class Goal:
    at_server: list[Leaf]
    at_clients: list[Leaf]  # The clients' results, or their new state.
    client_state: list[Leaf]
    ends_at_clients: bool  # The last step then has no aggregate.


@dataclass
class Step:
    select: Select | None
    folds: list[Fold]
    server_gives: list[Leaf]  # To the next step, or as the goal.
    client_gives: list[Leaf]
    server_takes: list[Leaf] = field(default_factory=list)  # From the step before.
    client_takes: list[Leaf] = field(default_factory=list)
    context: list[Leaf] = field(default_factory=list)
    keys_read: list[Leaf] = field(default_factory=list)


def _times(nodes: list[Node], stored: set[Node]) -> dict[Node, int]:
    """From when each can be read: 2n once step n begins, and 2n + 1 in that step's `work`."""
    times: dict[Node, int] = {}
    selects: set[int] = set()
    for node in nodes:
        time = max((times[leaf.node] for leaf in node.inputs), default=0)
        if isinstance(node, Select):
            time += time % 2 + 1
            while time in selects:
                time += 2
            selects.add(time)
        elif isinstance(node, Fold):
            time += 2 - time % 2
        elif node in stored:
            time = time | 1 if node.place is Place.CLIENTS else max(time, 2)
        times[node] = time
    return times


class _Cut:
    """The steps, if the `stored` nodes are computed once and all others wherever needed."""

    def __init__(self, goal: Goal, nodes: list[Node], stored: set[Node]) -> None:
        times = _times(nodes, stored)
        self._client_state = set(goal.client_state)
        self._made_in = {
            node: (times[node] - 1) // 2
            for node in nodes
            if node in stored or isinstance(node, (Fold, Select))
        }
        self.computations: collections.Counter[Node] = collections.Counter()

        server, clients = (
            max((times[leaf.node] // 2 for leaf in leaves), default=0)
            for leaves in (goal.at_server, goal.at_clients)
        )
        count = max(server + goal.ends_at_clients, clients + 1)
        self.steps: list[Step] = []
        gives = goal.at_server, goal.at_clients
        for number in reversed(range(count)):
            self.steps.insert(0, self._step(number, *gives))
            gives = self.steps[0].server_takes, self.steps[0].client_takes

    def _reads(self, results: list[Leaf], is_given: Callable[[Node], bool]) -> list[Leaf]:
        nodes, given = walk(results, is_given)
        self.computations.update(nodes)
        return given

    def _step(self, number: int, server_gives: list[Leaf], client_gives: list[Leaf]) -> Step:
        def is_earlier(node: Node) -> bool:
            return self._made_in.get(node, number) < number

        def server_has(node: Node) -> bool:
            return isinstance(node, (Argument, Fold, Select)) or is_earlier(node)

        def client_has(node: Node) -> bool:
            return server_has(node) or node.place is Place.SERVER

        own = [node for node, made_in in self._made_in.items() if made_in == number]
        select = next((node for node in own if isinstance(node, Select)), None)
        folds = [node for node in own if isinstance(node, Fold)]
        step = Step(select, folds, server_gives, client_gives)
        keys, table = (select.inputs[:1], select.inputs[1:]) if select else ([], [])

        step.keys_read = self._reads(keys, client_has)
        sent = [leaf for fold in folds for leaf in fold.inputs]
        reads = in_order([*step.keys_read, *self._reads([*sent, *client_gives], client_has)])
        step.context = [leaf for leaf in reads if leaf.node.place is Place.SERVER]
        kept = [
            leaf for leaf in reads if leaf.node.place is Place.CLIENTS and is_earlier(leaf.node)
        ]
        if kept:  # Kept values take the place of the client's state among the arguments.
            step.client_takes = kept + [leaf for leaf in reads if leaf in self._client_state]

        parts = (step.context, table, server_gives)
        reads = in_order(leaf for results in parts for leaf in self._reads(results, server_has))
        step.server_takes = [leaf for leaf in reads if leaf.node not in folds]
        return step


def cut(goal: Goal) -> list[Step]:
    nodes, _ = walk([*goal.at_server, *goal.at_clients])
    # select_fn is called for every key, so it is given its table ready-made.
    stored = {
        leaf.node
        for node in nodes
        if isinstance(node, Select)
        for leaf in node.inputs[1:]
        if leaf.node.inputs or leaf.node.is_random
    }
    while True:
        attempt = _Cut(goal, nodes, stored)
        repeated = {n for n, count in attempt.computations.items() if count > 1 and n.is_random}
        if repeated <= stored:
            return attempt.steps
        stored |= repeated
