"""A federated computation as a graph of the tensors and sequences that it computes.

Structs, lambdas, zips and broadcasts leave no trace here: a node at the clients simply reads a leaf
that a node at the server made. Unplaced values are the server's, so they too are computed once.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ._part import Part
from ._tff import Tensor, Type


class Place(enum.Enum):
    SERVER = "the server"
    CLIENTS = "the clients"


@dataclass(eq=False)
class Node:
    place: Place
    types: list[Type]  # Of its leaves.
    inputs: list[Leaf]
    # A node is made after all that it reads.
    serial: int = field(default_factory=itertools.count().__next__, init=False)

    @property
    def leaves(self) -> list[Leaf]:
        return [Leaf(self, position) for position in range(len(self.types))]

    @property
    def is_random(self) -> bool:
        """Whether computing it a second time might give another value."""
        return False


class Leaf(NamedTuple):
    node: Node
    position: int

    @property
    def type(self) -> Type:
        return self.node.types[self.position]


def walk(
    results: Iterable[Leaf], is_given: Callable[[Node], bool] = lambda _: False
) -> tuple[list[Node], list[Leaf]]:
    """The nodes that compute `results`, in an order that works, and the given leaves they read."""
    nodes: set[Node] = set()
    given: set[Leaf] = set()
    pending = list(results)
    while pending:
        leaf = pending.pop()
        if is_given(leaf.node):
            given.add(leaf)
        elif leaf.node not in nodes:
            nodes.add(leaf.node)
            pending += leaf.node.inputs
    return sorted(nodes, key=lambda node: node.serial), in_order(given)


def in_order(leaves: Iterable[Leaf]) -> list[Leaf]:
    """Each once, in the same order in every export."""
    return sorted(set(leaves), key=lambda leaf: (leaf.node.serial, leaf.position))


class Argument(Node):
    """Of the program, or of a Function."""


@dataclass(eq=False)
class Table(Argument):
    """An argument that stays in the server's database, with a row for each first index."""

    name: str
    type: Type


class Function:
    """What an intrinsic calls on its own terms: for each client, key or element."""

    def __init__(self, argument: Argument, results: list[Leaf]) -> None:
        self.parameters, self.results = argument.leaves, results
        self.nodes, given = walk(results, lambda node: node.serial <= argument.serial)
        self.captured = [leaf for leaf in given if leaf.node is not argument]

    @property
    def is_random(self) -> bool:
        return any(node.is_random for node in self.nodes)


@dataclass(eq=False)
class Operation(Node):
    """One TensorFlow op of the exporter's own."""

    make: Callable[..., Tensor]


@dataclass(eq=False)
class Call(Node):
    """A TensorFlow computation of the program's."""

    part: Part
    parameters: list[str]  # Those of the part's that it reads: one for each input.
    draws: bool

    @property
    def is_random(self) -> bool:
        return self.draws


@dataclass(eq=False)
class Loop(Node):
    """Its first input is a sequence, and its last are what the function captured."""

    function: Function

    @property
    def is_random(self) -> bool:
        return self.function.is_random


class SequenceMap(Loop):
    pass


class SequenceReduce(Loop):
    """The first accumulator follows the sequence."""


class Fold(Node):
    """A value at the server, made of every client's inputs."""


@dataclass(eq=False)
class Aggregate(Fold):
    zero: list[Leaf]
    accumulate: Function
    merge: Function
    report: Function


@dataclass(eq=False)
class SecureSum(Fold):
    parameter: str  # The job's key for the bounds.
    bounds: list[Leaf]  # One for each input.


@dataclass(eq=False)
class Select(Node):
    """Its inputs are the keys, and then the server's values that the function reads."""

    function: Function  # Of the key.
    table: Table | None  # If that is all that the function reads. It is then no input.
