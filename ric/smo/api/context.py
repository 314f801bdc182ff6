"""What every route may ask for."""

from typing import Annotated

from fastapi import Depends, Query, Request

from ric.smo.core import Smo


def _smo(request: Request) -> Smo:
    smo: Smo = request.app.state.smo
    return smo


TheSmo = Annotated[Smo, Depends(_smo)]


def _caller(
    by: Annotated[str, Query(min_length=1, max_length=63, description="Who asks for this, for history.")] = "api",
) -> str:
    return by


By = Annotated[str, Depends(_caller)]
