from collections.abc import Iterable

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request


class AnyMediaTypeNegotiation(DefaultContentNegotiation):
    """Images and zip files come from the same views as JSON, so no Accept header is rejected."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        requested_format = format_suffix or request.query_params.get("format") or request.headers.get("Accept", "")
        renderers = list(renderers)
        json_renderers = [renderer for renderer in renderers if renderer.format == "json"]
        renderer = json_renderers[0] if json_renderers and "json" in requested_format else renderers[0]
        return renderer, renderer.media_type
