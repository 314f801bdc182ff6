"""riclab's base image, built from the installed package: no image is published, and there may be no checkout."""

import hashlib
import io
import re
import sys
from importlib import metadata

import docker
from docker.errors import BuildError

from e2proto.errors import RunError
from ric.smo.runtimes.engine import archive, has_image
from riclab.deploy.packaging import package_files

TAG = "riclab-base"
_SAME_AS_HERE = ("numpy", "scipy")  # An xApp's arithmetic, and with it the digest, depends on these.

_DOCKERFILE = f"""\
FROM python:{sys.version_info.major}.{sys.version_info.minor}-slim
COPY requirements.txt /opt/
RUN pip install --no-cache-dir --requirement /opt/requirements.txt
COPY packages /opt/riclab
RUN python -m compileall -q /opt/riclab
ENV PYTHONPATH=/opt/riclab PYTHONUNBUFFERED=1
USER 10001:10001
"""


def base_image(client: docker.DockerClient) -> str:
    """The name of an image with just this riclab in it. It is built if it is missing, and becomes the latest.

    The tag is a hash of the content. An id would not do: Docker may drop it when the same image is built again.
    """
    files = {f"packages/{path}": data for path, data in package_files().items()}
    context = archive({"Dockerfile": _DOCKERFILE.encode(), "requirements.txt": _requirements(), **files})
    name = f"{TAG}:{hashlib.sha256(context).hexdigest()[:16]}"
    if not has_image(client, name):
        print(f"riclab: building the image {TAG}; the first time takes a few minutes", file=sys.stderr)
        try:
            client.images.build(fileobj=io.BytesIO(context), custom_context=True, tag=name, forcerm=True)
        except BuildError as error:
            output = "".join(str(line.get("stream", "")) for line in error.build_log if isinstance(line, dict))
            raise RunError(f"cannot build the image {TAG}: {error.msg}\n{output[-3000:]}") from None
    client.api.tag(name, TAG, "latest")
    return name


def _requirements() -> bytes:
    required = [line for line in metadata.requires("riclab") or () if not re.search(r"extra\s*==", line)]
    return "\n".join([*required, *(f"{name}=={metadata.version(name)}" for name in _SAME_AS_HERE)]).encode()
