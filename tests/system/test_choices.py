"""What a user may name as an xApp. Nothing here starts a process."""

import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2sim.inputs.scenarios import load_scenario, write_scenario
from e2sim.inputs.xapp_paths import anchored_xapp, split_command
from riclab import InputError, Testbed
from riclab.deploy.choices import choose, line_up
from riclab.deploy.deployments import deployment, first_descriptors
from riclab.deploy.scaffold import create
from riclab.experiments.comparison import parse_arms, plan
from riclab.experiments.runs import Job, run_job
from riclab.experiments.shipping import JobPacker
from tests.support import run

PYTHON = f"command:{shlex.quote(sys.executable)}"
CODE = """\
from pathlib import Path
from ric.sdk import XApp, on

class Reader(XApp):
    priority = 7
    table: Path = Path("table.txt")
    margin_db: float = 1

    @on.start
    def read(self):
        self.table.read_text()
"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def describe(folder, keys):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "xapp.yaml").write_text(f"{{format: 1, {keys}}}")
    (folder / "reader.py").write_text(CODE)
    (folder / "table.txt").write_text("beside the descriptor")
    return folder


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("image:steer", "steer"),
        ("image:example.org:5000/team/My_Steer:1.2", "my-steer"),
        (f"image:team/steer@sha256:{'0' * 64}", "steer"),
        (f"image:example.org:5000/steer:1@sha256:{'0' * 64},margin_db=2", "steer"),
        (f"{PYTHON} -u src/Steer.py --config other.json", "steer"),
        (f"{PYTHON} -m steer", Path(sys.executable).stem),
    ],
)
def test_a_program_is_named_after_its_image_or_script(text, name):
    assert choose(text).name == name


def test_an_image_takes_fields_and_a_command_keeps_its_commas_and_quotes():
    image = choose("image:example.org:5000/steer:1.2,cells=[1,2],priority=3").xapp
    assert (image.descriptor.image, image.config, image.priority) == (
        "example.org:5000/steer:1.2",
        {"cells": [1, 2]},
        3,
    )
    command = choose(f"""{PYTHON} a.py:B --cells=1,2,key=value "two words" '#' "it's" ''""").xapp
    assert command.descriptor.command.words[1:] == ["a.py:B", "--cells=1,2,key=value", "two words", "#", "it's", ""]
    assert (command.config, command.priority) == ({}, None)


@given(st.lists(st.text(), min_size=1).filter(lambda words: words[0] != "cd"))
def test_anchoring_a_command_keeps_its_words_and_is_done_once(words):
    home = Path("/it's a folder").absolute()
    anchored = anchored_xapp(f"command:{shlex.join(words)}", home)
    assert split_command(anchored) == (home, words)
    assert anchored_xapp(anchored, Path("/elsewhere")) == anchored


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("command:", "names no program"),
        ("command:no-such-program x", "no program 'no-such-program' on the PATH"),
        ("command:./mine/table.txt", "is not executable"),
        ("command:LEVEL=3 node x.js", "command:env LEVEL=3"),
        ("command:node 'x.js", "no closing quotation"),
        ("command:cd nowhere && node x.js", "there is no folder"),
        ("image:", "is not the name of an image"),
        ("image:steer,shards=0", "shards"),
        ("mine,margin=3", r"xapp.yaml: .*margin_db"),
        ("mine/none.yaml", "none.yaml"),
        ("..", "holds no xapp.yaml"),
        ("both", "leave one of the two out"),
        ("neither", "say what to run"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(text, message):
    describe("mine", "xapp: reader.py")
    describe("both", "xapp: 'command:node x.js', image: steer")
    describe("neither", "name: neither")
    with pytest.raises(InputError, match=message):
        Testbed("hex", [text])


def test_a_descriptors_files_lie_beside_it_and_the_fields_after_it_count_last():
    folder = describe("a, b", "name: mine, xapp: reader.py, priority: 2, config: {margin_db: 5}")
    Path("ours.txt").write_text("beside the user")
    for way in (folder, "a, b", "a, b/xapp.yaml"):
        (name, xapp), *_ = Testbed("hex", way).xapps.items()
        assert (name, xapp.priority, xapp.margin_db, xapp.table.read_text()) == ("mine", 2, 5, "beside the descriptor")
    xapp = choose("a, b,margin_db=6,priority=0,table=ours.txt").xapp
    assert (xapp.priority, xapp.margin_db, xapp.table.read_text()) == (0, 6, "beside the user")
    assert deployment("a, b,table=ours.txt", None, None).descriptor.contents()["data/table/ours.txt"]


def test_a_name_replaces_the_scenarios_and_a_second_one_is_numbered():
    describe("mine", "name: a3, xapp: reader.py")
    describe("power", "xapp: reader.py")
    chosen = line_up(["a3", "power"], ["mine", "image:steer", "image:team/steer", "image:wide,shards=2"])
    assert list(chosen) == ["power", "a3", "steer", "steer-2", "wide-0", "wide-1"]
    assert [type(chosen[name].xapp).__name__ for name in ("power", "a3")] == ["Power", "Reader"]
    assert chosen["wide-1"].xapp.config == {"shards": 2, "shard": 1}
    assert choose("./power").name == "reader"


def test_a_scenarios_paths_start_at_the_scenario(tmp_path):
    folder = describe("far away/mine", "xapp: reader.py").parent
    xapps = f"[mine, 'mine/xapp.yaml,margin_db=2', mine/reader.py, 'image:a.py:1', \"{PYTHON} x.py:Y\"]"
    (folder / "s.yaml").write_text(f"{{version: 1, base: hex, xapps: {xapps}}}")
    scenario = load_scenario(folder / "s.yaml")
    assert load_scenario(write_scenario(scenario, tmp_path)) == scenario
    chosen = line_up(scenario.xapps, [])
    assert list(chosen) == ["reader", "reader-2", "reader-3", "a-py", "python"]
    assert chosen["reader-2"].xapp.margin_db == 2
    assert chosen["python"].xapp.descriptor.command.folder == str(folder.absolute())


def test_a_testbed_takes_the_quickest_mode_that_can_run_them_all():
    describe("mine", "xapp: reader.py")
    describe("boxed", "xapp: reader.py, image: steer")
    line_ups = [["mine"], ["a3", PYTHON], ["boxed"], [PYTHON, "image:steer"]]
    assert [Testbed("hex", xapps).mode for xapps in line_ups] == ["inproc", "processes", "docker", "docker"]
    with pytest.raises(InputError, match=r"inproc cannot run the xApp 'python.*choose the mode processes or docker$"):
        Testbed("hex", [PYTHON], mode="inproc")
    with pytest.raises(InputError, match=r"'steer', which is image:steer: choose the mode docker$"):
        Testbed("hex", [PYTHON, "image:steer"], mode="processes")
    with Testbed("hex", ["a3"]) as bed:
        with pytest.raises(InputError, match="choose the mode docker"):
            bed.deploy("image:a3")
        assert bed.step().xapps.keys() == {"a3"}


def test_a_descriptors_controls_hold_through_faults_and_end_with_an_upgrade():
    describe("mine", "xapp: a3, controls: [TxPower]")
    with Testbed("campus-high-mobility", ["mine"]) as bed:
        bed.step()
        bed.event("ric_restarts", down_ms=20)
        bed.event("xapp_crashes", xapp="a3", down_ms=20)
        barred = bed.run(seconds=1.5).xapps["a3"]
        assert barred["failed"] == {"not_permitted": barred["sent"]}
        bed.deploy("a3")
        assert bed.run(seconds=1.5).xapps["a3"]["applied"]
        bed.deploy("mine")
        assert bed.run(seconds=1.5).xapps["a3"]["failed"]["not_permitted"]


def test_the_first_xapps_and_the_scaffold_have_their_classes_priority():
    describe("mine", "xapp: reader.py")
    first = first_descriptors(["mine/reader.py"], ["mine,priority=0"], in_containers=False)
    assert first["reader"].priority == 0
    assert first_descriptors(["mine/reader.py"], [], in_containers=False)["reader"].priority == 7
    create(Path("steer"))
    assert "priority" not in deployment("steer", None, None).descriptor.model_fields_set
    with pytest.raises(InputError, match="needs one under Compose"):
        first_descriptors([], ["image:steer"], in_containers=False)
    with pytest.raises(InputError, match="build an image"):
        first_descriptors([], [PYTHON], in_containers=True)


def test_a_plus_in_quotes_stays_in_its_command():
    (arm,) = parse_arms(["bob's.py+command:node 'a+b.js' \"c+d\"+a3"]).values()
    assert arm == ("bob's.py", "command:node 'a+b.js' \"c+d\"", "a3")


def test_a_comparison_notes_a_commands_script_and_a_descriptor():
    describe("mine", "xapp: reader.py")
    _, recipe = plan(["hex"], parse_arms([f"{PYTHON} mine/reader.py", "mine"]), [1], 1, {})
    assert {Path(file).name for file in recipe["sha256"]} == {"reader.py", "xapp.yaml", "table.txt"}


def test_a_cluster_is_sent_a_descriptor_and_refuses_a_program(tmp_path, monkeypatch):
    describe("mine", "name: mine, xapp: reader.py")
    describe("barred", "name: barred, xapp: a3, controls: [TxPower]")
    packer = JobPacker()
    packed = packer.pack(Job("campus-high-mobility", "arm", ("mine", "barred"), 1, seconds=2))
    with pytest.raises(InputError, match="a Dask cluster cannot run image:steer"):
        packer.pack(Job("hex", "arm", ("image:steer",), 1))
    here = run("campus-high-mobility", ["mine", "barred"], seconds=2)
    for path, content in packer.files.items():
        (tmp_path / "worker" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "worker" / path).write_bytes(content)
    monkeypatch.chdir(tmp_path / "worker")
    there = run_job(packed)
    assert (there["digest"], there["controls_failed"]) == (here.digest, here.controls["failed"]["not_permitted"])
    assert choose(packed.xapps[0]).xapp.table.is_relative_to(tmp_path / "worker")


def test_a_learner_takes_a_descriptor_and_refuses_a_program():
    pytest.importorskip("gymnasium", reason="needs the extra [train]")
    from riclab.gym import RicEnv

    describe("mine", "xapp: reader.py")
    functions = {"observe": lambda ues: [0.0], "act": lambda ues, action: [], "reward": lambda ues: 0.0}
    with pytest.raises(InputError, match="a learner runs in one process"):
        RicEnv("hex", **functions, action_space=None, observation_space=None, xapps=["mine", PYTHON])


def test_a_field_that_holds_texts_is_not_taken_for_one(tmp_path):
    fields = "    names: list[str] = []\n    weights: dict[str, int] = {}\n    label: str | None = None"
    (tmp_path / "listing.py").write_text(f"from ric.sdk import XApp\nclass Listing(XApp):\n{fields}")
    xapp = choose(f"{tmp_path / 'listing.py'},names=[a, b],weights={{a: 1}},label=[c]").xapp
    assert (xapp.names, xapp.weights, xapp.label) == (["a", "b"], {"a": 1}, "[c]")


def test_a_field_that_is_set_twice_is_refused():
    with pytest.raises(InputError, match="sets ttt_ms twice"):
        choose("a3,ttt_ms=80,ttt-ms=160")
