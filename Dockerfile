# One image for the emulator, the broker, the SMO, the gateway and the xApps.
ARG PYTHON=3.11
FROM python:${PYTHON}-slim

# The dependencies first, so that a change to the source does not install them again.
COPY pyproject.toml /src/
RUN python -c "import tomllib; \
project = tomllib.load(open('/src/pyproject.toml', 'rb'))['project']; \
extras = project['optional-dependencies']; \
print(*project['dependencies'], *extras['kubernetes'], *extras['e2ap'], sep='\n')" \
      > /src/requirements.txt \
 && pip install --no-cache-dir --requirement /src/requirements.txt

# Empty but for docker-compose.learn.yml. PyPI's torch would bring gigabytes of CUDA.
ARG TORCH=
RUN [ -z "$TORCH" ] || pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu "$TORCH"

COPY . /src
# A new volume takes its owner from the folder that it is mounted on.
RUN pip install --no-cache-dir --no-deps /src \
 && rm -r /src \
 && install -d -o 10001 -g 10001 /secrets/api /secrets/bus /secrets/agent /secrets/lab

ENV PYTHONUNBUFFERED=1
USER 10001:10001
CMD ["riclab", "--help"]
