"""The bulk actions. Each changes a batch of locked work items, and can revert its changes."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, TypedDict

from django.utils import timezone
from pydantic import BaseModel, TypeAdapter

from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.core.db import build_id_list
from annotations.core.formatting import format_names
from annotations.exceptions import ConflictError, GussetError, PermissionDeniedError
from annotations.labelling.models import Draft, Origin, State, WorkItem
from annotations.learning.versions import request_prefill
from annotations.photos.models import BulkOperation, BulkResult, Photo
from annotations.projects.services import lock_project
from annotations.reports.quantities import AssetKey, AssetMove, move_quantities, plan_quantity_moves, plan_reverse_moves
from annotations.review.services import approve_annotation, undo_approval
from annotations.workflows.submit_annotation import Submission, submit_annotation

MAX_LOGGED_NAME_COUNT = 20
REMOVED = "removed from the project"
CHANGED_AFTER_DISPLAY = "changed after the page was loaded"
CHANGED_AFTER_ACTION = "changed again after that action"
STATE_SKIP_REASONS: dict[str, str] = {
    State.UNLABELLED: "not labeled yet",
    State.SUBMITTED: "waiting for review",
    State.RETURNED: "returned for repair",
    State.APPROVED: "already approved",
}
ASSET_MOVE_ADAPTER = TypeAdapter(AssetMove)

type UndoData = Mapping[int, Any]  # `BulkResult.undo_data` by photo id.


class AssetValues(TypedDict, total=False):
    structure: str
    inspection: date | None
    element: str


class BulkOptions(BaseModel):
    """The content of `BulkOperation.options`. Its field names are stored keys."""

    asset_values: AssetValues = {}
    asset_values_by_photo: dict[int, AssetValues] = {}
    assignee_id: int | None = None
    assignee_name: str = "anyone"
    displayed_at: datetime | None = None  # Work that is newer was not displayed, and is not approved.


class BulkAction(ABC):
    past_participle: str
    batch_size: int | None = 2000  # On SQLite, every other write waits for a batch.
    max_inline_count = 2000  # A larger selection runs as a job.

    def __init__(self, operation: BulkOperation) -> None:
        self.operation = operation
        self.project = operation.project
        self.user = operation.created_by
        self.options = BulkOptions.model_validate(operation.options)

    @abstractmethod
    def apply(self, items: Sequence[WorkItem]) -> list[BulkResult]:
        """Change `items`, and return an unsaved result for each."""

    @abstractmethod
    def revert(self, items: Sequence[WorkItem], undo_data: UndoData) -> list[BulkResult]:
        """Undo `apply` for those of `items` that have not changed since, and return an unsaved result for each."""

    def describe_change(self) -> str:
        return self.past_participle

    def build_result(self, item: WorkItem, skip_reason: str = "", undo_data: Any = None) -> BulkResult:
        return BulkResult(
            operation_id=self.operation.pk, photo_id=item.pk, skip_reason=skip_reason, undo_data=undo_data
        )

    def log_change(self, action: Action, verb: str, items: Sequence[WorkItem], suffix: str = "") -> None:
        if items:
            names = format_names([item.photo.name for item in items[:MAX_LOGGED_NAME_COUNT]], len(items))
            log_event(self.project, self.user, action, f"{verb} {names}{suffix}.")


class TagAction(BulkAction):
    """Sets the structure, inspection and element. Quantities follow their photos."""

    past_participle = "tagged"
    batch_size = None  # Where the quantities go depends on the whole selection.

    def describe_change(self) -> str:
        return f"tagged{self._describe_values()}"

    def _describe_values(self) -> str:
        if self.options.asset_values_by_photo:
            return " from a CSV file"
        return " with " + ", ".join(f'{name} "{value or ""}"' for name, value in self.options.asset_values.items())

    def apply(self, items: Sequence[WorkItem]) -> list[BulkResult]:
        moves = {}
        for item in items:
            source = AssetKey.from_instance(item.photo)
            values = self.options.asset_values_by_photo.get(item.pk, self.options.asset_values)
            moves[item] = AssetMove(item.pk, source, source._replace(**values))
        self._move_photos(moves, [])
        self.log_change(Action.BULK_EDIT, "Tagged", items, self._describe_values())
        return [self.build_result(item, undo_data=_serialize_move(move)) for item, move in moves.items()]

    def revert(self, items: Sequence[WorkItem], undo_data: UndoData) -> list[BulkResult]:
        moves = {}
        for item in items:
            _, source, target = ASSET_MOVE_ADAPTER.validate_python(undo_data[item.pk])
            if AssetKey.from_instance(item.photo) == target:
                moves[item] = AssetMove(item.pk, target, source)
        if moves and (original := self.operation.undo_of):
            self._move_photos(moves, [ASSET_MOVE_ADAPTER.validate_python(move) for move in original.quantity_moves])
        self.log_change(Action.BULK_EDIT, "Undid the tagging of", list(moves))
        return [self.build_result(item, "" if item in moves else CHANGED_AFTER_ACTION) for item in items]

    def _move_photos(self, moves: Mapping[WorkItem, AssetMove], quantity_moves_to_undo: Sequence[AssetMove]) -> None:
        lock_project(self.project.pk)  # Saving quantities takes this lock too.
        reverse_moves = plan_reverse_moves(self.project, quantity_moves_to_undo)
        move_quantities(reverse_moves)
        active_moves = [move for item, move in moves.items() if move.source != move.target and not item.removed_at]
        restored_ids = {move.pk for move in reverse_moves}
        quantity_moves = plan_quantity_moves(self.project, active_moves, restored_ids)
        move_quantities(quantity_moves)
        self.operation.quantity_moves = [_serialize_move(move) for move in (*reverse_moves, *quantity_moves)]
        self.operation.save(update_fields=["quantity_moves"])
        photo_ids_by_target = defaultdict(list)
        for move in moves.values():
            photo_ids_by_target[move.target].append(move.pk)
        for target, photo_ids in photo_ids_by_target.items():
            Photo.objects.filter(pk__in=build_id_list(photo_ids)).update(**target._asdict())


class AssignAction(BulkAction):
    past_participle = "assigned"

    def describe_change(self) -> str:
        return f"assigned to {self.options.assignee_name}"

    def apply(self, items: Sequence[WorkItem]) -> list[BulkResult]:
        assignable_items = [item for item in items if not self._get_skip_reason(item)]
        _update_items(assignable_items, assignee=self.options.assignee_id)
        self.log_change(Action.BULK_EDIT, "Assigned", assignable_items, f" to {self.options.assignee_name}")
        return [self.build_result(item, self._get_skip_reason(item), item.assignee_id) for item in items]

    def revert(self, items: Sequence[WorkItem], undo_data: UndoData) -> list[BulkResult]:
        unchanged_items = {
            item for item in items if item.assignee_id == self.options.assignee_id and not self._get_skip_reason(item)
        }
        for assignee_id in {undo_data[item.pk] for item in unchanged_items}:
            _update_items([item for item in unchanged_items if undo_data[item.pk] == assignee_id], assignee=assignee_id)
        self.log_change(Action.BULK_EDIT, "Undid the assignment of", list(unchanged_items))
        return [self.build_result(item, "" if item in unchanged_items else CHANGED_AFTER_ACTION) for item in items]

    def _get_skip_reason(self, item: WorkItem) -> str:
        if item.removed_at:
            return REMOVED
        return "" if item.state in (State.UNLABELLED, State.RETURNED) else STATE_SKIP_REASONS[item.state]


class RemoveAction(BulkAction):
    """Excludes photos from queues, training, exports and reports. Nothing is deleted."""

    past_participle = "removed"
    is_removal = True

    def apply(self, items: Sequence[WorkItem]) -> list[BulkResult]:
        return self._set_removed(items, self.is_removal)

    def revert(self, items: Sequence[WorkItem], undo_data: UndoData) -> list[BulkResult]:
        return self._set_removed(items, not self.is_removal)

    def _set_removed(self, items: Sequence[WorkItem], is_removed: bool) -> list[BulkResult]:
        changed_items = [item for item in items if bool(item.removed_at) != is_removed]
        _update_items(changed_items, removed_at=timezone.now() if is_removed else None)
        self.log_change(Action.DELETION, "Removed" if is_removed else "Restored", changed_items)
        if not is_removed:
            request_prefill(self.project)
        skip_reason = "already removed" if is_removed else "not removed"
        return [self.build_result(item, skip_reason if bool(item.removed_at) == is_removed else "") for item in items]


class RestoreAction(RemoveAction):
    past_participle = "restored"
    is_removal = False


class ApproveAction(BulkAction):
    """Approves submitted annotations."""

    past_participle = "approved"
    batch_size = 50
    max_inline_count = 200
    required_state = State.SUBMITTED

    def apply(self, items: Sequence[WorkItem]) -> list[BulkResult]:
        drafts = Draft.objects.filter(photo__in=[item.pk for item in items])
        draft_author_ids = defaultdict(set)
        for photo_id, author_id in drafts.values_list("photo", "author"):
            draft_author_ids[photo_id].add(author_id)
        return [self._approve_item(item, draft_author_ids[item.pk]) for item in items]

    def revert(self, items: Sequence[WorkItem], undo_data: UndoData) -> list[BulkResult]:
        results = []
        for item in items:
            annotation = item.photo.annotations.get(pk=undo_data[item.pk]["annotation"])
            is_undone = undo_approval(annotation, self.user, undo_data[item.pk]["previously_approved"])
            results.append(self.build_result(item, "" if is_undone else CHANGED_AFTER_ACTION))
        return results

    def _approve_item(self, item: WorkItem, draft_author_ids: set[int]) -> BulkResult:
        if item.removed_at:
            return self.build_result(item, REMOVED)
        if item.state != self.required_state:
            return self.build_result(item, STATE_SKIP_REASONS[item.state])
        if self.user.pk in draft_author_ids:
            return self.build_result(item, "you have unsubmitted edits")
        if skip_reason := self.get_skip_reason(item, draft_author_ids):
            return self.build_result(item, skip_reason)
        try:
            annotation_id = self.approve(item)
        except PermissionDeniedError:
            return self.build_result(item, "drawn by you from scratch")
        except ConflictError:
            return self.build_result(item, CHANGED_AFTER_DISPLAY)
        except GussetError:
            return self.build_result(item, "not graded")
        undo_data = {"annotation": annotation_id, "previously_approved": item.approved_annotation_id}
        return self.build_result(item, undo_data=undo_data)

    def get_skip_reason(self, item: WorkItem, draft_author_ids: set[int]) -> str:
        assert item.latest_annotation is not None
        return CHANGED_AFTER_DISPLAY if self.is_newer_than_page(item.latest_annotation.created_at) else ""

    def approve(self, item: WorkItem) -> int:
        """Return the id of the approved annotation."""
        assert item.latest_annotation is not None
        item.latest_annotation.photo = item.photo
        return approve_annotation(item.latest_annotation, self.user).annotation_id

    def is_newer_than_page(self, created_at: datetime) -> bool:
        return self.options.displayed_at is not None and created_at > self.options.displayed_at


class ApproveProposalAction(ApproveAction):
    """Submits each unlabeled photo's proposal as the user's own annotation, and approves it."""

    required_state = State.UNLABELLED

    def get_skip_reason(self, item: WorkItem, draft_author_ids: set[int]) -> str:
        if item.proposal is None:
            return "not pre-filled yet"
        if draft_author_ids:
            return "someone has unsubmitted edits"
        return CHANGED_AFTER_DISPLAY if self.is_newer_than_page(item.proposal.created_at) else ""

    def approve(self, item: WorkItem) -> int:
        proposal = item.proposal
        assert proposal is not None
        regions = None if proposal.tag else proposal.regions
        idempotency_key = f"bulk:{self.operation.pk}:{proposal.pk}"
        submission = Submission(idempotency_key, regions, proposal.tag, proposal_id=proposal.pk, approve=True)
        return submit_annotation(item.photo, self.user, submission, Origin.BULK).pk


BULK_ACTIONS: dict[str, type[BulkAction]] = {
    "tag": TagAction,
    "assign": AssignAction,
    "approve": ApproveAction,
    "approve-suggestions": ApproveProposalAction,
    "remove": RemoveAction,
    "restore": RestoreAction,
}


def _update_items(items: Sequence[WorkItem], **values: Any) -> None:
    WorkItem.objects.filter(pk__in=build_id_list(item.pk for item in items)).update(**values)


def _serialize_move(move: AssetMove) -> Any:
    return ASSET_MOVE_ADAPTER.dump_python(move, mode="json")
