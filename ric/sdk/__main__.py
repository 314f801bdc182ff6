"""An xApp's process or container: `python -m ric.sdk [path.py:Class]`, set up by RICLAB_* variables."""

import json
import logging
import os
import sys
from pathlib import Path

from e2proto.addresses import Endpoint, Trust
from e2proto.deployed import BUS_KEY_VARIABLE, DATA_VARIABLE, FILES_VARIABLE
from e2proto.encryption import checked_curve_key
from e2proto.errors import InputError
from ric.process import run_main
from ric.sdk.client import serve
from ric.sdk.deployed import point_paths_at, work_in
from ric.sdk.loading import load_class
from ric.sdk.runner import XAppRunner


def main() -> None:
    logging.basicConfig(
        level=os.environ.get("RICLAB_LOG_LEVEL", "INFO"), format="%(asctime)s %(levelname)s %(message)s"
    )
    try:
        entry = sys.argv[1] if len(sys.argv) > 1 else os.environ["RICLAB_XAPP"]
        name = os.environ["RICLAB_XAPP_NAME"]
        token = os.environ["RICLAB_XAPP_TOKEN"]
        broker = Endpoint.parse(os.environ["RICLAB_BUS"], "bus")
    except KeyError as error:
        raise InputError(f"{error.args[0]} is not set. To run an xApp by hand, use `riclab xapp attach`.") from None
    if public_key := os.environ.get(BUS_KEY_VARIABLE):
        broker = broker.trusting(Trust(checked_curve_key(public_key, BUS_KEY_VARIABLE)))
    data_dir = Path(os.environ.get(DATA_VARIABLE, ".")).absolute()
    if FILES_VARIABLE in os.environ:
        files = Path(os.environ[FILES_VARIABLE])
        work_in(data_dir, files)
        cls = load_class(entry, files)
        point_paths_at(files, cls)
    else:
        cls = load_class(entry)
    xapp = cls(**json.loads(os.environ.get("RICLAB_XAPP_CONFIG", "{}")))
    serve(XAppRunner(xapp, name, token, data_dir), broker)


if __name__ == "__main__":
    run_main(main)
