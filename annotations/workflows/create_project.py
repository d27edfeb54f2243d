from django.core.exceptions import ValidationError
from django.db import transaction

from annotations.accounts.models import User
from annotations.exceptions import GussetError, PermissionDeniedError
from annotations.learning.pretrained import install_pretrained_versions
from annotations.learning.registry import resolve_model_spec
from annotations.projects.access import can_create_projects
from annotations.projects.models import Project, Role
from annotations.schemes import BUILT_IN_SCHEMES, Scheme, create_custom_scheme

CUSTOM_SCHEME_TITLES = {
    "custom-regions": "Your own labels, drawn as regions",
    "custom-tags": "Your own labels, one tag a photo",
}
SCHEME_CHOICES = [
    *((key, f"{scheme.title}: {', '.join(scheme.names)}") for key, scheme in BUILT_IN_SCHEMES.items()),
    *CUSTOM_SCHEME_TITLES.items(),
]


def resolve_scheme(key: str, label_names: list[str]) -> Scheme:
    """Return the scheme for a key of `SCHEME_CHOICES`. Only a custom scheme uses `label_names`."""
    return BUILT_IN_SCHEMES.get(key) or create_custom_scheme("tags" if key == "custom-tags" else "regions", label_names)


@transaction.atomic
def create_project(name: str, scheme: Scheme, owner: User | None = None, prefill_family: str | None = None) -> Project:
    """Create a project with the pretrained versions that suit `scheme`. A command passes no `owner`."""
    if owner and not can_create_projects(owner):
        raise PermissionDeniedError("Only owners can create projects.")
    family = resolve_model_spec(scheme, prefill_family).key
    project = Project(name=name.strip(), scheme_data=scheme.to_json(), prefill_family=family, retrain_families=[family])
    try:
        project.full_clean()
    except ValidationError as error:
        raise GussetError(f"The project's name is invalid: {' '.join(error.messages)}") from None
    project.save()
    if owner:
        project.memberships.create(user=owner, role=Role.OWNER)
    install_pretrained_versions(project)
    return project
