"""Makes jobs independent of this machine's disk."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from e2sim.inputs.scenarios import load_scenario, named_files
from riclab.catalogue import build, split_fields
from riclab.deploy.packaging import descriptor_of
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
        descriptor = descriptor_of(build(spec), with_files=True)
        contents = descriptor.contents()
        entry = str(descriptor.entry)
        own_folder = f"xapp-{len(self.files)}/"
        code_folder = own_folder if ".py:" in entry else ""  # A module is imported from the root.
        data_paths = {key: str(path) for key, path in descriptor.config.items() if str(path).startswith(f"data/{key}/")}
        for path, content in contents.items():
            folder = own_folder if path in data_paths.values() else code_folder
            self.files[folder + path] = content
        _, fields = split_fields(spec)
        fields |= {key: own_folder + path for key, path in data_paths.items() if path in contents}
        return ",".join([code_folder + entry, *(f"{key}={text}" for key, text in fields.items())])
