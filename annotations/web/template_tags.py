"""Tags and filters that every template has without `{% load %}`."""

import json
from pathlib import Path
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html

from annotations.core.formatting import format_percent

# SVG paths in a 12 × 12 tile, indexed by label id. The editor bundles the same file.
HATCH_PATTERNS: list[str] = json.loads(Path(__file__).with_name("hatch_patterns.json").read_text())

register = template.Library()
register.filter("percent", format_percent)


@register.simple_tag(name="icon")
def render_icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("built/icons.svg"), name
    )


@register.simple_tag(name="swatch")
def render_swatch(color: str, label_id: int = 0) -> str:
    """Render a square of `color`, with the hatch pattern of `label_id` if one is given."""
    return format_html(
        '<svg class="swatch" viewBox="0 0 12 12" aria-hidden="true"><rect width="12" height="12" fill="{}"/>'
        '<path d="{}" stroke="#000a"/></svg>',
        color,
        HATCH_PATTERNS[label_id] if label_id else "",
    )


@register.filter("score")
def format_score(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, int | float) else "–"


@register.filter("minutes")
def format_minutes(duration_seconds: float) -> str:
    minutes, seconds = divmod(round(duration_seconds), 60)
    return f"{minutes}:{seconds:02}"


@register.filter("time_left")
def format_remaining_time(remaining_seconds: float) -> str:
    if remaining_seconds < 60:
        return "under a minute left"
    hours, minutes = divmod(round(remaining_seconds / 60), 60)
    return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"


@register.filter("listed")
def wrap_in_list(value: Any) -> list[Any]:
    return [value]
