"""Makes jobs independent of this machine's disk."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from e2proto.errors import InputError
from e2sim.inputs.scenarios import load_scenario, named_files
from e2sim.inputs.xapp_paths import DESCRIPTOR_FILE
from riclab.catalogue import split_fields
from riclab.deploy.choices import choose
from riclab.deploy.descriptor_file import FORMAT_VERSION
from riclab.deploy.programs import Program
from riclab.experiments.runs import Job


class JobPacker:
    """`files` go by paths in a new folder, in which the jobs that `pack` returns run as they would have here."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._scenario_paths: dict[str, str] = {}
        self._packed_xapp = cache(self._add_xapp)
        self._packed_file = cache(self._add_file)

    def pack(self, job: Job) -> Job:
        key = repr((job.scenario, job.settings))
        if key not in self._scenario_paths:
            self._scenario_paths[key] = self._add_scenario(job)
        xapps = tuple(self._packed_xapp(spec) for spec in job.xapps)
        return replace(job, scenario=self._scenario_paths[key], settings={}, xapps=xapps)

    def _add_scenario(self, job: Job) -> str:
        scenario = load_scenario(job.scenario, job.settings)
        tree = scenario.model_dump(mode="json")
        tree["xapps"] = [self._packed_xapp(spec) for spec in scenario.xapps]
        for name, file in named_files(scenario).items():
            section, key = name.split(".")
            tree[section][key] = self._packed_file(file)
        path = f"scenario-{len(self.files)}.yaml"
        self.files[path] = json.dumps(tree, ensure_ascii=False).encode()
        return path

    def _add_file(self, file: Path) -> str:
        path = f"file-{len(self.files)}/{file.name}"
        self.files[path] = file.read_bytes()
        return path

    def _add_xapp(self, spec: str) -> str:
        choice = choose(spec)
        if isinstance(choice.xapp, Program):
            raise InputError(
                f"a Dask cluster cannot run {choice.xapp!r}, since only Python xApps can be sent to its workers: "
                "leave out --dask to run it on this machine"
            )
        descriptor = choice.descriptor(with_files=True)
        contents = descriptor.contents()
        entry = str(descriptor.entry)
        own_folder = f"xapp-{len(self.files)}/"
        if choice.descriptor_file:
            written = {"format": FORMAT_VERSION, "name": choice.name, "xapp": entry, "config": descriptor.config}
            written |= {"priority": choice.xapp.priority, "controls": descriptor.controls}
            contents[DESCRIPTOR_FILE] = json.dumps(written, ensure_ascii=False).encode()
            self.files |= {own_folder + path: content for path, content in contents.items()}
            return own_folder
        code_folder = own_folder if ".py:" in entry else ""  # A module is imported from the root.
        data_paths = {key: str(path) for key, path in descriptor.config.items() if str(path).startswith(f"data/{key}/")}
        for path, content in contents.items():
            folder = own_folder if path in data_paths.values() else code_folder
            self.files[folder + path] = content
        _, fields = split_fields(spec)
        fields |= {key: own_folder + path for key, path in data_paths.items() if path in contents}
        return ",".join([code_folder + entry, *(f"{key}={text}" for key, text in fields.items())])
