"""A backup is a directory with one database archive per run, and one set of files that all runs share."""

import json
import zlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TypedDict
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage, default_storage
from django.db.models import Model
from django.utils import timezone
from filelock import FileLock

from annotations.accounts.models import User
from annotations.atomic import PARTIAL_SUFFIX, create_atomically
from annotations.core.storage import FILE_MODE, AtomicStorage, write_file
from annotations.exceptions import GussetError
from annotations.jobs.models import Job, JobState
from annotations.jobs.runner import ProgressListener
from annotations.labelling.models import WorkItem
from annotations.learning.versions import request_prefill
from annotations.maintenance import tables
from annotations.maintenance.migrate import apply_migrations, open_schema_transaction
from annotations.maintenance.persistent_files import compute_checksum, list_persistent_files
from annotations.projects.models import Project

FILE_LIST_NAME = "files.json"
ARCHIVE_PATTERN = "database-*.zip"
RESTORE_MARKER = "restore-in-progress"  # In the storage, from a restore's first write until its commit.
# These timestamps are unique to an installation, and a restore preserves them.
IDENTITY_COLUMNS: dict[type[Model], str] = {Project: "created_at", User: "date_joined"}


class BackupResult(TypedDict):
    database: str
    rows: int
    files: int
    copied: int
    damaged: list[str]


def create_backup(directory: Path, report_progress: ProgressListener) -> BackupResult:
    """Add a run to the backup. Its archive gets its final name last, so a named archive has all its files."""
    if not (identity := _get_installation_identity()):
        raise GussetError(
            f"There is nothing to back up: the installation in {settings.GUSSET_DATA} has no account and no project. "
            "Check GUSSET_DATA and GUSSET_DATABASE_URL."
        )
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):
        previous_path = _find_latest_archive(directory)
        if (previous_identity := previous_path and _read_identity(previous_path)) and not previous_identity & identity:
            raise GussetError(
                f"{directory} holds the backup of another installation than the one in {settings.GUSSET_DATA}. "
                "Check GUSSET_DATA and GUSSET_DATABASE_URL, or name another directory."
            )
        for path in (*directory.glob(f"*{PARTIAL_SUFFIX}"), *directory.glob(f"files/**/*{PARTIAL_SUFFIX}")):
            path.unlink()  # Left by a killed run.
        archive_path = directory / f"database-{timezone.now():%Y%m%dT%H%M%S.%fZ}.zip"
        with create_atomically(archive_path, sync=True) as partial_path:
            report_progress(0, "Copying the database")
            partial_path.touch(FILE_MODE)
            with ZipFile(partial_path, "w", ZIP_DEFLATED, compresslevel=1) as archive, tables.open_read_snapshot():
                row_count = tables.dump_tables(archive)
                files = list_persistent_files()
                archive.writestr(FILE_LIST_NAME, json.dumps(files))
            backup_storage = AtomicStorage(location=directory / "files")
            copied_count, damaged = _copy_files(files, default_storage, backup_storage, report_progress)
    return BackupResult(
        database=str(archive_path), rows=row_count, files=len(files), copied=copied_count, damaged=damaged
    )


def restore_backup(source: Path, report_progress: ProgressListener) -> BackupResult:
    """Restore one archive, or the latest in a backup directory. An interrupted restore leaves the database empty."""
    archive_path = _find_latest_archive(source) if source.is_dir() else source
    if archive_path is None or not archive_path.is_file():
        raise GussetError(f"{source} holds no backup. Name the directory that `gusset backup` wrote.")
    _require_empty_installation()
    try:
        with ZipFile(archive_path) as archive:
            if FILE_LIST_NAME not in archive.namelist():
                raise GussetError(f"{source} holds no backup. Name the directory that `gusset backup` wrote.")
            files = json.loads(archive.read(FILE_LIST_NAME))
            write_file(RESTORE_MARKER, b"")
            backup_storage = AtomicStorage(location=archive_path.parent / "files")
            copied_count, damaged = _copy_files(files, backup_storage, default_storage, report_progress)
            report_progress(1, "Loading the database")
            with open_schema_transaction():
                _require_empty_installation()
                tables.migrate_to_backup_schema(archive)
                row_count = tables.load_tables(archive)
                apply_migrations()
                _reset_transient_state()
    except (BadZipFile, zlib.error) as error:
        raise GussetError(f"{archive_path.name} is damaged ({error}). Name an earlier zip of the backup.") from None
    default_storage.delete(RESTORE_MARKER)
    return BackupResult(
        database=str(archive_path), rows=row_count, files=len(files), copied=copied_count, damaged=damaged
    )


def has_unfinished_restore() -> bool:
    return default_storage.exists(RESTORE_MARKER) and not _get_installation_identity()


def _require_empty_installation() -> None:
    if _get_installation_identity():
        raise GussetError("This installation isn't empty. Restore into a new data directory, or a new database.")


def _reset_transient_state() -> None:
    """A backup has no derived files, and its leases and jobs belong to processes that no longer run."""
    WorkItem.objects.update(prefill_signature="", lease_owner=None, lease_expires_at=None)
    Job.objects.filter(state__in=Job.ACTIVE).update(state=JobState.CANCELLED, message="It had not ended at the backup.")
    for project in Project.objects.all():
        request_prefill(project)


def _get_installation_identity() -> set[datetime]:
    columns = IDENTITY_COLUMNS.items()
    return {time for model, column in columns for time in model._default_manager.values_list(column, flat=True)}


def _read_identity(archive_path: Path) -> set[datetime] | None:
    """Return the identity of the installation that wrote the archive, or None if the archive is damaged."""
    try:
        with ZipFile(archive_path) as archive:
            return {
                datetime.fromisoformat(row[column])
                for model, column in IDENTITY_COLUMNS.items()
                for row in tables.iterate_rows(archive, model._meta.label_lower)
            }
    except BadZipFile, zlib.error:
        return None


def _find_latest_archive(directory: Path) -> Path | None:
    """Skip archives of an empty installation, which release 0.2.0 wrote when GUSSET_DATA was wrong."""
    paths = sorted(directory.glob(ARCHIVE_PATTERN), reverse=True)
    return next((path for path in paths if _read_identity(path) != set()), None)


def _copy_files(
    files: Mapping[str, str | None], source: Storage, target: Storage, report_progress: ProgressListener
) -> tuple[int, list[str]]:
    """Copy each file that is missing or damaged in `target`. Return their count, and the files with no intact copy."""
    copied_count = 0
    damaged = []
    for index, (name, recorded_checksum) in enumerate(files.items()):
        report_progress(index / len(files), f"{index:,} of {len(files):,} files")
        expected_checksum = recorded_checksum or compute_checksum(source, name)
        if expected_checksum and compute_checksum(target, name) == expected_checksum:
            continue
        if expected_checksum and compute_checksum(source, name) == expected_checksum:
            with source.open(name) as file:
                target.save(name, File(file))
            copied_count += 1
        else:
            damaged.append(name)
    return copied_count, damaged
