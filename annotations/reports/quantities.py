"""Element quantities, which are keyed by the same structure, inspection and element as photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from django.db.models import Count

from annotations.accounts.models import User
from annotations.exceptions import ConflictError
from annotations.photos.asset_metadata import ASSET_FIELDS
from annotations.projects.models import Project
from annotations.reports.models import Quantity, Unit

CONDITION_STATES = ("cs1", "cs2", "cs3", "cs4")
BEARING_NUMBERS = range(310, 317)
UNITS_BY_ELEMENT_NUMBER = {
    162: Unit.EACH,
    202: Unit.EACH,
    515: Unit.SQUARE_FEET,
    **dict.fromkeys(BEARING_NUMBERS, Unit.EACH),
}

type InspectionKey = tuple[str, date | None]


class AssetKey(NamedTuple):
    structure: str
    inspection: date | None
    element: str

    @classmethod
    def from_instance(cls, instance: Any) -> AssetKey:
        """Return the key of a `Photo` or a `Quantity`."""
        return cls(instance.structure, instance.inspection, instance.element)

    @property
    def inspection_key(self) -> InspectionKey:
        return self.structure, self.inspection

    def __str__(self) -> str:
        return " · ".join(str(part) for part in self if part)


class AssetMove(NamedTuple):
    """A change of the key of the photo or the quantity with the id `pk`."""

    pk: int
    source: AssetKey
    target: AssetKey


def get_default_unit(element: str) -> str:
    """Return the unit of the AASHTO element number with which `element` starts."""
    match = re.match(r"\d{3}\b", element)
    return UNITS_BY_ELEMENT_NUMBER.get(int(match[0]), Unit.FEET) if match else Unit.FEET


def describe_sum_mismatch(values: Mapping[str, Any]) -> str:
    """Return an error message if the condition states do not add up to "total", or else an empty string."""
    state_sum = sum(values[state] for state in CONDITION_STATES)
    return "" if state_sum == values["total"] else f"CS1 to CS4 add up to {state_sum:,}, not to {values['total']:,}."


def save_quantity(
    project: Project, user: User, structure: str, inspection: date, element: str, **values: Any
) -> Quantity:
    """Create or replace the quantity of one element in one inspection."""
    return project.quantities.update_or_create(
        structure=structure, inspection=inspection, element=element, defaults={**values, "entered_by": user}
    )[0]


def plan_quantity_moves(
    project: Project, photo_moves: Sequence[AssetMove], fixed_ids: Collection[int] = ()
) -> list[AssetMove]:
    """Return the moves that keep quantities with their photos. Call it before the photos are updated.

    A quantity follows when every photo of its element, or of its whole inspection, gets the same new key. The
    quantities in `fixed_ids` stay where they are.

    Raises:
        ConflictError: An inspection loses all its photos, and one of its quantities has no single, free target.
    """
    structures = {move.source.structure for move in photo_moves}
    quantities = {AssetKey.from_instance(quantity): quantity.pk for quantity in project.quantities.all()}
    if not any(key.structure in structures for key in quantities):
        return []
    element_targets, inspection_targets = _find_vacated_keys(project, photo_moves)
    moves = []
    for source, pk in quantities.items():
        if pk in fixed_ids:
            continue
        targets = element_targets.get(source, set())
        if source.inspection_key in inspection_targets and not _is_single_complete_key(targets):
            target_inspections = {key.inspection_key for key in targets} or inspection_targets[source.inspection_key]
            targets = {AssetKey(*inspection_key, source.element) for inspection_key in target_inspections}
            if not _is_single_complete_key(targets):
                raise _build_stranded_error(source, "its photos would no longer share one structure and inspection")
        if _is_single_complete_key(targets):
            moves.append(AssetMove(pk, source, min(targets)))
    while blocked_move := _find_blocked_move(moves, set(quantities)):
        if blocked_move.source.inspection_key in inspection_targets:
            raise _build_stranded_error(blocked_move.source, f"they would collide with others at {blocked_move.target}")
        moves.remove(blocked_move)  # It stays in an inspection that still has photos.
    return moves


def plan_reverse_moves(project: Project, moves: Sequence[AssetMove]) -> list[AssetMove]:
    """Return the inverse of those of `moves` whose quantity is still at its target, and whose source is free."""
    keys = {quantity.pk: AssetKey.from_instance(quantity) for quantity in project.quantities.all()}
    reverse_moves = [AssetMove(pk, target, source) for pk, source, target in moves if keys.get(pk) == target]
    while blocked_move := _find_blocked_move(reverse_moves, set(keys.values())):
        reverse_moves.remove(blocked_move)
    return reverse_moves


def move_quantities(moves: Sequence[AssetMove]) -> None:
    """Apply `moves`, keeping each quantity's author and time."""
    # Two passes, because one move's target can be another's source, and the key is unique.
    for move in moves:
        Quantity.objects.filter(pk=move.pk).update(structure="", element=str(move.pk))
    for move in moves:
        Quantity.objects.filter(pk=move.pk).update(**move.target._asdict())


def _find_vacated_keys(
    project: Project, photo_moves: Sequence[AssetMove]
) -> tuple[dict[AssetKey, set[AssetKey]], dict[InspectionKey, set[InspectionKey]]]:
    """Return the elements and the inspections that all their photos leave, each with those photos' targets."""
    element_counts: Counter[AssetKey] = Counter()
    inspection_counts: Counter[InspectionKey] = Counter()
    photos = project.photos.filter(item__removed_at=None)
    for structure, inspection, element, count in photos.values_list(*ASSET_FIELDS).annotate(Count("pk")):
        element_counts[AssetKey(structure, inspection, element)] += count
        inspection_counts[structure, inspection] += count
    element_targets = defaultdict(set)
    inspection_targets = defaultdict(set)
    for _, source, target in photo_moves:
        element_counts[source] -= 1
        element_targets[source].add(target)
        if source.inspection_key != target.inspection_key:
            inspection_counts[source.inspection_key] -= 1
            inspection_targets[source.inspection_key].add(target.inspection_key)
    return (
        {key: targets for key, targets in element_targets.items() if not element_counts[key]},
        {key: targets for key, targets in inspection_targets.items() if not inspection_counts[key]},
    )


def _is_single_complete_key(keys: set[AssetKey]) -> bool:
    return len(keys) == 1 and all(min(keys))


def _find_blocked_move(moves: Sequence[AssetMove], existing_keys: set[AssetKey]) -> AssetMove | None:
    occupied_keys = existing_keys - {move.source for move in moves}
    for move in moves:
        if move.target in occupied_keys:
            return move
        occupied_keys.add(move.target)
    return None


def _build_stranded_error(source: AssetKey, cause: str) -> ConflictError:
    return ConflictError(
        f"{source} has quantities, and {cause}. Clear the quantities that no longer apply, under Report, and try "
        "again. Nothing was changed."
    )
