"""xApps as Docker containers."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.models.containers import Container
from docker.types import LogConfig, Mount
from docker.utils import version_gte

from e2proto.addresses import Endpoint
from e2proto.deployed import DATA_VARIABLE, FILES_VARIABLE, TERMINATION_VARIABLE
from e2proto.errors import RunError
from e2proto.names import xapp_of
from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.data import DataFolders
from ric.smo.runtimes.driver import STOP_GRACE_S, InstanceStatus, Launch, out_of_memory
from ric.smo.runtimes.engine import archive, engine, engine_errors, has_image, pull, read_file

_OWNER = "riclab.owner"
_XAPP = "riclab.xapp"
_NAME = "riclab.instance"
_COMPOSE = "com.docker.compose"
_FILES = "xapp"
_DATA = "xapp-data"
_TERMINATION = "termination-log"
_MAX_MESSAGE_BYTES = 2**20
_FIRST_API_WITH_SUBPATH = "1.45"  # Engine 26.
_WHICH_SOCKET = (
    "Set DOCKER_SOCKET to the engine's socket, and run `docker compose up` again. "
    "For rootless Docker, that is $XDG_RUNTIME_DIR/docker.sock."
)


@dataclass(frozen=True)
class DataVolume:
    """Data folders inside a volume that the SMO has mounted. Compose declares that volume, so `down -v` removes it."""

    folders: DataFolders
    volume: Mapping[str, Any]  # An entry of the SMO's own Mounts, as the engine describes it.

    @classmethod
    def holding(cls, root: Path, mounts: list[Mapping[str, Any]]) -> Self:
        around = [mount for mount in mounts if root.is_relative_to(mount["Destination"])]
        if not around:
            raise RunError(f"{root} is in no volume, so the xApps' containers could not reach their data")
        return cls(DataFolders(root), max(around, key=lambda mount: len(mount["Destination"])))

    def mount(self, xapp_name: str, api_version: str) -> Mount:
        """Makes the xApp's folder if it is new. Its container sees nothing else of the volume."""
        folder = self.folders.make(xapp_name)
        folder.chmod(0o777)  # The SMO may not give it away. The folder above it keeps other users out.
        inside = folder.relative_to(self.volume["Destination"]).as_posix()
        if self.volume["Type"] == "volume" and version_gte(api_version, _FIRST_API_WITH_SUBPATH):
            return Mount(f"/{_DATA}", self.volume["Name"], type="volume", no_copy=True, subpath=inside)
        return Mount(f"/{_DATA}", str(PurePosixPath(self.volume["Source"], inside)), type="bind")


class Containers:
    """The containers of one `owner`, on one network. Their labels are the only record, so a new SMO adopts them."""

    def __init__(
        self,
        client: docker.DockerClient,
        *,
        owner: str,
        network: str,
        image: str,
        bus: Endpoint,
        labels: Mapping[str, str] | None = None,
        environment: Mapping[str, str] | None = None,
        data: DataVolume | None = None,
    ) -> None:
        """`image` is a tag: an id may be gone after the next build. Without `data`, each xApp gets a volume."""
        self._client = client
        self._owner = owner
        self._network = network
        self._image = image
        self._bus = bus
        self._labels = {**(labels or {}), _OWNER: owner}
        self._environment = dict(environment or {})
        self._data = data
        self._pulling: dict[str, str] = {}  # The image that each instance waits for.
        self._endings: dict[str, tuple[str, InstanceStatus]] = {}  # With the time of each, so that it is read once.

    @classmethod
    def beside_this_one(cls, bus: Endpoint, data_root: Path) -> Self:
        """For an SMO under Compose. Its xApps pass as the service `xapp`, so that `down` removes them."""
        client = engine(_WHICH_SOCKET)
        with engine_errors():
            try:
                me = client.containers.get(socket.gethostname())
            except NotFound:
                raise RunError(f"the engine that the SMO reaches does not run the SMO. {_WHICH_SOCKET}") from None
        project = me.labels[f"{_COMPOSE}.project"]
        labels = {"project": project, "service": "xapp", "oneoff": "False", "config-hash": "", "container-number": "1"}
        return cls(
            client,
            owner=project,
            network=next(iter(me.attrs["NetworkSettings"]["Networks"])),
            image=me.attrs["Config"]["Image"],
            bus=bus,
            labels={f"{_COMPOSE}.{key}": value for key, value in labels.items()},
            data=DataVolume.holding(data_root.absolute(), me.attrs["Mounts"]),
        )

    def start(self, launch: Launch) -> None:
        descriptor = launch.descriptor
        if descriptor.command:
            raise RunError("this SMO runs xApps as containers: build an image, or use `riclab xapp attach`")
        with engine_errors():
            if not descriptor.image and not has_image(self._client, self._image):
                raise RunError(f"riclab's image {self._image} is gone. Under Compose, `docker compose up` builds it.")
            if container := self._find(launch.name):
                if self._is_current(container.attrs, launch):
                    with suppress(APIError):  # Its network or its image may be gone, and a new one needs neither.
                        container.put_archive("/", archive({}, open_files=[_TERMINATION]))
                        container.start()  # The same container, so that its log goes on.
                        return
                container.remove(force=True, v=True)
            if descriptor.image and not has_image(self._client, descriptor.image):
                self._pull(launch.name, descriptor.image)
            container = self._create(launch)
            files = {f"{_FILES}/{path}": content for path, content in descriptor.contents().items()}
            open_folders = [] if self._data else [_DATA]
            try:
                container.put_archive("/", archive(files, open_folders, open_files=[_TERMINATION]))
                container.start()
            except DockerException:
                container.remove(force=True, v=True)
                raise

    def _find(self, name: str) -> Container | None:
        try:
            return self._client.containers.get(self._container_name(name))
        except NotFound:
            return None

    def _pull(self, name: str, image: str) -> None:
        self._pulling[name] = image
        try:
            pull(self._client, image)
        finally:
            del self._pulling[name]

    def _create(self, launch: Launch) -> Container:
        descriptor = launch.descriptor
        xapp_name = xapp_of(launch.name)
        if descriptor.files:
            working_dir = f"/{_FILES}"  # The SDK goes on to the data folder. Another program needs its files here.
        elif descriptor.image:
            working_dir = None  # The image's own, where its command expects its files.
        else:
            working_dir = f"/{_DATA}"
        return self._client.containers.create(
            descriptor.image or self._image,
            name=self._container_name(launch.name),
            entrypoint=["python", "-P", "-m", "ric.sdk", descriptor.entry] if descriptor.entry else None,
            environment=self._environment_of(launch),
            working_dir=working_dir,
            mounts=[self._data_mount(xapp_name)],
            labels=self._labels | {_NAME: launch.name, _XAPP: xapp_name},
            network=self._network,
            user="10001:10001",
            cap_drop=["ALL"],
            pids_limit=1024,
            mem_limit=descriptor.limits.memory_mb and f"{descriptor.limits.memory_mb}m",
            nano_cpus=int((descriptor.limits.cpus or 0) * 1e9),
            security_opt=["no-new-privileges"],
            log_config=LogConfig(type="json-file", config={"max-size": "10m", "max-file": "2"}),
        )

    def _data_mount(self, xapp_name: str) -> Mount:
        if self._data:
            return self._data.mount(xapp_name, self._client.api.api_version)
        return Mount(f"/{_DATA}", self._volume_name(xapp_name), no_copy=True, labels={_OWNER: self._owner})

    def stop(self, name: str, *, forget: bool = False) -> None:
        with engine_errors():
            self._client.api.stop(self._container_name(name), timeout=STOP_GRACE_S)
            if forget:
                self._client.api.remove_container(self._container_name(name), force=True, v=True)
                self._endings.pop(name, None)

    def restore_files(self, xapp_name: str, descriptor: Descriptor) -> None:
        if self._data:
            self._data.folders.restore(xapp_name, descriptor.contents())

    def remove_data(self, xapp_name: str) -> None:
        if self._data:
            self._data.folders.remove(xapp_name)
        else:
            with engine_errors(), suppress(NotFound):
                self._client.api.remove_volume(self._volume_name(xapp_name))

    def list(self) -> dict[str, InstanceStatus]:
        pulling = self._pulling.copy()
        instances = {name: InstanceStatus("pending", f"pulling the image {image}") for name, image in pulling.items()}
        with engine_errors():
            for found in self._client.api.containers(all=True, filters={"label": [f"{_OWNER}={self._owner}", _NAME]}):
                name = found["Labels"][_NAME]
                if found["State"] in ("created", "exited", "dead"):
                    with suppress(NotFound):  # It has been removed since.
                        instances[name] = self._ending(name, found["Id"])
                else:
                    instances[name] = InstanceStatus("running")
        return instances

    def logs(self, name: str, lines: int) -> str:
        with engine_errors(), suppress(NotFound):
            return self._client.containers.get(self._container_name(name)).logs(tail=lines).decode(errors="replace")
        return ""

    def _ending(self, name: str, container_id: str) -> InstanceStatus:
        container = self._client.api.inspect_container(container_id)
        state = container["State"]
        known = self._endings.get(name)
        if known and known[0] == state["FinishedAt"]:
            return known[1]
        limit_mb = container["HostConfig"]["Memory"] // 2**20
        reason = ""
        if state["OOMKilled"]:
            reason = out_of_memory(limit_mb) if limit_mb else "the host ran out of memory"
        elif state["ExitCode"] != 0:
            with suppress(APIError):  # It is being removed, or is dead. The exit code still tells.
                message = read_file(self._client, container_id, f"/{_TERMINATION}", _MAX_MESSAGE_BYTES)
                reason = message.decode(errors="replace").strip()
        status = InstanceStatus("ended", reason, state["ExitCode"])
        self._endings[name] = (state["FinishedAt"], status)
        return status

    def _environment_of(self, launch: Launch) -> dict[str, str]:
        environment = self._environment | launch.environment(self._bus)
        environment[DATA_VARIABLE] = f"/{_DATA}"
        environment[TERMINATION_VARIABLE] = f"/{_TERMINATION}"
        if launch.descriptor.files:
            environment[FILES_VARIABLE] = f"/{_FILES}"
        return environment

    def _is_current(self, container: Mapping[str, Any], launch: Launch) -> bool:
        if container["State"]["Status"] == "created":
            return False  # Its SMO ended while making it, perhaps before it had its files.
        if not launch.descriptor.image and container["Image"] != self._client.images.get(self._image).id:
            return False
        settings = {f"{key}={value}" for key, value in self._environment_of(launch).items()}
        return settings <= set(container["Config"]["Env"])

    def _volume_name(self, xapp_name: str) -> str:
        return f"{self._owner}-data-{xapp_name}"

    def _container_name(self, name: str) -> str:
        return f"{self._owner}-xapp-{name.replace('.', '-')}"
