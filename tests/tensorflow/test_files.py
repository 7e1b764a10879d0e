"""A file holds what its name says, and appears whole or not at all."""

import re

import fedcast
import numpy as np
import pytest
import tensorflow_federated as tff
from support import ROOT, command

JOB = ROOT / "tests" / "fixtures" / "tensorflow-v1"


def test_every_name_by_which_fedcast_expects_another_format_is_refused(tmp_path):
    source = "".join((ROOT / "lib/formats" / f).read_text() for f in ("file_name.c", "format.c"))
    extensions = set(re.findall(r'"(\.\w+)"', source)) - {".json", ".jsonl", ".ndjson"}
    assert {".avro", ".safetensors", ".gz"} < extensions
    for extension in [*extensions, ".parts"]:
        path = tmp_path / f"x.json{extension.upper()}"
        for write in (fedcast.write_clients, fedcast.write_value):
            with pytest.raises(ValueError, match=f"the name says {extension}, but write_"):
                write(path, [1])
        for read in (fedcast.read_value, fedcast.read_results, fedcast.read_rounds):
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
