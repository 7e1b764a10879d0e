"""Ordinary TFF programs, exported as they are written, against TFF's own executor."""

import collections
import dataclasses
import json
import time

import attrs
import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import apply, assert_same, at_clients, at_server, command, forms, local

Fields = collections.OrderedDict
NUMBERS = tff.SequenceType(np.int32)


@dataclasses.dataclass
class Plain:
    """A computation, its inputs, and what it gives at each place."""

    computation: object
    server: object = None
    clients: object = None
    output: object = None
    results: object = None
    options: dict = dataclasses.field(default_factory=dict)


def words_by_index():
    """Text from a list at the server, with a max_key that is one too large."""

    @tff.federated_computation(at_server(tff.TensorType(np.str_, [None])), at_clients(np.str_))
    def spell(words, wishes):
        def keys_of(text):
            return tf.ensure_shape(tf.strings.to_number(tf.strings.split(text), tf.int32), [2])

        select_fn = local(lambda table, key: tf.gather(table, key))
        size = apply(lambda table: tf.size(table), words)
        slices = tff.federated_select(apply(keys_of, wishes), size, words, select_fn)
        return apply(lambda chosen: chosen.reduce("", lambda text, word: text + word), slices)

    words, wishes = ["ab", "c", "def"], ["0 2", "1 1", "2 0"]
    return Plain(spell, words, wishes, results=spell(words, wishes))


def variance():
    @tff.federated_computation(at_clients(np.float32))
    def moments(values):
        mean = tff.federated_mean(values)
        squares = apply(lambda x, m: (x - m) ** 2, values, tff.federated_broadcast(mean))
        return Fields(mean=mean, variance=tff.federated_mean(squares))

    values = [1.5, 4.0, -2.0, 9.25]
    return Plain(moments, None, values, output=moments(values))


def results_at_both_places():
    @tff.federated_computation(
        at_server(np.int32), at_clients(np.int32), at_server(np.float32), at_clients(np.float32)
    )
    def shares(offset, counts, scale, weights):
        shifted = apply(lambda a, b: a + b, counts, tff.federated_broadcast(offset))
        total, least = tff.federated_sum(shifted), tff.federated_min(counts)
        mean = tff.federated_mean(apply(lambda n: tf.cast(n, tf.float32), counts), weights)
        return Fields(
            total=total,
            share=apply(lambda a, b: a / b, shifted, tff.federated_broadcast(total)),
            scaled=apply(lambda a, b: a * b, mean, scale),
            above=apply(lambda a, b: a - b, counts, tff.federated_broadcast(least)),
        )

    counts, weights = [3, 8, 5], [1.0, 0.5, 2.0]
    got = shares(10, counts, 0.5, weights)
    return Plain(
        shares,
        Fields(offset=10, scale=0.5),
        [Fields(counts=n, weights=w) for n, w in zip(counts, weights, strict=True)],
        Fields(total=got["total"], scaled=got["scaled"]),
        [Fields(share=s, above=a) for s, a in zip(got["share"], got["above"], strict=True)],
    )


def server_alone():
    @tff.federated_computation(at_server(NUMBERS))
    def total(numbers):
        return tff.sequence_sum(numbers)

    return Plain(total, [4, 5, 6], output=15)  # TFF's executor cannot sum it at the server.


def sequence_operators():
    pair = Fields(y=np.int32, x=np.int32)

    @tff.federated_computation(at_server(np.int32), at_clients(tff.SequenceType(pair)))
    def digits(first, pairs):
        step = local(lambda n, p: 10 * n + p["y"] - p["x"], np.int32, pair)
        swap = local(lambda p: Fields(y=2 * p["x"], x=p["y"]), pair)
        swapped = tff.sequence_map(swap, pairs)
        start = tff.federated_broadcast(first)
        return tff.federated_zip(
            Fields(
                number=tff.sequence_reduce(pairs, start, step),
                of_swapped=tff.sequence_reduce(swapped, start, step),
                total=tff.sequence_sum(swapped),
                swapped=swapped,
                largest=apply(lambda s: s.reduce(0, lambda n, p: tf.maximum(n, p["y"])), swapped),
            )
        )

    # TFF's executor fails on operators that follow a sequence_map.
    def expected(pairs):
        swapped = [Fields(y=2 * p["x"], x=p["y"]) for p in pairs]
        number, of_swapped = (
            np.polyval([7, *(p["y"] - p["x"] for p in each)], 10) for each in (pairs, swapped)
        )
        total = Fields((key, sum(p[key] for p in swapped)) for key in pair)
        largest = max((p["y"] for p in swapped), default=0)
        return Fields(
            number=number, of_swapped=of_swapped, total=total, swapped=swapped, largest=largest
        )

    clients = [[Fields(y=9, x=1), Fields(y=5, x=3)], [], [Fields(y=4, x=4)]]
    return Plain(digits, 7, clients, results=list(map(expected, clients)))


def reduction_with_variables():
    """Each element's call starts its variable afresh, from another computation's variable."""

    def accumulate(first, second):
        variable = tf.Variable(first)
        with tf.control_dependencies([variable.assign_add(second)]):
            return variable.read_value()

    add = local(accumulate, np.int32, np.int32)

    @tff.federated_computation(at_clients(NUMBERS))
    def totals(numbers):
        one = tff.federated_value(1, tff.CLIENTS)
        total = tff.sequence_reduce(numbers, tff.federated_map(add, (one, one)), add)
        return tff.federated_map(add, (tff.federated_map(add, (total, total)), one))

    clients = [[1, 2, 3], [], [10]]
    return Plain(totals, None, clients, results=[2 * (2 + sum(c)) + 1 for c in clients])


def sums_past_their_range():
    """The job file's built-in sum would refuse both."""

    @tff.federated_computation(at_clients((np.int32, np.float32)))
    def sums(values):
        return tff.federated_sum(values)

    values = [(2**31 - 1, np.inf), (5, 1.0)]
    return Plain(sums, None, values, output=sums(values))


def selects_in_a_row():
    """The second select's keys are the first's slices, and its table depends on an aggregate."""
    table_type, keys_type = tff.TensorType(np.int32, [5]), tff.TensorType(np.int32, [2])
    select_fn = local(lambda table, key: table[key], table_type, np.int32)
    stack = local(lambda s: tf.ensure_shape(s.batch(2).get_single_element(), [2]), NUMBERS)

    @tff.federated_computation(at_server(table_type), at_clients(keys_type))
    def follow(table, keys):
        four = tff.federated_value(4, tff.SERVER)
        first = tff.federated_map(stack, tff.federated_select(keys, four, table, select_fn))
        scaled = apply(lambda t, total: t * total[0], table, tff.federated_sum(first))
        second = tff.federated_select(first, four, scaled, select_fn)
        third = tff.federated_select(keys, four, scaled, select_fn)
        return tff.federated_zip((first, *(tff.federated_map(stack, s) for s in (second, third))))

    table, keys = np.int32([3, 0, 4, 1, 2]), list(np.int32([[0, 1], [4, 4], [2, 3]]))
    return Plain(follow, table, keys, results=follow(table, keys))


def secure_sums_in_two_steps():
    @tff.federated_computation(at_clients(np.int32))
    def sums(values):
        first = tff.federated_secure_sum(values, 20)
        shifted = apply(lambda a, b: (a + b, a), values, tff.federated_broadcast(first))
        modular = forms.federated_secure_modular_sum(shifted, (7, 5))
        return first, modular, tff.federated_secure_sum_bitwidth(shifted, 8)

    context = tff.backends.test.create_sync_test_cpp_execution_context()
    with tff.framework.get_context_stack().install(context):
        return Plain(sums, None, [3, 20, 9], output=sums([3, 20, 9]))


BATCH = Fields(y=tf.TensorSpec([None, 1]), x=tf.TensorSpec([None, 2]))


def model_fn():
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, None, True, "ones", input_shape=[2])])
    return tff.learning.models.from_keras_model(model, tf.keras.losses.MeanSquaredError(), BATCH)


def batches(seed, size):
    x = np.random.default_rng(seed).normal(size=(size, 2)).astype(np.float32)
    return tf.data.Dataset.from_tensor_slices(Fields(y=x[:, :1] * 3, x=x)).batch(2)


def personalization():
    @tf.function
    def loss_of(model, data):
        return Fields(loss=data.batch(2).reduce(0.0, lambda s, b: s + model.forward_pass(b).loss))

    @tf.function
    def tune(model, train_data, test_data, context=None):
        for batch in train_data.batch(2):
            with tf.GradientTape() as tape:
                loss = model.forward_pass(batch).loss
            gradients = tape.gradient(loss, model.trainable_variables)
            for index, variable in enumerate(model.trainable_variables):
                variable.assign_sub(0.1 * gradients[index])
        return loss_of(model, test_data)

    computation = tff.learning.algorithms.build_personalization_eval_computation(
        model_fn, Fields(tuned=lambda: tune), loss_of, max_num_clients=1
    )
    weights = tff.learning.models.ModelWeights([np.float32([[2], [1]]), np.float32([0.5])], [])
    # The result is a random sample of the clients, so they are alike.
    clients = [Fields(train_data=batches(1, 6).unbatch(), test_data=batches(2, 4).unbatch())] * 3
    return Plain(computation, weights, clients, output=computation(weights, clients))


PLAIN = [
    words_by_index,
    variance,
    results_at_both_places,
    server_alone,
    sequence_operators,
    reduction_with_variables,
    sums_past_their_range,
    selects_in_a_row,
    secure_sums_in_two_steps,
    personalization,
]


@pytest.fixture(scope="module", params=PLAIN)
def plain(request, tmp_path_factory):
    case, job = request.param(), tmp_path_factory.mktemp("job")
    fedcast.export(case.computation, job, **case.options)
    return case, job


def run_and_replay(runner, job, clients, *options, server=None):
    recording = runner.folder / "recording"
    done = runner.run(job, clients, *options, "--record", recording, server=server)
    command("replay", recording)
    return done


def test_plain_computation(runner, plain):
    case, job = plain
    done = run_and_replay(runner, job, case.clients, "--shard-size", 2, server=case.server)
    result_type = case.computation.type_signature.result
    if case.results is None:
        assert_same(fedcast.read_rounds(runner.out, result_type), [case.output])
    elif case.output is None:
        assert_same(runner.results(result_type), case.results)
    else:
        assert_same(runner.results(), case.results)
        assert_same(json.loads(done.stdout), {"round": 1, "output": case.output})


@pytest.fixture(scope="module")
def heavy_hitters(tmp_path_factory):
    computation = tff.analytics.heavy_hitters.iblt.build_iblt_computation(
        capacity=20, string_max_bytes=8, batch_size=2
    )
    words = [["tea", "jam", "tea", "egg"], ["jam", "tea"], ["fig", "tea"]]
    clients = [tf.data.Dataset.from_tensor_slices(each).batch(2) for each in words]
    expected, job = computation(clients), tmp_path_factory.mktemp("job")
    fedcast.export(computation, job)
    return job, clients, computation.type_signature.result, expected, time.time()


def test_heavy_hitters(runner, heavy_hitters):
    def in_order(found):
        """TFF lists them in a random order."""
        order = np.argsort(found.heavy_hitters)
        return {key: v[order] if np.ndim(v) else v for key, v in attrs.asdict(found).items()}

    job, clients, result_type, expected, exported = heavy_hitters
    run_and_replay(runner, job, clients)
    [found] = fedcast.read_rounds(runner.out, result_type)
    assert expected.round_timestamp <= found.round_timestamp <= exported
    expected = attrs.evolve(expected, round_timestamp=found.round_timestamp)
    assert_same(in_order(found), in_order(expected))
    assert list(in_order(found)["heavy_hitters_counts"]) == [1, 1, 2, 4]


def test_a_random_value_is_one_value_wherever_it_is_used(runner, tmp_path):
    table = np.arange(1000, dtype=np.int32) * 7
    draw = local(lambda: tf.random.uniform([1], 0, 1000, tf.int32))

    @tff.federated_computation(at_server(tff.TensorType(np.int32, [1000])))
    def draws(values):
        shift, key = tff.federated_eval(draw, tff.SERVER), tff.federated_eval(draw, tff.CLIENTS)
        shifted = apply(lambda t, s: t + s, values, shift)
        bound = tff.federated_value(999, tff.SERVER)
        slices = tff.federated_select(key, bound, shifted, local(lambda t, k: tf.gather(t, k)))
        total = tff.federated_sum(key)
        seen = tff.federated_broadcast(tff.federated_zip((shift, total)))
        unplaced = tff.federated_value(draw(), tff.CLIENTS)
        return shift, tff.federated_zip((key, slices, seen, unplaced))

    fedcast.export(draws, tmp_path / "job")
    done = run_and_replay(runner, tmp_path / "job", [()] * 20, server=table)
    [shift], results = json.loads(done.stdout)["output"], runner.results()
    keys, unplaced = [key for [key], *_ in results], results[0][3]
    assert len(set(keys)) > 10
    assert results == [[[k], [7 * k + shift], [[shift], [sum(keys)]], unplaced] for k in keys]


@dataclasses.dataclass
class Rounds:
    job: object
    clients: list
    output_type: object
    outputs: list
    state_type: object
    state: object


def sparse_training(job):
    """Rows of a model go to the clients, and their changes come back as a sparse sum."""
    shape, batch = (9, 2), Fields(tokens=tff.TensorType(np.int32, [None]), label=np.float32)

    def keys_of(data):
        counts = data.reduce(
            tf.zeros([9], tf.int32), lambda c, b: c + tf.math.bincount(b["tokens"], None, 9, 9)
        )
        return tf.math.top_k(counts, 3).indices, tf.minimum(tf.math.count_nonzero(counts), 3)

    def train(slices, data, keys, count):
        rows = tf.Variable(tf.zeros([3, 2]))

        @tf.function
        def run():
            first = next(iter(slices.batch(3)))
            rows.assign(first)
            positions = tf.lookup.KeyValueTensorInitializer(keys, tf.range(3))
            position_of = tf.lookup.StaticHashTable(positions, -1)
            for example in data:
                used = tf.reduce_sum(tf.one_hot(position_of.lookup(example["tokens"]), 3), 0)
                rows.assign_add(0.1 * used[:, None] * (example["label"] - rows))
            return keys[:count], (rows - first)[:count]

        return run()

    @tff.federated_computation(
        at_server(tff.TensorType(np.float32, shape)), at_clients(tff.SequenceType(batch))
    )
    def update(model, data):
        keys, count = apply(keys_of, data)
        too_small = tff.federated_value(3, tff.SERVER)
        slices = tff.federated_select(keys, too_small, model, local(lambda m, k: tf.gather(m, k)))
        total = tff.federated_aggregate(
            apply(train, slices, data, keys, count),
            local(lambda: tf.zeros(shape))(),
            local(lambda dense, rows: tf.tensor_scatter_nd_add(dense, rows[0][:, None], rows[1])),
            local(lambda a, b: a + b),
            local(lambda dense: dense),
        )
        clients = tff.federated_sum(tff.federated_value(1.0, tff.CLIENTS))
        return apply(lambda m, change, n: m + change / n, model, total, clients)

    def client(*examples):
        return [Fields(tokens=np.int32(t), label=np.float32(y)) for t, y in examples]

    clients = [client(([8, 1, 8], 1), ([5, 1, 0], 2)), client(([7], -1)), client(([8, 7], 4))]
    model = np.arange(18, dtype=np.float32).reshape(shape)
    fedcast.export(update, job, state=model)
    for _ in range(3):
        model = update(model, clients)
    return Rounds(job, clients, tff.StructType([]), [()] * 3, update.type_signature.result, model)


def state_of_several_values(job):
    """The state is a struct of placed values, and there are two outputs."""

    @tff.federated_computation
    def initialize():
        return Fields(
            center=tff.federated_value(0.0, tff.SERVER), rounds=tff.federated_value(0, tff.SERVER)
        )

    @tff.federated_computation(initialize.type_signature.result, at_clients(np.float32))
    def next_(state, values):
        gaps = apply(lambda x, c: x - c, values, tff.federated_broadcast(state["center"]))
        widest = tff.federated_max(apply(lambda gap: tf.abs(gap), gaps))
        step = tff.federated_mean(apply(lambda g, w: g / w, gaps, tff.federated_broadcast(widest)))
        new = Fields(
            center=apply(lambda c, s: c + s, state["center"], step),
            rounds=apply(lambda n: n + 1, state["rounds"]),
        )
        return tff.templates.MeasuredProcessOutput(new, step, widest)

    fedcast.export(tff.templates.IterativeProcess(initialize, next_), job)
    state, clients, outputs = initialize(), [1.0, 6.0, 2.5], []
    for _ in range(3):
        done = next_(state, clients)
        state = done.state
        outputs.append({"result": done.result, "measurements": done.measurements})
    return Rounds(job, clients, None, outputs, initialize.type_signature.result, state)


def only_the_state(job):
    initialize = tff.federated_computation(lambda: tff.federated_value(1, tff.SERVER))

    @tff.federated_computation(at_server(np.int32), at_clients(np.int32))
    def next_(state, values):
        return tff.federated_sum(apply(lambda a, b: a * b, values, tff.federated_broadcast(state)))

    fedcast.export(tff.templates.IterativeProcess(initialize, next_), job)
    state = next_(next_(initialize(), [2, 3]), [2, 3])
    return Rounds(job, [2, 3], tff.StructType([]), [()] * 2, next_.type_signature.result, state)


@pytest.fixture(scope="module", params=[sparse_training, state_of_several_values, only_the_state])
def rounds(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("job"))


def test_process(runner, rounds):
    options = ["--rounds", len(rounds.outputs), "--state-out", runner.state]
    run_and_replay(runner, rounds.job, rounds.clients, *options)
    assert_same(fedcast.read_rounds(runner.out, rounds.output_type), rounds.outputs)
    assert_same(fedcast.read_value(runner.state, rounds.state_type), rounds.state)


@pytest.fixture(scope="module")
def stateful():
    """A client's new state depends on an aggregate, and its key on its old state."""
    memory = Fields(visits=np.int32, debt=np.float32)
    prices = local(lambda: tf.range(5.0) ** 2)
    initialize = tff.federated_computation(lambda: tff.federated_eval(prices, tff.SERVER))

    @tff.federated_computation(
        initialize.type_signature.result, at_clients(np.float32), at_clients(memory)
    )
    def next_(table, amounts, memories):
        keys = apply(lambda m: [m["visits"] % 5] + tf.zeros([1], tf.int32), memories)
        bound = tff.federated_value(4, tff.SERVER)
        slices = tff.federated_select(keys, bound, table, local(lambda t, k: tf.gather(t, k)))
        spent = apply(lambda s, a: s.reduce(a, lambda total, price: total + price), slices, amounts)
        mean = tff.federated_mean(spent)
        new = apply(
            lambda m, own, usual: Fields(visits=m["visits"] + 1, debt=m["debt"] + own - usual),
            memories,
            spent,
            tff.federated_broadcast(mean),
        )
        return apply(lambda t, m: t + m, table, mean), mean, new

    return tff.templates.IterativeProcess(initialize, next_)


def test_clients_state(runner, stateful, tmp_path):
    amounts, cohorts = {"a": 1.0, "b": 4.0, "c": 6.0}, [["a", "b"], ["b", "c"], ["a", "b", "c"]]
    first, given = Fields(visits=1, debt=0.5), {"b": Fields(visits=3, debt=-2.0)}
    fedcast.export(stateful, tmp_path / "job", client_state=first)
    state, memories, means = stateful.initialize(), {"a": first, "c": first, **given}, []
    for ids in cohorts:
        state, mean, new = stateful.next(state, *([d[i] for i in ids] for d in (amounts, memories)))
        memories.update(zip(ids, new, strict=True))
        means.append(mean)

    (tmp_path / "cohorts").write_text("".join(json.dumps(ids) + "\n" for ids in cohorts))
    fedcast.write_clients(tmp_path / "given.jsonl", given)
    options = ["--rounds", 3, "--cohorts", tmp_path / "cohorts", "--state-out", runner.state]
    options += ["--client-state", tmp_path / "given.jsonl"]
    options += ["--client-state-out", tmp_path / "left.jsonl"]
    run_and_replay(runner, tmp_path / "job", amounts, *options)
    assert_same(fedcast.read_rounds(runner.out), means)
    assert_same(fedcast.read_value(runner.state), list(state))
    left = map(json.loads, (tmp_path / "left.jsonl").read_text().splitlines())
    assert_same({line["client_id"]: line["data"] for line in left}, memories)


def test_clients_state_is_never_guessed(embedded, stateful, tmp_path):
    fedcast.export(stateful, tmp_path / "job")
    assert "--client-state" in embedded.run(tmp_path / "job", [1.0], status=2).stderr
    fedcast.write_clients(tmp_path / "given.jsonl", [Fields(visits=2, debt=0.0)])
    embedded.run(tmp_path / "job", [1.0], "--client-state", tmp_path / "given.jsonl")
    assert fedcast.read_rounds(embedded.out) == [5.0]


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    algorithms, job = tff.learning.algorithms, tmp_path_factory.mktemp("job")
    training = algorithms.build_weighted_fed_avg(model_fn, tff.learning.optimizers.build_sgdm(0.1))
    evaluation = algorithms.build_fed_eval(model_fn)
    fedcast.export(training, job, evaluation=evaluation, evaluate_every=2)
    clients, held_out = [batches(1, 5), batches(2, 2)], [batches(3, 3)]
    state, outputs = training.initialize(), []
    for number in (1, 2, 3):
        state, metrics = training.next(state, clients)
        outputs.append({"train": metrics})
        if number == 2:
            weights = training.get_model_weights(state)
            fresh = evaluation.set_model_weights(evaluation.initialize(), weights)
            outputs[-1]["evaluate"] = evaluation.next(fresh, held_out).metrics
    types = Fields(
        train=training.next.type_signature.result.metrics,
        evaluate=evaluation.next.type_signature.result.metrics,
    )
    return Rounds(job, clients, types, outputs, training.state_type, state), held_out


def test_training_with_an_evaluation(runner, evaluated, tmp_path):
    rounds, held_out = evaluated
    fedcast.write_clients(tmp_path / "test.jsonl", held_out)
    options = ["--clients-of", f"evaluate={tmp_path / 'test.jsonl'}", "--state-out", runner.state]
    run_and_replay(runner, rounds.job, rounds.clients, "--rounds", 3, *options)
    assert_same(fedcast.read_rounds(runner.out, rounds.output_type), rounds.outputs)
    assert_same(fedcast.read_value(runner.state, rounds.state_type), rounds.state)


def test_an_evaluation_of_two_steps_beside_clients_state(embedded, stateful, tmp_path):
    @tff.federated_computation(stateful.state_type, at_clients(np.float32))
    def spread(table, amounts):
        top = apply(lambda t, m: t[0] + m, table, tff.federated_max(amounts))
        return tff.federated_sum(apply(lambda a, t: t - a, amounts, tff.federated_broadcast(top)))

    first, amounts = Fields(visits=1, debt=0.0), [1.0, 4.0]
    fedcast.export(stateful, tmp_path / "job", client_state=first, evaluation=spread)
    embedded.run(tmp_path / "job", amounts)
    state, mean, _ = stateful.next(stateful.initialize(), amounts, [first] * 2)
    expected = {"train": mean, "evaluate": spread(state, amounts)}
    assert_same(fedcast.read_rounds(embedded.out), [expected])


def row_totals(row_count):
    @tff.federated_computation(
        at_server(tff.TensorType(np.float32, [row_count, 2])),
        at_server(np.float32),
        at_clients(tff.TensorType(np.int32, [3])),
    )
    def totals(rows, scale, keys):
        largest = apply(lambda table: tf.shape(table)[0] - 1, rows)
        slices = tff.federated_select(keys, largest, rows, local(lambda t, k: tf.gather(t, k)))
        return apply(
            lambda s, by: s.reduce(tf.zeros([2]), lambda total, row: by * total + row),
            slices,
            tff.federated_broadcast(scale),
        )

    return totals


def test_a_database_in_place_of_a_tensor(runner, tmp_path):
    rows, keys = np.float32(np.arange(12).reshape(6, 2) ** 2), np.int32([[5, 0, 5], [1, 2, 3]])
    np.save(tmp_path / "rows.npy", rows)
    command("db", "import", tmp_path / "rows.npy", "--db", tmp_path / "db", "--table", "rows")
    # As a tensor, this table would take 16 GB.
    fedcast.export(row_totals(2 * 10**9), tmp_path / "job", database={"rows": "rows"})
    run_and_replay(runner, tmp_path / "job", list(keys), "--db", tmp_path / "db", server=3.0)
    small = row_totals(6)
    assert_same(runner.results(small.type_signature.result), small(rows, 3.0, list(keys)))
