"""`regscore serve`."""

import logging
from contextlib import suppress
from ipaddress import ip_address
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
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A name by which a proxy reaches a server on loopback, which answers to no other.",
)
@options.hgnc
@options.beside
def command(
    database: str,
    port: int,
    host: str,
    names: tuple[str, ...],
    hgnc: Path | None,
    beside: tuple[str, ...],
) -> None:
    """Serve the hub and downloads, a JSON API, and a page that ranks a VCF."""
    from regscore.database import Database
    from regscore.serve.app import listen, make_app, make_server

    db = Database(database)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        is_private = ip_address(listener.getsockname()[0]).is_loopback
        server = make_server(make_app(db, hgnc, beside, (host, *names) if is_private else None))
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        logging.getLogger(__name__).info(f"Serving {db.store.about.name} at {address} until Ctrl-C")
        server.run([listener])
