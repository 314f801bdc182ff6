"""Makes jobs independent of this machine's disk."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from e2sim.inputs.scenarios import load_scenario, named_files
from riclab.catalogue import build, split_fields
from riclab.deploy.packaging import descriptor_of
from riclab.experiments.runs import Job


class Parcel:
    """`files` go by paths in a new folder, in which the jobs that `pack` returns run as they would have here."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._scenarios: dict[str, str] = {}
        self._xapp, self._file = cache(self._add_xapp), cache(self._add_file)

    def pack(self, job: Job) -> Job:
        if (key := repr((job.scenario, job.settings))) not in self._scenarios:
            self._scenarios[key] = self._add_scenario(job)
        return replace(job, scenario=self._scenarios[key], settings={}, xapps=tuple(map(self._xapp, job.xapps)))

    def _add_scenario(self, job: Job) -> str:
        scenario = load_scenario(job.scenario, job.settings)
        tree = scenario.model_dump(mode="json")
        tree["xapps"] = list(map(self._xapp, scenario.xapps))
        for name, file in named_files(scenario).items():
            section, key = name.split(".")
            tree[section][key] = self._file(file)
        self.files[path := f"scenario-{len(self.files)}.yaml"] = json.dumps(tree, ensure_ascii=False).encode()
        return path

    def _add_file(self, file: Path) -> str:
        self.files[path := f"file-{len(self.files)}/{file.name}"] = file.read_bytes()
        return path

    def _add_xapp(self, spec: str) -> str:
        descriptor, (_, fields) = descriptor_of(build(spec), with_files=True), split_fields(spec)
        entry, contents, folder = str(descriptor.entry), descriptor.contents(), f"xapp-{len(self.files)}/"
        is_file = ".py:" in entry  # A module is imported from the parcel's root.
        data = {key: str(path) for key, path in descriptor.config.items() if str(path).startswith(f"data/{key}/")}
        for path, content in contents.items():
            self.files[folder * (is_file or path in data.values()) + path] = content
        fields |= {key: folder + path for key, path in data.items() if path in contents}
        return ",".join([folder * is_file + entry, *(f"{key}={text}" for key, text in fields.items())])
