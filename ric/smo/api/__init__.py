"""The SMO's REST API: who may use it, and how it refuses."""

import json
import sysconfig
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from e2proto.credentials import matches
from e2proto.errors import InputError, RunError
from ric.smo.api import a1, files, history, lab, networks, page, policies, xapps
from ric.smo.core import Smo
from ric.smo.descriptor import MAX_FILES_MB
from ric.smo.desired import ConflictError
from ric.smo.statefile import StorageError
from ric.smo.views import About, Problem

_MAX_BODY_BYTES = 2 * MAX_FILES_MB * 2**20
_PROBLEM = "application/problem+json"
_TOO_LARGE = f"a request may be {_MAX_BODY_BYTES // 2**20} MB at most"


def create_app(
    smo: Smo, token: str, bundled: Mapping[str, str] = {}, event_schemas: Mapping[str, Mapping[str, object]] = {}
) -> FastAPI:
    app = FastAPI(title="riclab SMO", version="1", docs_url=None, redoc_url=None)  # Those two pages load from a CDN.
    app.state.smo = smo
    refusal = {"description": "Refused", "content": {_PROBLEM: {"schema": Problem.model_json_schema()}}}
    for routes in (xapps, networks, history, lab, policies, a1, page):
        # The dependency only documents the token. It is checked before routing, so that no path can lack the check.
        app.include_router(
            routes.router, dependencies=[Depends(HTTPBearer(auto_error=False))], responses={"default": refusal}
        )
    app.include_router(files.router)
    app.add_middleware(_limit_body)
    page.add_page(app, event_schemas)

    @app.get("/api/about", dependencies=[Depends(HTTPBearer(auto_error=False))], responses={"default": refusal})
    def about() -> About:
        return About(lab=len(smo.labs) > 0, bundled=dict(bundled), python=sysconfig.get_python_version())

    @app.get("/health")
    def health() -> dict[str, str]:
        """Needs no token."""
        return {"status": "ok"}

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        path = request.scope["path"]
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        public = path in ("/", "/health") or path.startswith("/static/")
        checks_its_own = path.startswith(files.PREFIX)
        if not public and not checks_its_own and not (scheme.lower() == "bearer" and matches(given, token)):
            return _problem(401, "this needs the SMO's bearer token", {"WWW-Authenticate": "Bearer"})
        if int(request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
            return _problem(413, _TOO_LARGE)
        return await proceed(request)

    for kind in (HTTPException, RequestValidationError, InputError, RunError, UnicodeEncodeError):
        app.add_exception_handler(kind, _refuse)
    return app


def _limit_body(app: ASGIApp) -> ASGIApp:
    """A chunked request does not state its length, so it is counted as it comes."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > _MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await app(scope, counting, send)

    return limited


def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return _problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return _problem(400, "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]))
        case ConflictError():
            return _problem(409, str(error))
        case StorageError():
            return _problem(507, str(error))
        case RunError():
            return _problem(503, str(error))
    return _problem(400, str(error))


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps({"title": HTTPStatus(status).phrase, "status": status, "detail": detail})
    return Response(body, status, headers, _PROBLEM)
