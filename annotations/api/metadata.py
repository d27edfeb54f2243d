from typing import Any

from rest_framework.metadata import SimpleMetadata
from rest_framework.request import Request


class MinimalMetadata(SimpleMetadata):
    """Omit request fields from OPTIONS responses: the actions of a ViewSet have no common serializer."""

    def determine_actions(self, request: Request, view: Any) -> dict[str, Any]:
        return {}
