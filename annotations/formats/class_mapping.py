"""Import stage 4: maps the classes in label files to the project's labels, by name or by attribute."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from annotations.formats.directories import split_words
from annotations.formats.records import SourceClass
from annotations.schemes import MAX_LABELS, NO_LABEL, Scheme

GRADE_WORDS = {"grade", "severity", "condition", "state", "cs", "rating", "level", "class", "label", "choice"}
LEAVE_OUT = "none"  # The mapping target that drops a class.


class ClassMapper:
    """Names each class as the user sees it, such as "corrosion [grade: Severe]", and resolves it to a label id.

    Raises:
        UnknownClassesError: A name matches no label, and `mapping` does not map it.
    """

    def __init__(self, source_classes: Collection[SourceClass], scheme: Scheme, mapping: Mapping[str, str]) -> None:
        self._scheme = scheme
        self._mapping = mapping
        values: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for source_class in source_classes:
            for attribute, value in source_class.attributes:
                values[source_class.name][attribute].add(value)
        self._grade_attributes = {name: self._select_grade_attributes(name, values[name]) for name in values}
        graded_classes = set(map(self._drop_unused_attributes, source_classes))
        inferred_mapping = {
            str(source_class): target
            for source_class in graded_classes
            if source_class.attributes and (target := self._infer_target(source_class))
        }
        self.label_ids = scheme.resolve(map(str, graded_classes), {**inferred_mapping, **mapping})

    def get_label_id(self, source_class: SourceClass) -> int:
        return self.label_ids[str(self._drop_unused_attributes(source_class))]

    def get_unused_attributes(self, source_class: SourceClass) -> set[str]:
        return set(dict(source_class.attributes)) - self._grade_attributes.get(source_class.name, set())

    def _drop_unused_attributes(self, source_class: SourceClass) -> SourceClass:
        grade_attributes = self._grade_attributes.get(source_class.name, set())
        return SourceClass(
            source_class.name, tuple(pair for pair in source_class.attributes if pair[0] in grade_attributes)
        )

    def _select_grade_attributes(self, name: str, values_by_attribute: Mapping[str, set[str]]) -> set[str]:
        """Return the attributes of the class `name` that may hold its grade, by the strongest evidence available."""
        if matching := {key for key, values in values_by_attribute.items() if any(map(self._match_value, values))}:
            return matching
        if self._scheme.match(name) is not None:
            return set()
        if named_like_grade := {key for key in values_by_attribute if GRADE_WORDS.intersection(split_words(key))}:
            return named_like_grade
        if name in self._mapping and not any(key.startswith(f"{name} [") for key in self._mapping):
            return set()
        min_value_count = 2 if name else 1
        return {key for key, values in values_by_attribute.items() if min_value_count <= len(values) <= MAX_LABELS + 1}

    def _match_value(self, value: str) -> int | None:
        target = self._mapping.get(value, value)
        label_id = self._scheme.match(target)
        return NO_LABEL if label_id is None and self._mapping.get(value) == LEAVE_OUT else label_id

    def _infer_target(self, source_class: SourceClass) -> str | None:
        """Return the label that the attributes give, unless the class name makes that a guess."""
        name = source_class.name
        if self._mapping.get(name, "").casefold() == LEAVE_OUT:
            return LEAVE_OUT
        label_ids = {self._match_value(value) for _, value in source_class.attributes}
        label_id = label_ids.pop() if len(label_ids) == 1 else None
        subject_words = {*split_words(self._scheme.title), *split_words(self._scheme.subject)}
        is_subject = subject_words.issuperset(split_words(name)) or name in self._mapping
        if label_id is None or not (is_subject or self._scheme.match(name) == label_id):
            return None
        return self._scheme.label(label_id).name if label_id else LEAVE_OUT
