"""Finds the list of class names that governs a label file or mask."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from annotations.exceptions import InvalidFileError
from annotations.formats.directories import compute_signature

type ClassList = Mapping[int | str, str]  # Class names by index, or by a mask's color.


class ClassLists:
    """A list governs its own directory and those below it, down to the next data set that has a list."""

    def __init__(self) -> None:
        self._lists_by_directory: dict[PurePosixPath, dict[str, ClassList]] = defaultdict(dict)

    def add_list(self, path: str, class_list: ClassList) -> None:
        self._lists_by_directory[PurePosixPath(path).parent][path] = class_list

    def find_lists(self, label_path: str) -> dict[str, ClassList]:
        """Return the lists of the label file's data set, by path."""
        lists: dict[str, ClassList] = {}
        for directory in PurePosixPath(label_path).parents:
            lists |= self._lists_by_directory.get(directory, {})
            # labels/classes.txt and data.yaml belong to one data set, but a named directory starts another.
            if lists and compute_signature([directory.name]).names:
                break
        return lists

    def find_class_list(self, label_path: str) -> ClassList:
        """Return the merged list for a label file. Raise InvalidFileError if its data set's lists disagree."""
        names: dict[int | str, str] = {}
        source_paths: dict[int | str, str] = {}
        for path, class_list in self.find_lists(label_path).items():
            for key, name in class_list.items():
                source_paths.setdefault(key, path)
                if names.setdefault(key, name).strip("_").casefold() != name.strip("_").casefold():
                    raise InvalidFileError(
                        f'{source_paths[key]} calls class {key} "{names[key]}", but {path} calls it "{name}". '
                        "Remove the file that is out of date"
                    )
        return names
