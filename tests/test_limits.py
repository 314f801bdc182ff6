"""Past each stated limit, the message names it."""

import gzip
import json
import os
import threading

import pytest

from riclab import InputError, Testbed, reference


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"ues.count": 10**12}, "100,000"),
        ({"cells.count": 10**9}, "1,000"),
        ({"ues.count": 100_000, "cells.count": 201}, "20,000,000"),
        ({"cells.count": 1000}, "512 MB"),
        ({"events": [{"event": "crowd_arrives", "cell": 101, "count": 100_000}]}, "100,000"),
    ],
)
def test_a_network_that_is_too_large(settings, limit):
    with pytest.raises(InputError, match=f"limit (of|is) {limit}"):
        Testbed("hex", settings=settings).start()


@pytest.mark.parametrize(
    ("setting", "most_mb"), [("channel.trace", 256), ("ues.routes", 256), ("channel.map", 256), ("transport.graph", 64)]
)
def test_a_file_that_is_too_large_is_not_read(tmp_path, setting, most_mb):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(most_mb * 2**20 + 1)
    with pytest.raises(InputError, match=f"limit of {most_mb} MB"):
        Testbed("hex", settings={setting: tmp_path / "large"}).start()


def test_a_gzipped_file_has_the_limit_of_what_it_unpacks_to(tmp_path):
    (tmp_path / "mine.yaml.gz").write_bytes(gzip.compress(b"#" * 2**20) * 500)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        Testbed(tmp_path / "mine.yaml.gz")


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        ("channel.trace", "time_s,ue,cell,rsrp_dbm\n0,1,1,-80\n20000000,1,1,-80"),
        ("channel.trace", "time_s,ue,cell,rsrp_dbm\n0,1,1,-80\n6000000,1,1,-80"),  # The last sample lasts as long.
        ("ues.routes", "time_s,ue,x_m,y_m\n0,1,0,0\n20000000,1,5,5"),
    ],
)
def test_a_file_cannot_ask_for_a_run_that_is_too_long(tmp_path, setting, text):
    (tmp_path / "long.csv").write_text(text)
    with pytest.raises(InputError, match="limit of 10,000,000 s"):
        Testbed("hex", settings={setting: tmp_path / "long.csv"}).start()


def test_the_reference_has_the_limits_on_slices_and_policies():
    limits = dict(reference.limits())
    assert (limits["Slices"], limits["Policies in the SMO"], limits["Their bodies together"]) == (
        "64",
        "10,000",
        "8 MB",
    )
    with pytest.raises(InputError, match="at most 64"):
        Testbed("hex", settings={"slices": [{"sst": sst} for sst in range(65)]})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_has_the_limit_of_its_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.yaml")
    threading.Thread(target=pipe.write_bytes, args=[b"#" * (2**20 + 1)], daemon=True).start()
    with pytest.raises(InputError, match="limit of 1 MB"):
        Testbed(pipe)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"nodes": [{"id": n} for n in range(1001)], "links": "unread"}),
        "<graphml>" + "<node id='' />" * 1001,
        "graph [" + " node [ id 1 ]" * 1001,
    ],
)
def test_a_graph_with_too_many_nodes_is_not_built(tmp_path, text):
    (tmp_path / "graph").write_text(text)
    with pytest.raises(InputError, match="1,001 cells, over the limit of 1,000"):
        Testbed("hex", settings={"transport.graph": tmp_path / "graph"}).start()
