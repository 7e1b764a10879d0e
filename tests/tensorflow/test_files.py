"""A file holds what its name says, and appears whole or not at all."""

import collections
import re

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import ROOT, assert_same, command, forms

JOB = ROOT / "tests" / "fixtures" / "tensorflow-v1"


def test_every_name_by_which_fedcast_expects_another_format_is_refused(tmp_path):
    source = "".join((ROOT / "lib/formats" / f).read_text() for f in ("file_name.c", "format.c"))
    extensions = set(re.findall(r'"(\.\w+)"', source)) - {".json", ".jsonl", ".ndjson"}
    assert {".avro", ".safetensors", ".gz"} < extensions
    takers = {".avro": fedcast.write_clients, ".safetensors": fedcast.read_value}
    readers = {fedcast.read_value, fedcast.read_results, fedcast.read_rounds}
    for extension in [*extensions, ".parts"]:
        path = tmp_path / f"x.json{extension.upper()}"
        for write in {fedcast.write_clients, fedcast.write_value} - {takers.get(extension)}:
            with pytest.raises(ValueError, match=f"the name says {extension}, but write_"):
                write(path, [1])
        for read in readers - {takers.get(extension)}:
            with pytest.raises(ValueError, match=f"the name says {extension}, but this reads"):
                read(path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["x.json", "x.JSONL", "x.ndjson", "x.txt", "avro"])
def test_other_names_hold_json(tmp_path, name):
    clients, server, out = (tmp_path / folder / name for folder in ("c", "s", "o"))
    for path in (clients, server, out):
        path.parent.mkdir()
    fedcast.write_clients(clients, {"ada": [1, 2], "bo": []})
    fedcast.write_value(server, 10)
    command("run", JOB, "--clients", clients, "--server", server, "--out", out)
    assert fedcast.read_results(out) == {"ada": 30, "bo": 0}


PAIR = tff.to_type({"a": np.int8, "b": tff.TensorType(np.float32, [2])})


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (fedcast.read_value, b"Obj\x01\xff", "out: not JSON, nor any text"),
        (fedcast.read_value, b"{}\n{}\n", "out: line 2: not JSON"),
        (fedcast.read_value, b'{"a":300,"b":[1,2]}', "300 does not fit int8"),
        (fedcast.read_value, b'{"a":1.5,"b":[1,2]}', "1.5 does not fit int8"),
        (fedcast.read_value, b'{"a":1,"b":[1,1e300]}', "1e.300 does not fit float32"),
        (fedcast.read_value, b'{"a":1,"b":[1]}', r"found the shape \[1\] for float32\[2\]"),
        (fedcast.read_value, b'{"a":1,"c":[1,2]}', "found the fields a, c for"),
        (fedcast.read_results, b'{"round":1,"output":2}\n', "use read_rounds"),
        (fedcast.read_rounds, b'{"client_id":"a","result":2}\n', "use read_results"),
        (fedcast.read_rounds, b'\n\n{"round":1,"outp', "out: line 3: not JSON, or cut short"),
    ],
)
def test_a_reader_names_the_cause(tmp_path, read, content, cause):
    (tmp_path / "out").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "out", PAIR)


def test_a_file_is_replaced_whole_and_stays_private(tmp_path):
    path, link = tmp_path / "clients.jsonl", tmp_path / "link.jsonl"
    path.write_text("earlier")
    path.chmod(0o600)
    link.symlink_to(path)
    with pytest.raises(TypeError):
        fedcast.write_clients(link, [1, object()])
    assert path.read_text() == "earlier" and set(tmp_path.iterdir()) == {path, link}

    fedcast.write_clients(link, [1])
    assert path.read_text() == '{"client_id":0,"data":1}\n'
    assert path.stat().st_mode & 0o777 == 0o600


def examples(count):
    return collections.OrderedDict(
        word=np.array([b"\xff" * n + b"\0" for n in range(count)], object),
        pair=(np.arange(2.0 * count).reshape(count, 2), np.arange(count, dtype=np.uint8)),
    )


def dataset(count):
    columns = examples(count)
    columns["word"] = tf.constant(columns["word"], tf.string)
    return tf.data.Dataset.from_tensor_slices(columns)


@pytest.mark.parametrize(
    ("type_", "make"),
    [
        ("<word=str,pair=<float32[2],int32>>*", dataset),
        ("<word=str[?],pair=<float32[?,2],int32[?]>>*", lambda count: dataset(count).batch(2)),
        ("int64[?]*", lambda count: tf.data.Dataset.range(count).map(tf.range)),
        ("int64[?]*", lambda count: tf.ragged.range(tf.range(count + 2))),
        ("str", lambda count: tf.constant(b"\0" * count)),
    ],
)
def test_tensorflows_values_are_the_same_clients_in_avro_and_json(tmp_path, type_, make):
    """A data set's name is refused if it is given other clients than it has."""
    clients = {"none": make(0), "five": make(5), "one": make(1)}
    add = ["data", "add", "x", "--type", type_, "--queue", tmp_path / "queue", "--clients"]
    for name in ("c.jsonl", "c.avro"):
        fedcast.write_clients(tmp_path / name, clients)
        command(*add, tmp_path / name)
    fedcast.write_clients(tmp_path / "other.avro", {**clients, "one": make(2)})
    command(*add, tmp_path / "other.avro", status=2)


def test_datasets_are_stored_on_a_queue_with_their_own_type(tmp_path):
    queue = fedcast.Queue(tmp_path / "queue")
    rows = {
        id_: {"x": np.ones([n, 2], np.uint8), "y": np.arange(n)} for id_, n in [("a", 3), ("b", 1)]
    }
    datasets = {id_: tf.data.Dataset.from_tensor_slices(data) for id_, data in rows.items()}
    stored = queue.add_data("x", tff.simulation.datasets.TestClientData(rows))
    assert (stored.type, stored.clients) == ("<x=uint8[2],y=int64>*", 2)
    queue.add_data("x", datasets)  # Other clients would be refused.
    queue.add_data("x", rows, stored.type)
    batches = [dataset.batch(2) for dataset in datasets.values()]
    assert queue.add_data("batches", batches).type == "<x=uint8[?,2],y=int64[?]>*"


def test_client_data_in_avro(tmp_path):
    numbers = tff.simulation.datasets.TestClientData({"ada": [1, 2], "bo": [7]})
    fedcast.write_clients(tmp_path / "c.avro", numbers)
    fedcast.write_value(tmp_path / "s.json", 10)
    inputs = ["--clients", tmp_path / "c.avro", "--server", tmp_path / "s.json"]
    command("run", JOB, *inputs, "--out", tmp_path / "out")
    assert fedcast.read_results(tmp_path / "out") == {"ada": 30, "bo": 70}


def test_a_state_in_safetensors(embedded, tmp_path):
    state = collections.OrderedDict(
        step=np.int64(2**60 + 1),
        layers=[np.array([[0.1, 2]], tf.bfloat16.as_numpy_dtype), np.zeros([0, 3], np.float32)],
        none=(),
        more=(np.array([True, False]), np.complex64(1 - 2j)),
    )
    type_ = tff.tensorflow.computation(lambda: state).type_signature.result

    @tff.federated_computation(
        tff.FederatedType(type_, tff.SERVER), tff.FederatedType(np.int32, tff.CLIENTS)
    )
    def round_(state, data):
        return state, tff.federated_sum(data)

    path = tmp_path / "state.safetensors"
    fedcast.export(forms.get_map_reduce_form_for_computation(round_), tmp_path / "j", state=state)
    embedded.run(tmp_path / "j", [1], "--state-out", path, "--workers", 1)
    read = fedcast.read_value(path, round_.type_signature.result[0])
    assert_same(read, state)
    assert (type(read["layers"]), type(read["more"])) == (list, tuple)
    assert read["layers"][0].dtype == state["layers"][0].dtype
    assert fedcast.read_value(path).keys() == {"step", "layers.0", "layers.1", "more.0", "more.1"}

    for wrong, cause in [
        ({"steps": np.int64}, "found no tensor 'steps' for int64"),
        ({"step": np.int32}, r"found int64\[\] in 'step' for int32"),
        ({"step": np.float64}, r"found int64\[\] in 'step' for float64"),
        ({"step": tff.TensorType(np.int64, [1])}, r"found int64\[\] in 'step' for int64\[1\]"),
    ]:
        with pytest.raises(ValueError, match=f"state.safetensors: {cause}"):
            fedcast.read_value(path, tff.to_type(wrong))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="state.safetensors: "):
        fedcast.read_value(path)


def test_readers_take_a_type_as_tff_does(tmp_path):
    path = tmp_path / "value.json"
    path.write_text("[1, 2]")
    count, mean = fedcast.read_value(path, (np.int32, np.float32))
    assert (count, count.dtype, mean, mean.dtype) == (1, np.int32, 2, np.float32)
    with pytest.raises(TypeError, match="a function's type: give its `result`"):
        fedcast.read_value(path, tff.FunctionType(None, np.int32))


def test_ragged_and_sparse_results_are_read_as_such(embedded):
    @tff.tensorflow.computation(tff.TensorType(np.int32, [3]))
    def spread(counts):
        return tf.ragged.range(counts), tf.sparse.from_dense(counts)

    program = tff.federated_computation(
        lambda counts: tff.federated_map(spread, counts),
        tff.FederatedType(spread.type_signature.parameter, tff.CLIENTS),
    )
    fedcast.export(program, embedded.folder / "job")
    embedded.run(embedded.folder / "job", [[1, 0, 2]])
    [(ragged, sparse)] = embedded.results(program.type_signature.result)
    assert ragged.to_list() == [[0], [], [0, 1]]
    assert tf.sparse.to_dense(sparse).numpy().tolist() == [1, 0, 2]
