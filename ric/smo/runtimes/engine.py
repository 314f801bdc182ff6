"""Docker's engine: reaching it, its errors, its images, and the form in which it takes files."""

import io
import os
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException, NotFound
from docker.models.containers import Container

from e2proto.addresses import Endpoint
from e2proto.errors import RunError

_WHICH_ENGINE = (
    "Is it running, and may this user use it? riclab uses DOCKER_HOST, or else the current `docker context`. "
    "For rootless Docker, run `docker context use rootless`."
)


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise RunError(f"Docker: {getattr(error, 'explanation', None) or error}") from None


def engine(advice: str = _WHICH_ENGINE) -> docker.DockerClient:
    """The engine that the `docker` command would use. `advice` says what to do if it cannot be reached."""
    try:
        context = os.environ.get("DOCKER_CONTEXT")
        if context and not os.environ.get("DOCKER_HOST") and ContextAPI.get_context(context) is None:
            # The client would use the default engine without a word.
            raise RunError(f"DOCKER_CONTEXT is '{context}', which `docker context ls` does not list")
        return docker.from_env()
    except DockerException as error:
        raise RunError(f"cannot reach Docker. {advice} ({error})") from None


def has_image(client: docker.DockerClient, name: str) -> bool:
    """With just this tag, which is `latest` if the name has none."""
    try:
        client.images.get(name)
    except NotFound:
        return False
    return True


def pull(client: docker.DockerClient, name: str) -> None:
    try:  # An error that comes once the pull has begun is only a line of its progress.
        causes = [line["error"] for line in client.api.pull(name, stream=True, decode=True) if "error" in line]
    except APIError as error:
        causes = [error.explanation or error]
    if causes:
        raise RunError(
            f"the engine has no image {name}, and cannot pull it: {causes[0]}. Build it there or, since the SMO has "
            f"no login for a private registry, run `docker login` and `docker pull {name}` yourself."
        )


def published(container: Container, port: int) -> Endpoint:
    """The address at which this host reaches a container's port."""
    if not (bindings := container.ports.get(f"{port}/tcp")):
        raise RunError(f"the container {container.name} does not publish its port {port}")
    return Endpoint("127.0.0.1", int(bindings[0]["HostPort"]))


def archive(files: Mapping[str, bytes], open_folders: Iterable[str] = (), open_files: Iterable[str] = ()) -> bytes:
    """A tar of files that anyone may read, and of empty folders and files in which anyone may write."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path in open_folders:
            info = tarfile.TarInfo(path)
            info.type = tarfile.DIRTYPE
            info.mode = 0o777
            tar.addfile(info)
        for path in open_files:
            info = tarfile.TarInfo(path)
            info.mode = 0o666
            tar.addfile(info)
        for path, content in sorted(files.items()):
            info = tarfile.TarInfo(path)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def read_file(client: docker.DockerClient, container_id: str, path: str, most_bytes: int) -> bytes:
    """From a container that may have ended. It is empty if there is no such file, or a longer one."""
    try:
        chunks, described = client.api.get_archive(container_id, path)
    except NotFound:
        return b""
    if not described or not 0 < described["size"] <= most_bytes or described["mode"] > 0o777:
        return b""
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        file = tar.extractfile(tar.getmembers()[0])
        return file.read() if file else b""
