"""The result of an import job, as it is stored in `Job.result` and printed by `gusset import --json`."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from django.template.defaultfilters import pluralize

from annotations.formats.records import SPLITS, Diagnostic, DiagnosticJson
from annotations.photos.asset_metadata import ASSET_FIELDS
from annotations.transfers.asset_levels import AssetSummary
from annotations.transfers.importer import ImportCounts

ALL_CLEAN_WARNING = (
    "Every label file is empty. Are these photos really clean? CVAT's YOLO 1.1 export, for one, drops all polygons."
)


class ImportResult(TypedDict):
    photos: int
    repeats: int
    labelled: int
    clean: int
    all_clean: bool
    regions: int
    repaired: int
    boxes: int
    splits: dict[str, int]
    places: dict[str, int]
    assets: AssetSummary
    classes: dict[str, int]
    problems: int
    notices: list[DiagnosticJson]
    summary: str


def build_import_result(
    counts: ImportCounts,
    assets: AssetSummary,
    label_ids: Mapping[str, int],
    notices: Sequence[Diagnostic],
    is_preview: bool,
    max_notice_count: int | None,
) -> ImportResult:
    date_notices = [
        Diagnostic(name, "the folder's name is not one unambiguous date, so it gives no inspection. Use YYYY-MM-DD")
        for name in assets["unparsed_dates"]
    ]
    notices = sorted([*date_notices, *notices], key=lambda notice: notice.level != "error")
    field_summaries = (assets["structure"], assets["inspection"], assets["element"])
    result: ImportResult = {
        "photos": counts.new_photos,
        "repeats": counts.repeated_photos,
        "labelled": counts.labeled_photos,
        "clean": counts.clean_photos,
        "all_clean": 0 < counts.clean_photos == counts.labeled_photos,
        "regions": counts.regions,
        "repaired": counts.repaired_regions,
        "boxes": counts.boxes,
        "splits": {split: counts.splits[split] for split in SPLITS if split in counts.splits},
        "places": {field: summary["name_count"] for field, summary in zip(ASSET_FIELDS, field_summaries, strict=True)},
        "assets": assets,
        "classes": dict(label_ids),
        "problems": sum(notice.level == "error" for notice in notices),
        "notices": [notice.to_json() for notice in notices[:max_notice_count]],
        "summary": "",
    }
    result["summary"] = _format_summary(result, counts.corrected_photos, is_preview)
    return result


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def _format_summary(result: ImportResult, corrected_count: int, is_preview: bool) -> str:
    sentence = f"{'Ready to import' if is_preview else 'Imported'} {_format_count(result['photos'], 'new photo')}"
    if result["labelled"]:
        sentence += f" and labels for {_format_count(result['labelled'], 'photo')}"
    if result["regions"]:
        sentence += f" ({_format_count(result['regions'], 'region')}, {result['repaired']:,} repaired)"
    sentences = [f"{sentence}."]
    if clean_count := result["clean"]:
        verbs = pluralize(clean_count, "has no shapes and counts,have no shapes and count")
        sentences.append(f"{_format_count(clean_count, 'photo')} {verbs} as clean.")
    if result["all_clean"]:
        sentences.append(ALL_CLEAN_WARNING)
    if name_counts := [_format_count(count, field) for field, count in result["places"].items() if count]:
        sentences.append(f"Their folders name {', '.join(name_counts)}.")
    if result["repeats"]:
        sentences.append(f"{_format_count(result['repeats'], 'repeat')} of a photo already here.")
    if corrected_count:
        sentences.append(f"A new structure, inspection or element for {_format_count(corrected_count, 'photo')}.")
    if result["problems"]:
        sentences.append(f"{_format_count(result['problems'], 'problem')}.")
    return " ".join(sentences)
