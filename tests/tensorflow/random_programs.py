"""Random federated computations, each with a model of it in NumPy.

In the model, a value at the clients is a list with an entry for each, a sequence is a list, and a
struct is an OrderedDict or a tuple. Every function hashes all of its argument, so a value that is
lost, repeated or out of place changes the result.
"""

import collections
import dataclasses
import functools
import random
import re
from collections.abc import Callable

import numpy as np
import tensorflow as tf
import tensorflow_federated as tff

SERVER, CLIENTS = tff.SERVER, tff.CLIENTS
INT, FLOAT = tff.TensorType(np.int64), tff.TensorType(np.float64)
VECTOR, KEY, KEYS = (tff.TensorType(np.int32, shape) for shape in ([3], [], [2]))
PRIME = 10007
MAX_KEY = 4


def fields(struct):
    return tff.structure.to_elements(struct)


def pack(names, items):
    is_named = names and all(names)
    return collections.OrderedDict(zip(names, items, strict=True)) if is_named else tuple(items)


def unpack(value, struct):
    return [value[name or index] for index, (name, _) in enumerate(fields(struct))]


def map_fields(function, struct, *values):
    """`function` takes a field's type, and that field of each value."""
    names, types = [name for name, _ in fields(struct)], [type_ for _, type_ in fields(struct)]
    return pack(names, map(function, types, *(unpack(value, struct) for value in values)))


def leaves(type_):
    if isinstance(type_, tff.StructType):
        return [leaf for _, field in fields(type_) for leaf in leaves(field)]
    return [type_]


def digest(value, type_, lib):
    """A number below PRIME. `lib` is np or tf."""
    if isinstance(type_, tff.StructType):
        total = np.int64(1)
        for (_, field), item in zip(fields(type_), unpack(value, type_), strict=True):
            total = (31 * total + digest(item, field, lib)) % PRIME
        return total
    if isinstance(type_, tff.SequenceType):

        def step(total, element):
            return (37 * total + digest(element, type_.element, lib)) % PRIME

        start = np.int64(2)
        return value.reduce(start, step) if lib is tf else functools.reduce(step, value, start)
    if type_ == FLOAT:  # No fraction that occurs here comes to lie next to a whole number.
        value = value * 100 + 1 / np.pi
    value = cast(value, np.int64, lib)
    return (
        sum(value[i] * (i + 2) for i in range(type_.shape[0])) % PRIME
        if type_.shape
        else value % PRIME
    )


def cast(value, dtype, lib):
    return tf.cast(value, dtype) if lib is tf else np.asarray(value).astype(dtype)[()]


def expand(number, type_, lib):
    """A value of any type, made from a number."""
    if isinstance(type_, tff.StructType):
        salts = iter(range(1, 99))
        return map_fields(lambda field: expand(number * 3 + next(salts), field, lib), type_)
    if isinstance(type_, tff.SequenceType):
        if lib is np:
            return [expand(number + i, type_.element, np) for i in range(number % 4)]
        indices = tf.data.Dataset.range(number % 4)
        return indices.map(lambda i: expand(number + i, type_.element, tf))
    if type_ in (KEY, KEYS):
        return cast(number // np.array([1, 7] if type_.shape else 1) % (MAX_KEY + 1), np.int32, lib)
    return cast(number * np.array([1, 5, 9] if type_.shape else 1) % PRIME, type_.dtype, lib)


def add(type_, a, b):
    return map_fields(add, type_, a, b) if isinstance(type_, tff.StructType) else a + b


def scale(factor, type_, value):
    if isinstance(type_, tff.StructType):
        return map_fields(functools.partial(scale, factor), type_, value)
    return value * factor


def total(type_, values):
    zero = scale(0, type_, expand(0, type_, np))
    return functools.reduce(functools.partial(add, type_), values, zero)


@dataclasses.dataclass(eq=False)
class Function:
    traced: tff.Computation
    model: Callable  # Of the scope, as for a Node, and of the argument.
    text: str


def tensorflow_function(body, text, *parameters):
    """`body` takes np or tf, and then the arguments."""
    arguments = {0: lambda: body(tf), 1: lambda a: body(tf, a), 2: lambda a, b: body(tf, a, b)}
    traced = tff.tensorflow.computation(arguments[len(parameters)], *parameters)
    return Function(traced, lambda _, *given: body(np, *given), f"{text}{traced.type_signature}")


@dataclasses.dataclass(eq=False)
class Node:
    """A value in the computation that is being traced."""

    name: str
    value: tff.Value
    model: Callable  # Of a scope: the value of each parameter by name, and the number of "clients".
    is_used: bool = False

    @property
    def placement(self):
        return getattr(self.value.type_signature, "placement", None)

    @property
    def member(self):
        type_ = self.value.type_signature
        return type_.member if self.placement else type_

    def each(self, scope, function):
        value = self.model(scope)
        return list(map(function, value)) if self.placement is CLIENTS else function(value)


def placed(scope, placement, value):
    return [value] * scope["clients"] if placement is CLIENTS else value


def is_sequence(type_):
    return isinstance(type_, tff.SequenceType)


def is_summable(type_):
    return not any(map(is_sequence, leaves(type_)))


@dataclasses.dataclass
class Draft:
    """What the builders of one program share."""

    rng: random.Random
    has_sequence_operators: bool  # TFF's executor fails on most uses of them.
    lines: list = dataclasses.field(default_factory=list)
    misleads_tff: bool = False


class Builder:
    """Adds random steps to the computation that is being traced."""

    def __init__(self, draft, placements, nodes=(), depth=0):
        self.draft, self.rng, self.placements = draft, draft.rng, placements
        self.nodes, self.depth = list(nodes), depth

    def define(self, text, value, model=None):
        """Without a model, it is a parameter."""
        name = f"v{len(self.draft.lines)}"
        self.draft.lines.append(f"{'    ' * self.depth}{name} = {text}  # {value.type_signature}")
        for node in self.nodes:
            node.is_used |= node.name in re.findall(r"\bv\d+", text)
        self.nodes.append(Node(name, value, model or (lambda scope: scope[name])))
        return self.nodes[-1]

    def type(self, depth=2, leaves=(INT, INT, FLOAT, VECTOR), has_sequences=True):
        draw = self.rng.random()
        if has_sequences and draw < 0.15:
            return tff.SequenceType(self.element_type())
        if depth == 0 or draw < 0.65:
            return self.rng.choice(leaves)
        count = self.rng.choice([1, 2, 2, 3])
        inner = [self.type(depth - 1, leaves, has_sequences) for _ in range(count)]
        inner += [()] * (has_sequences and count < 3 and self.rng.random() < 0.1)
        return tff.to_type(pack(self.names(len(inner)), inner))

    def element_type(self):
        return self.type(1, has_sequences=False)

    def names(self, count):
        draw = self.rng.random()
        if draw < 0.5:
            return [None] * count
        return [f"n{i}" for i in range(count)][:: 1 if draw < 0.75 else -1]  # tf.data sorts them.

    def pick(self, placement, test=lambda _: True, type_=None):
        """A value that passes the test, mostly a recent one; or else a new one of `type_`."""
        found = [node for node in self.nodes if node.placement is placement and test(node.member)]
        if found:
            return found[-1 - min(int(self.rng.expovariate(0.9)), len(found) - 1)]
        if any(node.placement is placement for node in self.nodes):
            return self.map(placement, type_)
        return self.eval(placement, type_)

    def pick_of_type(self, placement, type_):
        return self.pick(
            placement, lambda member: member == type_ and self.rng.random() < 0.5, type_
        )

    def placement(self):
        return self.rng.choice([*self.placements, *self.placements, *self.placements, None])

    def hash(self, result, *parameters):
        salt, struct = self.rng.randrange(PRIME), tff.StructType(parameters)

        def body(lib, *given):
            return expand(cast(digest(given, struct, lib) + salt, np.int64, lib), result, lib)

        return tensorflow_function(body, "hash", *parameters)

    def function(self, parameter, placement, result, captured):
        """A federated computation with steps of its own, which may read the values `captured`."""
        name, made = f"f{len(self.draft.lines)}", {}
        self.draft.lines.append(f"{'    ' * self.depth}def {name}:")
        inner = Builder(self.draft, self.placements if placement else [], captured, self.depth + 1)

        @tff.federated_computation(parameter)
        def traced(argument):
            made["parameter"] = inner.define("parameter", argument)
            for _ in range(self.rng.randint(1, 3)):
                inner.step()
            both = inner.zip(
                placement,
                [made["parameter"], inner.result(placement) if placement else inner.pick(None)],
            )
            made["result"] = inner.apply(inner.hash(result, both.member), both)
            return made["result"].value

        def model(scope, argument):
            return made["result"].model({**scope, made["parameter"].name: argument})

        return Function(traced, model, name)

    def apply(self, function, node):
        if node.placement:
            text, value = (
                f"map({function.text}, {node.name})",
                tff.federated_map(function.traced, node.value),
            )
        else:
            text, value = f"{function.text}({node.name})", function.traced(node.value)
        return self.define(
            text, value, lambda s: node.each(s, lambda each: function.model(s, each))
        )

    # The steps.

    def eval(self, placement, type_=None):
        function = self.hash(type_ or self.type())
        value = tff.federated_eval(function.traced, placement) if placement else function.traced()
        return self.define("eval(hash)", value, lambda s: placed(s, placement, function.model(s)))

    def value(self, placement, node=None):
        node = node or self.pick(None)
        value = tff.federated_value(node.value, placement)
        return self.define(
            f"value({node.name})", value, lambda s: placed(s, placement, node.model(s))
        )

    def broadcast(self, node=None):
        node = node or self.pick(SERVER)
        value = tff.federated_broadcast(node.value)
        return self.define(
            f"broadcast({node.name})", value, lambda s: placed(s, CLIENTS, node.model(s))
        )

    def zip(self, placement, nodes=None):
        nodes = nodes or [self.pick(placement) for _ in range(self.rng.randint(1, 3))]
        names = self.names(len(nodes))
        struct = pack(names, [node.value for node in nodes])
        value = tff.federated_zip(struct) if placement else tff.to_value(struct, None)

        def model(scope):
            items = [node.model(scope) for node in nodes]
            if placement is CLIENTS:
                return [pack(names, each) for each in zip(*items, strict=True)]
            return pack(names, items)

        return self.define(f"zip({', '.join(node.name for node in nodes)})", value, model)

    def field(self, placement):
        node = self.pick(
            placement,
            lambda t: isinstance(t, tff.StructType) and len(t),
            tff.to_type((INT, VECTOR)),
        )
        index = self.rng.randrange(len(node.member))

        def model(scope):
            return node.each(scope, lambda each: unpack(each, node.member)[index])

        return self.define(f"{node.name}[{index}]", node.value[index], model)

    def map(self, placement, type_=None):
        node, type_ = self.pick(placement), type_ or self.type()
        if self.rng.random() < 0.3:
            node = self.zip(placement, [node, self.pick(placement)])
        if self.depth >= 2 or self.rng.random() < 0.8:
            return self.apply(self.hash(type_, node.member), node)
        captured = [each for each in self.nodes if not each.placement and self.rng.random() < 0.3]
        return self.apply(self.function(node.member, None, type_, captured), node)

    def call_twice(self, placement):
        node = self.pick(placement)
        type_ = tff.FederatedType(node.member, placement) if placement else node.member
        captured = [
            each
            for each in self.nodes
            if self.rng.random() < 0.3 and (placement or not each.placement)
        ]
        function = self.function(type_, placement, node.member, captured)

        def call(argument):
            value = function.traced(argument.value)
            text = f"{function.text}({argument.name})"
            return self.define(text, value, lambda s: function.model(s, argument.model(s)))

        first = call(node)
        return call(first if self.rng.random() < 0.5 else self.pick_of_type(placement, node.member))

    def sum(self):
        node = self.pick(CLIENTS, is_summable, self.element_type())
        value = tff.federated_sum(node.value)
        return self.define(f"sum({node.name})", value, lambda s: total(node.member, node.model(s)))

    def mean(self):
        node = self.pick(CLIENTS, lambda t: set(leaves(t)) == {FLOAT}, self.type(1, [FLOAT], False))
        weight = None
        if self.rng.random() < 0.5:
            source = self.pick(CLIENTS)
            weigh = tensorflow_function(
                lambda lib, x: cast(digest(x, source.member, lib) % 3 + 1, np.float64, lib),
                "weigh",
                source.member,
            )
            weight = self.apply(weigh, source)

        def model(scope):
            weights = weight.model(scope) if weight else [1.0] * scope["clients"]
            terms = map(scale, weights, [node.member] * len(weights), node.model(scope))
            return scale(1 / sum(weights), node.member, total(node.member, terms))

        value = tff.federated_mean(node.value, weight and weight.value)
        return self.define(f"mean({node.name}, {weight and weight.name})", value, model)

    def aggregate(self, node=None):
        """A sum and a maximum, of which the second may start anywhere."""
        node, least = node or self.pick(CLIENTS), self.pick_of_type(None, INT)
        pair = tff.to_type((INT, INT))

        def merged(lib, a, b):
            return a[0] + b[0], lib.maximum(a[1], b[1])

        def accumulated(lib, so_far, each):
            return merged(lib, so_far, [digest(each, node.member, lib)] * 2)

        accumulate = tensorflow_function(accumulated, "", pair, node.member)
        merge, report = tensorflow_function(merged, "", pair, pair), self.hash(self.type(), pair)

        def model(scope):
            step = functools.partial(accumulated, np)
            return report.model(
                scope, functools.reduce(step, node.model(scope), (0, least.model(scope)))
            )

        functions = (each.traced for each in (accumulate, merge, report))
        value = tff.federated_aggregate(node.value, (np.int64(0), least.value), *functions)
        return self.define(f"aggregate({node.name}, zero=(0, {least.name}))", value, model)

    def select(self):
        keys, table = self.pick_of_type(CLIENTS, KEYS), self.pick(SERVER)
        slice_ = self.element_type()
        function = self.hash(slice_, table.member, KEY)
        # TFF's executor gives tf.data a slice's fields as declared, where it expects them sorted.
        names = tff.structure.name_list(slice_) if isinstance(slice_, tff.StructType) else []
        self.draft.misleads_tff |= names != sorted(names)
        max_key = tff.federated_value(np.int32(MAX_KEY), SERVER)

        def model(scope):
            at = functools.partial(function.model, scope, table.model(scope))
            return keys.each(scope, lambda own: list(map(at, own)))

        value = tff.federated_select(keys.value, max_key, table.value, function.traced)
        return self.define(f"select({keys.name}, {table.name})", value, model)

    def pick_sequence(self, placement):
        return self.pick(placement, is_sequence, tff.SequenceType(self.element_type()))

    def sequence_map(self, placement):
        node = self.pick_sequence(placement)
        function = self.hash(self.element_type(), node.member.element)

        def model(scope):
            return node.each(scope, lambda items: [function.model(scope, item) for item in items])

        return self.define(
            f"sequence_map({node.name})", tff.sequence_map(function.traced, node.value), model
        )

    def sequence_sum(self, placement):
        node = self.pick_sequence(placement)

        def model(scope):
            return node.each(scope, functools.partial(total, node.member.element))

        return self.define(f"sequence_sum({node.name})", tff.sequence_sum(node.value), model)

    def sequence_reduce(self, placement):
        node = self.pick_sequence(placement)
        zero = self.pick(placement, lambda t: is_summable(t) and leaves(t), self.element_type())
        function = self.hash(zero.member, zero.member, node.member.element)

        def model(scope):
            fold = functools.partial(functools.reduce, functools.partial(function.model, scope))
            given = node.model(scope), zero.model(scope)
            return list(map(fold, *given)) if placement is CLIENTS else fold(*given)

        value = tff.sequence_reduce(node.value, zero.value, function.traced)
        return self.define(f"sequence_reduce({node.name}, {zero.name})", value, model)

    def step(self):
        placement = self.placement()
        steps = [self.map] * 3 + [self.zip, self.field, self.eval]
        if self.draft.has_sequence_operators:
            steps += [self.sequence_map, self.sequence_sum, self.sequence_reduce] * 2
        steps += [self.value] * bool(placement) + [self.call_twice] * (self.depth == 0)
        if CLIENTS not in self.placements or self.rng.random() < 0.5:
            return self.rng.choice(steps)(placement)
        exchanges = [self.sum, self.mean, self.aggregate, self.select, *[self.exchange] * 3]
        return self.rng.choice(exchanges)()

    def exchange(self):
        """A broadcast that the clients use."""
        both = self.zip(CLIENTS, [self.pick(CLIENTS), self.broadcast()])
        return self.apply(self.hash(self.type(), both.member), both)

    def result(self, placement):
        """A value that depends on most of those which nothing has used."""
        loose = {None: [], SERVER: [], CLIENTS: []}
        for node in self.nodes:
            loose[node.placement] += [node] * (not node.is_used and self.rng.random() < 0.8)
        other = CLIENTS if placement is SERVER else SERVER
        move = self.aggregate if placement is SERVER else self.broadcast
        nodes = [*loose[placement], *(self.value(placement, node) for node in loose[None])]
        nodes += [move(self.zip(other, loose[other]))] if loose[other] else []
        node = (
            self.zip(placement, nodes) if len(nodes) > 1 else (nodes or [self.pick(placement)])[0]
        )
        node.is_used = True
        return node


@dataclasses.dataclass
class Program:
    computation: tff.Computation
    model: Callable  # Of the same arguments.
    arguments: list
    clients: int
    draft: Draft


def new_builder(seed, chance_of_clients):
    rng = random.Random(seed)
    draft = Draft(rng, has_sequence_operators=rng.random() < 0.3)
    return Builder(draft, [SERVER, CLIENTS] if rng.random() < chance_of_clients else [SERVER])


def trace(builder, types, make_results):
    rng, made = builder.rng, {}

    def body(*arguments):
        made["parameters"] = [builder.define("parameter", each) for each in arguments]
        for _ in range(rng.randint(2, 8)):
            builder.step()
        made["results"] = make_results()
        made["names"] = builder.names(len(made["results"]))
        return join([node.value for node in made["results"]])

    def join(results):
        return pack(made["names"], results) if len(results) > 1 else results[0]

    def model(*arguments):
        scope = {node.name: arguments[i] for i, node in enumerate(made["parameters"])}
        return join([node.model({**scope, "clients": clients}) for node in made["results"]])

    by_count = [lambda a: body(a), lambda a, b: body(a, b), lambda a, b, c: body(a, b, c)]
    computation = tff.federated_computation(by_count[len(types) - 1], *types)
    builder.draft.lines.append(f"return {', '.join(node.name for node in made['results'])}")

    clients, arguments = rng.randint(1, 5), []
    for type_ in types:
        values = [expand(rng.randrange(PRIME), type_.member, np) for _ in range(clients)]
        arguments.append(values if type_.placement is CLIENTS else values[0])
    return Program(computation, model, arguments, clients, builder.draft)


def random_computation(seed):
    """With up to three arguments and results, each at the server or at the clients."""
    builder = new_builder(seed, chance_of_clients=0.95)
    rng, placements = builder.rng, builder.placements
    places = [placements[-1], *rng.choices([SERVER, *placements], k=rng.choice([0, 1, 1, 1, 2]))]
    rng.shuffle(places)

    def make_results():
        return [builder.result(end) for end in rng.choices(placements, k=rng.choice([1, 1, 2, 3]))]

    return trace(builder, [tff.FederatedType(builder.type(), p) for p in places], make_results)


def random_round(seed):
    """It takes a state, the clients' data and perhaps their states. It gives the new state, perhaps
    an output, and the clients' new states."""
    builder = new_builder(seed, chance_of_clients=1)
    has_output, has_client_state = (builder.rng.random() < chance for chance in (0.7, 0.5))
    places = [SERVER, CLIENTS, *[CLIENTS] * has_client_state]
    types = [tff.FederatedType(builder.type(), place) for place in places]

    def next_value(type_):
        node = builder.result(type_.placement)
        return builder.apply(builder.hash(type_.member, node.member), node)

    def make_results():
        client_states = [next_value(type_) for type_ in types[2:]]
        outputs = [builder.result(SERVER)] if has_output else []
        return [next_value(types[0]), *outputs, *client_states]

    return trace(builder, types, make_results)
