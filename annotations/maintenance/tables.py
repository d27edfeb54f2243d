"""The database as a zip of JSON Lines files, which any supported database and any later release can load."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Any
from zipfile import ZipFile

from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from annotations.exceptions import GussetError

MIGRATIONS_FILE = "migrations.json"
EXCLUDED_APPS = ("auth", "contenttypes", "sessions", "axes")
EXCLUDED_MODELS = (
    "jobs.worker",
    "labelling.cachedstatistic",
    "transfers.upload",
    "transfers.uploadchunk",
    "accounts.formsubmission",
)
BATCH_SIZE = 500


def _get_backed_up_models(executor: MigrationExecutor) -> list[type[Model]]:
    """Return historical models for the applied migrations, which may be those of an earlier release."""
    state = executor.loader.project_state(list(executor.loader.applied_migrations))
    return [
        model
        for model in state.apps.get_models()
        if model._meta.app_label not in EXCLUDED_APPS and model._meta.label_lower not in EXCLUDED_MODELS
    ]


@contextmanager
def open_read_snapshot() -> Iterator[None]:
    """Make all reads see one state, without blocking writers. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _encode_value(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def dump_tables(archive: ZipFile) -> int:
    """Write the applied migrations and every table, and return the row count."""
    executor = MigrationExecutor(connection)
    archive.writestr(MIGRATIONS_FILE, json.dumps(sorted(executor.loader.applied_migrations)))
    row_count = 0
    for model in _get_backed_up_models(executor):
        columns = [field.attname for field in model._meta.concrete_fields]
        with archive.open(f"{model._meta.label_lower}.jsonl", "w", force_zip64=True) as file:
            for row in model._default_manager.order_by("pk").values(*columns).iterator(BATCH_SIZE):
                file.write(json.dumps(row, default=_encode_value, separators=(",", ":")).encode() + b"\n")
                row_count += 1
    return row_count


def iterate_rows(archive: ZipFile, model_label: str) -> Iterator[dict[str, Any]]:
    """Yield a table's rows. There are none if the release that wrote the archive excluded the table."""
    if (name := f"{model_label}.jsonl") in archive.namelist():
        with archive.open(name) as file:
            yield from map(json.loads, file)


def migrate_to_backup_schema(archive: ZipFile) -> None:
    """Migrate an empty, up-to-date database backward to the schema that the archive was written with."""
    applied = {tuple(key) for key in json.loads(archive.read(MIGRATIONS_FILE))}
    executor = MigrationExecutor(connection)
    if applied - executor.loader.disk_migrations.keys():
        raise GussetError("A newer Gusset made this backup. Upgrade this one.")
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    later_migrations = [migration for migration, _ in full_plan if (migration.app_label, migration.name) not in applied]
    if later_migrations:
        executor.migrate([], plan=[(migration, True) for migration in reversed(later_migrations)])


def load_tables(archive: ZipFile) -> int:
    """Insert the archive's rows, inside a transaction, and return their count."""
    models = _get_backed_up_models(MigrationExecutor(connection))
    row_count = 0
    for model in models:
        fields = {field.attname: field for field in model._meta.concrete_fields}
        for field in fields.values():
            vars(field).update(auto_now=False, auto_now_add=False)  # Historical models are private copies.
        for rows in batched(iterate_rows(archive, model._meta.label_lower), BATCH_SIZE, strict=False):
            instances = [model(**{name: fields[name].to_python(value) for name, value in row.items()}) for row in rows]
            row_count += len(model._default_manager.bulk_create(instances))
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
    return row_count
