from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox.auth import TokenAuthentication
from knox.models import AuthToken


class NonExpiringTokenAuthentication(TokenAuthentication):
    def _cleanup_token(self, auth_token: AuthToken) -> bool:
        """Skip Knox's query for expired tokens on each request: tokens are valid until they are revoked."""
        return False


class NonExpiringTokenScheme(KnoxTokenScheme):
    target_class = "annotations.api.authentication.NonExpiringTokenAuthentication"
