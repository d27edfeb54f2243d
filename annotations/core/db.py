"""Lookups that behave the same on SQLite as on PostgreSQL."""

from collections.abc import Iterable
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models import CharField, Func, Lookup, TextField, lookups
from django.db.models.expressions import RawSQL
from django.db.models.sql.compiler import SQLCompiler

CASEFOLD_FUNCTION = "GUSSET_CASEFOLD"


class UnicodeCaseLookup(Lookup):
    def as_sqlite(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        # SQLite's own LIKE folds ASCII, without a Python call for each row.
        if not isinstance(self.rhs, str) or self.rhs.isascii():
            return self.as_sql(compiler, connection)
        folded_column = Func(self.lhs, function=CASEFOLD_FUNCTION, output_field=TextField())
        return type(self)(folded_column, self.rhs.casefold()).as_sql(compiler, connection)


class UnicodeIContains(UnicodeCaseLookup, lookups.IContains):
    pass


class UnicodeIExact(UnicodeCaseLookup, lookups.IExact):
    pass


def _create_casefold_function(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            CASEFOLD_FUNCTION, 1, lambda text: text and text.casefold(), deterministic=True
        )


def register_unicode_lookups() -> None:
    """Make `icontains` and `iexact` fold non-ASCII case on SQLite. Call it before the first database connection."""
    connection_created.connect(_create_casefold_function)
    for field_class in (CharField, TextField):
        field_class.register_lookup(UnicodeIContains)
        field_class.register_lookup(UnicodeIExact)


def build_id_list(ids: Iterable[int]) -> RawSQL:
    """Return the operand of an `__in` lookup as integer literals, which SQLite's limit on parameters does not count."""
    return RawSQL(",".join(str(int(pk)) for pk in ids) or "NULL", ())
