"""The dashboard: its page, its files, its chart library, and the words and schemas that it is made from."""

import functools
import gzip
import mimetypes
import os
from collections.abc import Mapping
from importlib import metadata, resources
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Header, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from e2proto.outage import OUTAGE_CAUSES, OUTAGE_KPIS, OUTAGE_SENTENCES, OUTAGE_TITLES
from ric.smo.views import ApiModel

_STATIC = Path(__file__).parents[1] / "static"
# plotly.js writes style sheets of its own, and that of plotly 6 tries an inline image as it loads.
# Scripts and style attributes that are inline stay forbidden.
_POLICY = (
    "default-src 'self'; style-src-elem 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# A browser keeps each file but asks whether it has changed, so that it never mixes two releases' modules.
_ASK_FIRST = {"Cache-Control": "no-cache"}
# Python takes these from the registry on Windows, where they are often wrong. A browser then runs no module.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}

router = APIRouter(tags=["lab"])


@router.get("/api/lab/event-kinds")
def event_kinds(request: Request) -> dict[str, dict[str, Any]]:
    """The JSON Schema of the keys of each kind of event that a Lab can be asked for."""
    return dict(request.app.state.event_schemas)


class OutageCause(ApiModel):
    name: str
    """As history has it."""
    title: str
    sentence: str
    kpi: str


@router.get("/api/outage-causes")
def outage_causes() -> list[OutageCause]:
    """Why a UE can be in outage. In the Lab's truth, a cause is 1 + its place in this list."""
    return [
        OutageCause(name=name, title=OUTAGE_TITLES[name], sentence=OUTAGE_SENTENCES[name], kpi=OUTAGE_KPIS[name])
        for name in OUTAGE_CAUSES
    ]


def add_page(app: FastAPI, event_schemas: Mapping[str, Mapping[str, object]]) -> None:
    """None of these paths needs the token."""
    app.state.event_schemas = event_schemas
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.add_api_route("/", _page, include_in_schema=False)
    app.add_api_route("/static/plotly.js", _plotly, include_in_schema=False)
    app.mount("/static", _Files(directory=_STATIC))


class _Files(StaticFiles):
    def file_response(
        self, full_path: str | os.PathLike[str], stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers.update(_ASK_FIRST)
        return response


def _page() -> FileResponse:
    return FileResponse(_STATIC / "index.html", headers=_ASK_FIRST | {"Content-Security-Policy": _POLICY})


def _plotly(accept_encoding: Annotated[str, Header()] = "", if_none_match: Annotated[str, Header()] = "") -> Response:
    """The copy that comes with the Python package."""
    headers = _ASK_FIRST | {"ETag": f'W/"{metadata.version("plotly")}"', "Vary": "Accept-Encoding"}
    if if_none_match == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    if "gzip" in accept_encoding:
        return Response(_compressed_plotly(), 200, headers | {"Content-Encoding": "gzip"}, _MEDIA_TYPES[".js"])
    return Response(_plotly_source(), 200, headers, _MEDIA_TYPES[".js"])


def _plotly_source() -> bytes:
    return (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()


@functools.cache
def _compressed_plotly() -> bytes:
    return gzip.compress(_plotly_source(), compresslevel=6)
