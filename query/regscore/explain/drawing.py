"""A picture as boxes and labels, so that one layout gives both SVG and PNG."""

import io
import re
from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple

INK = "#222222"
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_PNG_ZOOM = 2


class Box(NamedTuple):
    """In pixels from the top left."""

    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str = "none"
    tooltip: str = ""


class Label(NamedTuple):
    """`angle` turns the text anticlockwise around (x, y), which lies on its baseline."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size: int = 11
    angle: int = 0
    colour: str = INK


@dataclass
class Drawing:
    width: int
    height: int
    description: str
    boxes: list[Box] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def svg(self) -> str:
        """Without ids or style sheets, so that many can sit in one page."""
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width} {self.height}" '
            f'width="{self.width}" role="img" aria-label="{_text(self.description)}" '
            'font-family="sans-serif" stroke-width="0.6">'
            f'<rect width="{self.width}" height="{self.height}" fill="#ffffff"/>'
        ]
        for x, y, width, height, fill, outline, tooltip in self.boxes:
            title = f"<title>{_text(tooltip)}</title>" if tooltip else ""
            parts.append(
                f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{fill}" '
                f'stroke="{outline}">{title}</rect>'
            )
        for x, y, text, anchor, size, angle, colour in self.labels:
            parts.append(
                f'<text transform="translate({x:g} {y:g}) rotate({-angle})" font-size="{size}" '
                f'text-anchor="{anchor}" fill="{colour}">{_text(text)}</text>'
            )
        return "".join(parts) + "</svg>\n"

    def png(self) -> bytes:
        from matplotlib.figure import Figure
        from matplotlib.patches import Rectangle

        figure = Figure(figsize=(self.width / 72, self.height / 72))  # a point is then a pixel
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(self.height, 0))
        axes.set_axis_off()
        for x, y, width, height, fill, outline, _ in self.boxes:
            axes.add_artist(Rectangle((x, y), width, height, fc=fill, ec=outline, linewidth=0.6))
        for x, y, text, anchor, size, angle, colour in self.labels:
            axes.text(
                x,
                y,
                _NOT_XML.sub(" ", text),
                ha={"start": "left", "middle": "center", "end": "right"}[anchor],
                size=size * 0.92,  # matplotlib's font is wider than a browser's
                rotation=angle,
                rotation_mode="anchor",
                color=colour,
                parse_math=False,
            )
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=72 * _PNG_ZOOM)
        return image.getvalue()


def _text(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text))
