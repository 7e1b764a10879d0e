"""Every kind of value, into graphs and out of them."""

import collections
import json

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import assert_same, form_of, forms, round_of

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", ["y", "x"])


def sequence_of(spec):
    return tff.SequenceType(tff.types.tensorflow_to_type(spec))


def test_every_dtype_keeps_its_bits(embedded):
    value = {"bool": np.array([True, False]), "empty": np.zeros([0, 3], np.float32)}
    for name in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
        value[name] = np.array([np.iinfo(name).min, np.iinfo(name).max], name)
    for name in ("float16", "float32", "float64"):
        value[name] = np.array([0.1, -0.0, -np.inf, np.nan, np.finfo(name).max], name)
    value["bfloat16"] = np.array([0.1, 3e38], tf.bfloat16.as_numpy_dtype)
    for name in ("complex64", "complex128"):
        value[name] = np.array([[0.1 - 2j]], name)
    type_ = tff.to_type({k: tff.TensorType(v.dtype, v.shape) for k, v in value.items()})

    [result] = embedded.map(tff.tensorflow.computation(lambda x: x, type_), [value])
    for name, array in value.items():
        assert (result[name].dtype, result[name].shape) == (array.dtype, array.shape)
        assert result[name].tobytes() == array.tobytes(), name


def test_strings_and_open_shapes(embedded):
    @tff.tensorflow.computation(tff.TensorType(np.str_, [None]), tff.TensorType(np.int32, None))
    def function(words, any_rank):
        return words, tf.strings.reduce_join(words), tf.strings.length(words), any_rank + 1

    words = [b"", b"\xff\x00", "ü".encode() * 40]
    results = embedded.map(
        function, [{"words": words, "any_rank": [[1], [2]]}, {"words": [], "any_rank": 4}]
    )
    assert_same(
        results[0],
        (np.array(words, object), b"".join(words), np.array([0, 2, 80]), np.array([[2], [3]])),
    )
    assert_same(results[1], ([], b"", [], 5))


def test_sequences_as_parameters_and_results(embedded):
    def examples(count):
        words = tf.strings.as_string(tf.range(count) * 111)
        numbers = tf.reshape(tf.range(2.0 * count), [count, 2])
        return Dataset.from_tensor_slices(collections.OrderedDict(z=words, a=numbers)).batch(3)

    @tff.tensorflow.computation(sequence_of(examples(1).element_spec))
    def function(batches):
        doubled = batches.map(lambda b: collections.OrderedDict(z=b["z"], a=2 * b["a"]))
        rows = batches.unbatch().map(lambda row: (row["a"], row["z"])).skip(1)
        return doubled, rows, batches.reduce("", lambda s, b: s + tf.strings.reduce_join(b["z"]))

    clients = [examples(count) for count in (7, 0, 1)]
    expected = [function(client) for client in clients]
    assert len(list(expected[0][1])) == 6
    assert_same(embedded.map(function, clients), expected)


def test_a_sequence_as_the_context(embedded, tmp_path):
    numbers = tff.SequenceType(np.int64)
    weigh = tff.tensorflow.computation(
        lambda weights, x: weights.reduce(x, lambda total, w: 2 * total + w), numbers, np.int64
    )

    @tff.federated_computation(
        tff.FederatedType(numbers, tff.SERVER), tff.FederatedType(np.int64, tff.CLIENTS)
    )
    def round_(weights, data):
        return tff.federated_map(weigh, (tff.federated_broadcast(weights), data))

    fedcast.export(forms.get_broadcast_form_for_computation(round_), tmp_path / "job")
    embedded.run(tmp_path / "job", [1, 2, 3], server=Dataset.range(5))
    assert embedded.results() == round_(Dataset.range(5), [1, 2, 3])


def test_a_long_reduction_whose_state_changes_shape(embedded):
    @tff.tensorflow.computation(tff.SequenceType(np.int32))
    def function(numbers):
        kept = numbers.reduce(tf.zeros([0], tf.int32), lambda s, n: tf.concat([s[-2:], [n]], 0))
        return kept, tf.shape(kept), numbers.reduce(0, lambda total, n: total + n)

    results = embedded.map(function, [np.arange(30000), [5]])
    assert json.loads(json.dumps(results, default=lambda a: a.tolist())) == [
        [[29997, 29998, 29999], [3], sum(range(30000))],
        [[5], [1], 5],
    ]


def difference(container):
    @tff.tensorflow.computation(tff.SequenceType(container(y=np.int32, x=np.int32)))
    def function(pairs):
        fields = pairs.element_spec
        if isinstance(fields, Pair):
            return pairs.reduce(0, lambda total, pair: total + pair.y - pair.x)
        return pairs.reduce(0, lambda total, pair: total + pair["y"] - pair["x"])

    return function


@pytest.mark.parametrize(
    ("container", "order"), [(collections.OrderedDict, "sorted"), (Pair, "declared")]
)
def test_field_order_is_asked_for_if_unknown(embedded, tmp_path, container, order):
    function = difference(container)
    with pytest.raises(fedcast.ExportError, match="<y=int32,x=int32>.*dataset_order"):
        fedcast.export(form_of(function), tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
    assert embedded.map(function, [[Pair(y=10, x=1)]], dataset_order=order) == [9]


@pytest.mark.parametrize("container", [collections.OrderedDict, Pair])
def test_field_order_comes_from_a_mapreduce_forms_type(embedded, tmp_path, container):
    inner = round_of(difference(container))

    @tff.federated_computation(*inner.type_signature.parameter)
    def round_(state, data):
        return state, tff.federated_sum(inner(state, data))

    fedcast.export(forms.get_map_reduce_form_for_computation(round_), tmp_path / "job", state=0)
    embedded.run(tmp_path / "job", [[Pair(y=10, x=1)]], "--workers", 1)
    assert fedcast.read_rounds(embedded.out) == [9]


def test_field_order_comes_from_the_graphs_dtypes(embedded, tmp_path):
    @tff.tensorflow.computation(tff.SequenceType(Pair(y=np.int32, x=np.float32)))
    def function(pairs):
        return pairs.reduce(0.0, lambda total, pair: total + tf.cast(pair.y, tf.float32) - pair.x)

    assert embedded.map(function, [[Pair(y=10, x=0.5)]]) == [9.5]
    with pytest.raises(fedcast.ExportError, match="no order .* fits"):
        fedcast.export(form_of(function), tmp_path / "job", dataset_order="sorted")


def test_client_data_in_sqlite_leaf_and_json_lines(embedded, tmp_path):
    random = np.random.default_rng(2)
    arrays = {
        name: collections.OrderedDict(
            pixels=random.normal(size=(size, 2, 3)).astype(np.float32),
            label=random.integers(-(2**62), 2**62, size),
            word=np.array([f"wörd{i}" for i in range(size)], object),
        )
        for name, size in (("bo", 3), ("ada", 11), ("other", 2), ("cy", 0))
    }

    def examples(name):
        columns = arrays[name]
        return Dataset.from_tensor_slices(
            {**columns, "word": tf.constant(columns["word"], tf.string)}
        )

    database, spec = tmp_path / "clients.sqlite", examples("bo").element_spec
    splits = {name: "test" if name == "other" else "train" for name in arrays}
    tff.simulation.datasets.save_to_sql_client_data(
        list(arrays), examples, str(database), split_names_by_client_id=splits
    )
    stored = tff.simulation.datasets.load_and_parse_sql_client_data(str(database), spec, "train")
    assert stored.client_ids == ["ada", "bo", "cy"]
    expected = [stored.create_tf_dataset_for_client(name) for name in stored.client_ids]

    leaf = tmp_path / "leaf.json"
    user_data = {n: {k: v.tolist() for k, v in arrays[n].items()} for n in stored.client_ids}
    leaf.write_text(json.dumps({"users": stored.client_ids, "user_data": user_data}))

    identity = tff.tensorflow.computation(lambda data: data, sequence_of(spec))
    fedcast.export(form_of(identity), tmp_path / "job", dataset_order="sorted")
    for clients, options in ((database, ["--split", "train"]), (leaf, []), (stored, [])):
        embedded.run(tmp_path / "job", clients, *options, server=0)
        results = fedcast.read_results(embedded.out, identity.type_signature.result)
        assert list(results) == stored.client_ids
        assert_same(list(results.values()), expected)
