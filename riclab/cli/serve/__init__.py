"""`riclab serve`: one service in the foreground. Each prints its ports as a line of JSON once it listens."""

import logging

from riclab.cli.options import group
from riclab.cli.serve import broker, emulator, gateway, secrets, smo

app = group("Run one service, as `riclab demo` and Compose do.")
app.command("secrets")(secrets.make_secrets)
app.command()(broker.broker)
app.command()(emulator.emulator)
app.command()(gateway.gateway)
app.command()(smo.smo)


@app.callback()
def _log() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
