"""A variant's functional profile, after Figure 3c of the FINSURF paper (Moyon et al. 2022)."""

from itertools import cycle

from regscore.explain.drawing import Box, Drawing, Label
from regscore.explain.explanation import ExplainedFeature, Explanation

_RAISES, _NEUTRAL, _LOWERS = (178, 24, 43), (240, 240, 240), (33, 102, 172)
_GROUP_COLOURS = ("#1b7837", "#762a83", "#a35a00", "#01665e", "#555555", "#a61c6b")
_GREY = "#777777"

_LEFT, _RIGHT = 76, 20
_STEP, _BAR, _GROUP_GAP = 21, 16, 10
_GROUPS_Y, _ZERO_Y, _HALF_HEIGHT = 72, 182, 95
_STRIP_Y, _STRIP_HEIGHT = 286, 14
_LETTER = 6.4  # an ample mean width at the labels' size
_LONGEST_NAME = 32
_NUMBERED = 5  # so many of the largest contributions are written out


def profile_svg(explanation: Explanation) -> str:
    return draw_profile(explanation).svg()


def draw_profile(explanation: Explanation) -> Drawing:
    """A bar for each feature: its height is the scaled value, and its colour the contribution."""
    groups: dict[str, list[ExplainedFeature]] = {}
    for feature in explanation.features:
        groups.setdefault(feature.group, []).append(feature)
    widths = [max(_STEP * len(f), _LETTER * len(_short(name))) for name, f in groups.items()]
    plot_width = sum(widths) + _GROUP_GAP * (len(groups) - 1)
    longest = max(len(_caption(feature)) for feature in explanation.features)
    title = explanation.title()
    drawing = Drawing(
        width=round(max(_LEFT + plot_width + _RIGHT, _LEFT + 7.5 * len(title) + 230, 720)),
        height=round(_STRIP_Y + _STRIP_HEIGHT + 14 + _LETTER * longest),
        description=f"Functional profile: {title}",
    )
    drawing.labels += [
        Label(_LEFT, 22, title, size=14),
        Label(_LEFT, 41, explanation.equation(), size=12, colour=_GREY),
    ]
    sizes = sorted((abs(feature.contribution) for feature in explanation.features), reverse=True)
    strongest, numbered = max(sizes[0], 0.001), max(sizes[:_NUMBERED][-1], 0.0005)
    _draw_axis(drawing, plot_width)
    _draw_legend(drawing, strongest, explanation.scale)
    left: float = _LEFT
    for (group, features), width, colour in zip(groups.items(), widths, cycle(_GROUP_COLOURS)):
        drawing.boxes.append(Box(left, _GROUPS_Y + 5, width, 3, colour))
        drawing.labels.append(
            Label(left + width / 2, _GROUPS_Y, _short(group), "middle", colour=colour)
        )
        for number, feature in enumerate(features):
            middle = left + width / 2 + _STEP * (number - (len(features) - 1) / 2)
            _draw_feature(drawing, feature, middle, strongest, colour)
            if abs(feature.contribution) >= numbered:
                _write_contribution(drawing, feature, middle)
        left += width + _GROUP_GAP
    return drawing


def _draw_axis(drawing: Drawing, width: float) -> None:
    for tick in (-1, -0.5, 0, 0.5, 1):
        y = _ZERO_Y - tick * _HALF_HEIGHT
        drawing.boxes.append(Box(_LEFT, y - 0.4, width, 0.8, "#e2e2e2" if tick else _GREY))
        drawing.labels.append(Label(_LEFT - 6, y + 4, f"{tick:g}", "end"))
    drawing.labels += [
        Label(26, _ZERO_Y, "value, scaled to the database", "middle", angle=90),
        Label(_LEFT - 4, _STRIP_Y + 11, "contribution", "end", size=10),
    ]


def _draw_legend(drawing: Drawing, strongest: float, scale: str) -> None:
    steps, step_width = 15, 11
    right = drawing.width - _RIGHT
    left = right - steps * step_width
    for step in range(steps):
        colour = _colour(2 * step / (steps - 1) - 1)
        drawing.boxes.append(Box(left + step * step_width, 24, step_width, 10, colour, colour))
    drawing.labels += [
        Label((left + right) / 2, 18, f"contribution to the {scale}", "middle"),
        Label(left, 47, f"{-strongest:+.3f}", size=10),
        Label((left + right) / 2, 47, "0", "middle", size=10),
        Label(right, 47, f"{strongest:+.3f}", "end", size=10),
    ]


def _draw_feature(
    drawing: Drawing, feature: ExplainedFeature, middle: float, strongest: float, ink: str
) -> None:
    x, fill = middle - _BAR / 2, _colour(feature.contribution / strongest)
    tooltip = f"{feature.name} = {_value(feature)}, contribution {feature.contribution:+.4f}"
    if height := round((feature.scaled or 0) * _HALF_HEIGHT, 1):
        top = _ZERO_Y - max(height, 0)
        drawing.boxes.append(Box(x, top, _BAR, abs(height), fill, _GREY, tooltip))
    # An absent annotation has no bar, but its absence contributes too.
    drawing.boxes.append(Box(x, _STRIP_Y, _BAR, _STRIP_HEIGHT, fill, "#cccccc", tooltip))
    below = _STRIP_Y + _STRIP_HEIGHT + 6
    drawing.labels.append(Label(middle + 4, below, _caption(feature), "end", angle=90, colour=ink))


def _write_contribution(drawing: Drawing, feature: ExplainedFeature, middle: float) -> None:
    """On the side of the axis that the bar leaves free."""
    text = f"{feature.contribution:+.3f}"
    if (feature.scaled or 0) < 0:
        drawing.labels.append(Label(middle + 4, _ZERO_Y - 5, text, "start", angle=90))
    else:
        drawing.labels.append(Label(middle + 4, _ZERO_Y + 5, text, "end", angle=90))


def _colour(share: float) -> str:
    full = _RAISES if share > 0 else _LOWERS
    mixed = (round(a + (b - a) * abs(share)) for a, b in zip(_NEUTRAL, full, strict=True))
    return f"#{bytes(mixed).hex()}"


def _caption(feature: ExplainedFeature) -> str:
    return f"{_short(feature.name)} = {_value(feature)}"


def _value(feature: ExplainedFeature) -> str:
    return "missing" if feature.missing or feature.value is None else f"{feature.value:.4g}"


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
