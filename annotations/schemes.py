"""Label schemes: a project's labels, and whether they apply to regions or to whole photos."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from annotations.exceptions import GussetError

NO_LABEL = 0
MAX_LABELS = 9  # One digit key per label.
MIN_TAG_LABELS = 2
PALETTE = ("#22c55e", "#facc15", "#ef4444", "#a855f7", "#f97316", "#ec4899", "#84cc16", "#6366f1", "#a16207")
BACKGROUND_COLOR = "#94a3b8"

SchemeKind = Literal["regions", "tags"]


@dataclass(frozen=True)
class Label:
    name: str
    color: str
    aliases: tuple[str, ...] = ()
    guide: str = ""
    clean: bool = False  # The tag of a photo with no findings.
    critical: bool = False  # A false negative of this label is the most costly error.

    @property
    def meaning(self) -> str:
        """The guide's condition state and definition, without its advice to annotators."""
        return ". ".join(self.guide.split(". ")[:2]).removesuffix(".")

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "colour": self.color,
            "aliases": list(self.aliases),
            "guide": self.guide,
            "clean": self.clean,
            "critical": self.critical,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Label":
        return cls(
            name=data["name"],
            color=data["colour"],
            aliases=tuple(data["aliases"]),
            guide=data["guide"],
            clean=data["clean"],
            critical=data["critical"],
        )


@dataclass(frozen=True)
class Scheme:
    """Labels have the ids 1 to n, mildest first: where two overlap, the higher id wins."""

    key: str
    title: str
    kind: SchemeKind
    labels: tuple[Label, ...]
    subject: str = "findings"
    none_aliases: tuple[str, ...] = ()
    none_guide: str = ""

    @property
    def has_regions(self) -> bool:
        return self.kind == "regions"

    @property
    def has_tags(self) -> bool:
        return self.kind == "tags"

    @property
    def ids(self) -> range:
        return range(1, len(self.labels) + 1)

    @property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    @property
    def critical_id(self) -> int | None:
        return next((i for i in self.ids if self.label(i).critical), None)

    @property
    def critical_name(self) -> str:
        return next((label.name for label in self.labels if label.critical), "")

    @property
    def outcomes(self) -> dict[int, Label]:
        """The possible photo-level results by id, mildest first: its tag, or its most severe region label."""
        background = {NO_LABEL: Label(f"No {self.subject}", BACKGROUND_COLOR)} if self.has_regions else {}
        return background | dict(enumerate(self.labels, 1))

    @property
    def clean_id(self) -> int | None:
        return next((i for i in self.ids if self.label(i).clean), None)

    def label(self, label_id: int) -> Label:
        return self.labels[label_id - 1]

    def match(self, name: str) -> int | None:
        """Return the label id for a class name from another tool, or None if it is unknown or ambiguous."""
        spellings = {i: (self.label(i).name, *self.label(i).aliases) for i in self.ids}
        if self.has_regions:
            spellings[NO_LABEL] = ("background", *self.none_aliases)
        for label_id in self.ids:
            if name.strip().casefold() == self.label(label_id).name.casefold():
                return label_id
        words = _split_words(name)
        for label_id, aliases in spellings.items():
            if words and words in map(_split_words, aliases):
                return label_id
        # "2_Fair_Steel_Corrosion" adds only a number and the scheme's own words. "not severe" adds more.
        neutral_words = {*_split_words(self.title), *_split_words(self.subject), "condition", "state", "grade", "class"}
        matched_ids = set()
        for label_id, aliases in spellings.items():
            remainder = " ".join(words)
            for spelling in filter(None, (" ".join(_split_words(alias)) for alias in aliases)):
                remainder = re.sub(rf"\b{re.escape(spelling)}\b", "", remainder)
            if remainder != " ".join(words) and all(
                word in neutral_words or word.isdigit() for word in remainder.split()
            ):
                matched_ids.add(label_id)
        return matched_ids.pop() if len(matched_ids) == 1 else None

    def resolve(self, names: Iterable[str], mapping: Mapping[str, str]) -> dict[str, int]:
        """Return the label id of each class name. `mapping` maps a class name to a label name, or to "none"."""
        resolved = {}
        unknown = []
        for name in sorted(set(names)):
            target = mapping.get(name)
            label_id = self.match(name if target is None else target)
            if label_id is None and target is not None:
                if target.casefold() != "none":
                    raise GussetError(f'"{target}" is not a label here. Choose {", ".join(self.names)} or none.')
                label_id = NO_LABEL
            if label_id is None:
                unknown.append(name)
            else:
                resolved[name] = label_id
        if unknown:
            raise UnknownClassesError(unknown, self)
        return resolved

    def to_json(self) -> dict[str, Any]:
        """Return the form stored in `Project.scheme_data`. Its keys are fixed by released versions."""
        return {
            "key": self.key,
            "title": self.title,
            "kind": self.kind,
            "labels": [label.to_json() for label in self.labels],
            "subject": self.subject,
            "none_aliases": list(self.none_aliases),
            "none_guide": self.none_guide,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Scheme":
        return cls(
            key=data["key"],
            title=data["title"],
            kind=data["kind"],
            labels=tuple(map(Label.from_json, data["labels"])),
            subject=data["subject"],
            none_aliases=tuple(data["none_aliases"]),
            none_guide=data["none_guide"],
        )


class UnknownClassesError(GussetError):
    code = "unknown_classes"

    def __init__(self, names: list[str], scheme: Scheme) -> None:
        quoted = ", ".join(f'"{name}"' for name in names)
        super().__init__(f"These class names match none of {', '.join(scheme.names)}: {quoted}.")
        self.names = names

    def get_details(self) -> dict[str, Any]:
        return super().get_details() | {"names": self.names}


def _split_words(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def create_custom_scheme(kind: SchemeKind, names: list[str]) -> Scheme:
    names = [name.strip() for name in names if name.strip()]
    min_label_count = 2 if kind == "tags" else 1
    if not min_label_count <= len(names) <= MAX_LABELS:
        raise GussetError(f"Name between {min_label_count} and {MAX_LABELS} labels.")
    if len({name.casefold() for name in names}) < len(names):
        raise GussetError("Each label needs a name of its own.")
    if any(re.search(r'[\\/:*?"<>|\x00-\x1f]|^\.|\.$', name) for name in names):
        raise GussetError(
            "Labels become directory names on export, so they can't hold \\ / : * ? \" < > | or end in dots."
        )
    if kind == "regions" and "none" in map(str.casefold, names):
        raise GussetError('"None" is what lies outside every region, so it can\'t be a label.')
    labels = tuple(
        Label(name, color, clean=name.casefold() == "none") for name, color in zip(names, PALETTE, strict=False)
    )
    return Scheme("custom", "Custom labels", kind, labels)


STEEL_CORROSION = Scheme(
    key="steel-corrosion",
    title="Steel corrosion",
    kind="regions",
    subject="corrosion",
    none_aliases=("Good", "CS1"),
    none_guide="CS1. Sound steel, or barely any rust. Flaking paint, dirt and a ruler on the steel stay unlabeled.",
    labels=(
        Label(
            "Fair",
            PALETTE[0],
            ("CS2",),
            "CS2. Rust on the surface only: freckles, streaks, bare steel. Outline a patch of freckles as one region.",
        ),
        Label(
            "Poor",
            PALETTE[1],
            ("CS3",),
            "CS3. Rust has gone below the surface: pack rust, or the steel has begun to lose thickness.",
        ),
        Label(
            "Severe",
            PALETTE[2],
            ("CS4",),
            "CS4. Steel is eaten away or holed, enough that strength may suffer. If in doubt, mark it for review.",
            critical=True,
        ),
    ),
)

CORROSION_TAGS = Scheme(
    key="corrosion-tags",
    title="Corrosion or none",
    kind="tags",
    subject="corrosion",
    labels=(
        Label("No corrosion", PALETTE[0], ("none", "clean", "non corrosion"), clean=True),
        Label("Corrosion", PALETTE[2], ("rust", "corroded")),
    ),
)

CONCRETE_DAMAGE = Scheme(
    key="concrete-damage",
    title="Concrete damage",
    kind="tags",
    subject="damage",
    labels=(
        Label("Healthy", PALETTE[0], clean=True),
        Label("Crack", PALETTE[1], ("cracks", "cracked")),
        Label("Spalling", PALETTE[3], ("spall",)),
        Label("Rust", PALETTE[2]),
    ),
)

BUILT_IN_SCHEMES = {scheme.key: scheme for scheme in (STEEL_CORROSION, CONCRETE_DAMAGE, CORROSION_TAGS)}
