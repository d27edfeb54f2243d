"""Everything that the editor needs to open one photo."""

from dataclasses import dataclass

from django.utils import timezone

from annotations.accounts.models import User
from annotations.labelling.models import Annotation, Draft, Proposal
from annotations.labelling.queue import get_queue_reason
from annotations.labelling.selectors import get_current_proposals, get_prefill_status_message
from annotations.photos.models import Photo
from annotations.review.models import Review
from annotations.review.services import get_previous_return

# In cross-validation on the pretrained models' training photos, hints at this threshold have a precision of about 0.2.
CRITICAL_HINT_THRESHOLD = 0.1


@dataclass(frozen=True)
class Workspace:
    """`WorkspaceSerializer` describes the fields."""

    photo: Photo
    proposals: list[Proposal]
    base_proposal: Proposal | None
    annotation: Annotation | None
    previous_review: Review | None
    draft: Draft | None
    queue_reason: str
    critical_hint: str
    prefill_message: str
    is_prefilled: bool
    lease_owner_name: str | None


def build_workspace(photo: Photo, user: User) -> Workspace:
    item = photo.item
    project = photo.project
    annotation = item.latest_annotation
    proposals = get_current_proposals(photo)
    has_active_lease = item.lease_expires_at is not None and item.lease_expires_at > timezone.now()
    is_leased_to_other = has_active_lease and item.lease_owner_id not in (None, user.pk)
    may_miss_critical = (
        item.critical_probability >= CRITICAL_HINT_THRESHOLD and item.max_severity != project.scheme.critical_id
    )
    return Workspace(
        photo=photo,
        proposals=proposals,
        base_proposal=annotation.proposal if annotation else None,
        annotation=annotation,
        previous_review=get_previous_return(annotation) if annotation else None,
        draft=photo.drafts.filter(author=user).first(),
        queue_reason=get_queue_reason(item, project),
        critical_hint=project.scheme.critical_name if may_miss_critical else "",
        prefill_message=(
            "" if proposals else get_prefill_status_message(project, project.jobs.filter(kind="prefill").first())
        ),
        is_prefilled=bool(item.prefill_signature),
        lease_owner_name=str(item.lease_owner) if is_leased_to_other else None,
    )
