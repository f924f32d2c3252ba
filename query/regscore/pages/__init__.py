"""The one template environment and style, for every page and settings file."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2


@cache
def templates_of(package: str) -> jinja2.Environment:
    """A package's `templates` folder, beside the shared one. Only HTML is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(list(map(jinja2.PackageLoader, [package, __name__]))),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        number="{:,}".format,
        figure=lambda value: "n/a" if value is None else f"{value:.3f}",
        percent=lambda share: "n/a" if share is None else f"{share:.1%}",
        # Rounded down, since nothing is at the 100th percentile.
        percentile=lambda value: "" if value is None else f"{value:.4f}"[:-2],
        shortened=_shortened,
    )
    return environment


def render(package: str, template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """Fill a template. A page that extends `base.html` may run its `scripts`, and no others."""
    templates = templates_of(package)
    script = "\n".join(templates.get_template(name).render() for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(script=script, script_hash=digest, **values)


def _shortened(text: str, length: int = 12) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
