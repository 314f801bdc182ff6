"""Routes for history. Each imports what needs polars only when it is called, so the API is quick to start."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response

from e2proto.errors import listing, unknown
from ric.smo.api.context import TheSmo
from ric.smo.core import Smo
from ric.smo.views import HISTORY_TABLES, AnsweredView, AuditEntry, AuditQuery, HistoryQuery, RunView

if TYPE_CHECKING:
    from ric.smo.history.runs import Run


def _open_history(smo: TheSmo) -> None:
    """Before a route's own imports: two threads that import polars at once can each get half of it."""
    _ = smo.history


router = APIRouter(prefix="/api", tags=["history"], dependencies=[Depends(_open_history)])

_PARQUET = "application/vnd.apache.parquet"
_ROWS = {"application/json": {"schema": {"type": "array", "items": {"type": "object"}}}, _PARQUET: {}}


@router.get("/history")
def list_all_runs(smo: TheSmo) -> list[RunView]:
    """Every run that history has, of networks that have left too. The oldest is first."""
    return _views(smo, list(smo.history.store.runs))


@router.get("/networks/{name}/runs")
def list_runs(name: str, smo: TheSmo) -> list[RunView]:
    """The oldest is first."""
    return _views(smo, _runs(smo, name))


@router.get("/networks/{name}/runs/{run}/manifest")
def run_manifest(name: str, run: int, smo: TheSmo) -> dict[str, Any]:
    """What a recording of this run says of it, such as what the network declared."""
    return _numbered(smo, name, run).manifest()


@router.get("/networks/{name}/history/{table}", response_class=Response, responses={200: {"content": _ROWS}})
def history_rows(name: str, table: str, query: Annotated[HistoryQuery, Query()], smo: TheSmo) -> Response:
    """Rows of kpis, ues, cells, slices, controls or events, in the order of time. `Riclab-Run` names their run."""
    import polars as pl

    from ric.recording.parquet import as_parquet
    from ric.smo.history import queries

    run = _run(smo, name, query.run)
    if table not in HISTORY_TABLES:
        raise HTTPException(404, unknown("table", table, HISTORY_TABLES))
    rows = queries.rows_of(run, table, query) if run else pl.DataFrame()
    headers = {"Riclab-Run": str(run.number)} if run else {}
    if query.format == "parquet":
        return Response(as_parquet(rows), headers=headers, media_type=_PARQUET)
    return Response(queries.as_json(rows), headers=headers, media_type="application/json")


@router.get("/networks/{name}/history/controls/{number}/report")
def answered_report(
    name: str, number: Annotated[int, Path(ge=1, lt=2**63)], smo: TheSmo, run: int | None = None
) -> AnsweredView:
    """The report that a control answered, with the rows of the UEs and cells that it names."""
    from ric.smo.history import queries

    found = _run(smo, name, run)
    if view := found and queries.answered_report(found, number):
        return view
    raise HTTPException(404, f"this run of {name} has no control with the number {number}, or keeps it no longer")


@router.get("/audit")
def audit(smo: TheSmo, query: Annotated[AuditQuery, Query()]) -> list[AuditEntry]:
    """Rows of controls that have ended in each network's current run, newest first."""
    from ric.smo.history import queries

    return queries.audit(smo.history.store.current().values(), query)


def _runs(smo: Smo, network: str) -> list["Run"]:
    """One that has only just connected has none yet."""
    store = smo.history.store
    known = {*store.current(), *(connected.name for connected in smo.status.networks)}
    if network not in known:
        raise HTTPException(404, unknown("network", network, sorted(known)))
    return store.runs_of(network)


def _run(smo: Smo, network: str, number: int | None) -> "Run | None":
    if number is not None:
        return _numbered(smo, network, number)
    return smo.history.store.current().get(network) if _runs(smo, network) else None


def _numbered(smo: Smo, network: str, number: int) -> "Run":
    runs = {run.number: run for run in _runs(smo, network)}
    if number not in runs:
        raise HTTPException(404, f"history has no run {number} of {network}. It has: {listing(runs)}")
    return runs[number]


def _views(smo: Smo, runs: list["Run"]) -> list[RunView]:
    from ric.smo.history.queries import run_view

    store = smo.history.store
    current = store.current().values()
    return [run_view(run, is_current=run in current, error=store.error) for run in runs]
