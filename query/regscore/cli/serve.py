"""`regscore serve`."""

import logging
from contextlib import suppress
from pathlib import Path

import click

from regscore.cli import options


@click.command()
@options.database
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. The server has no login and no TLS.",
)
@options.hgnc
def command(database: str, port: int, host: str, hgnc: Path | None) -> None:
    """Serve the hub and downloads, a JSON API, and a page that ranks a VCF."""
    from regscore.database import Database
    from regscore.serve.app import listen, make_app, make_server

    db = Database(database)
    server = make_server(make_app(db, hgnc))
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        logging.getLogger(__name__).info(f"Serving {db.store.about.name} at {address} until Ctrl-C")
        server.run([listener])
