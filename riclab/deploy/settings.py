"""An xApp's settings, as an experiment or a recording notes them."""

from typing import Any

from riclab.deploy.choices import AnyXApp
from riclab.deploy.programs import Program


def all_settings(xapp: AnyXApp) -> dict[str, Any]:
    """What it is, and then each setting. Those at their defaults are there too, since a default may change."""
    if isinstance(xapp, Program):
        return {"program": repr(xapp), **xapp.config, "priority": xapp.priority}
    return {"class": type(xapp).__name__, **{key: getattr(xapp, key) for key in xapp.settings_model.model_fields}}
