"""Migrates the database atomically. Any number of processes, on any machines, may start at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from annotations.exceptions import GussetError
from annotations.learning.pretrained import upgrade_pretrained_versions

ADVISORY_LOCK_ID = 0x6775_7373


@contextmanager
def open_schema_transaction() -> Iterator[None]:
    """Hold the schema lock and one transaction, in which migrations may run.

    Django commits each migration separately from the row that records it, so a kill between the two would leave a
    database that can't be migrated again.
    """
    with _lock_schema(), _open_transaction():
        yield


@contextmanager
def _open_transaction() -> Iterator[None]:
    # SQLite's schema editor needs foreign keys off, which can't be changed inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


@contextmanager
def _lock_schema() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.GUSSET_SCRATCH / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK_ID])


def migrate_database() -> None:
    """Apply all pending migrations, or none. Then upgrade the projects' pretrained models."""
    with _lock_schema():
        if _has_pending_migrations():
            with _open_transaction():
                apply_migrations()
        upgrade_pretrained_versions()


def apply_migrations() -> None:
    """Apply the pending migrations, inside `open_schema_transaction`."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:  # ALTER TABLE fails on a table that has deferred checks pending.
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    # fake_initial: a killed first start of 0.2.0 may have created an app's tables without recording it.
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True, fake_initial=True)


def _has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    unknown_migrations = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    if any(app_label in loader.migrated_apps for app_label, _ in unknown_migrations):
        raise GussetError("A newer Gusset has used this database. Upgrade this one.")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))
