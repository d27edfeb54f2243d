"""The import job: reads a directory or an upload in batches, each of which is stored in one transaction."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

from django.db import transaction

from annotations.core import storage
from annotations.exceptions import GussetError
from annotations.formats.dataset import Dataset, DatasetEntry, LoadedPhoto
from annotations.formats.extraction import extract_photos, find_media_paths, select_source_paths
from annotations.formats.file_index import FileIndex
from annotations.formats.records import Diagnostic
from annotations.jobs.base import JobRunner
from annotations.labelling.selectors import get_items_to_prefill
from annotations.learning.versions import request_prefill
from annotations.photos.files import get_original_path
from annotations.transfers.asset_levels import log_corrections
from annotations.transfers.import_result import ImportResult, build_import_result
from annotations.transfers.importer import Importer
from annotations.transfers.payloads import ImportPayload
from annotations.transfers.staging import get_staging

BATCH_SIZE = 32
THREAD_COUNT = min((os.process_cpu_count() or 1) + 1, 8)  # One more than the cores, because threads wait for fsync.
MAX_STORED_NOTICES = 5000


class ImportJob(JobRunner[ImportPayload]):
    payload_class = ImportPayload

    def run(self) -> dict[str, Any]:
        self.context.report_progress(0, "Looking through the files")
        if self.payload.upload_id is None:
            with FileIndex(Path(self.payload.path)) as file_index:
                return dict(self._import_files(file_index))
        upload = self.project.uploads.filter(pk=self.payload.upload_id).first()
        if not (upload and get_staging(upload).get_file_sizes()):
            raise GussetError("Uploaded files are kept for a day, and these are gone. Upload them again.")
        with get_staging(upload).materialize() as directory, FileIndex(directory) as file_index:
            file_index.root_name = ""  # The staging directory's name is random.
            return dict(self._import_files(file_index))

    def _import_files(self, file_index: FileIndex) -> ImportResult:
        options = self.payload.options
        is_preview = self.payload.is_preview
        dataset = Dataset(
            file_index,
            self.project.scheme,
            options.mapping,
            photos_only=options.label_mode == "ignored",
            handled_paths=find_media_paths(file_index),
        )
        source_paths = select_source_paths(file_index, dataset)
        importer = Importer(self.job, options, dataset, source_paths, file_index.root_name)
        results = chain(
            self._load_photos(dataset, len(source_paths)), self._extract_photos(file_index, dataset, source_paths)
        )
        for index, batch in enumerate(batched(dataset.collect_notices(results), BATCH_SIZE, strict=False)):
            with transaction.atomic():
                importer.add_batch(batch)
                # A preview is the import itself, rolled back, so the two cannot disagree.
                transaction.set_rollback(is_preview)
            if index == 0:
                self._request_prefill()
        self._request_prefill()
        if importer.counts.corrected_photos and not is_preview:
            log_corrections(self.job, self.job.created_by, importer.counts.corrected_photos)
        max_notice_count = None if self.job.inline else MAX_STORED_NOTICES
        assets = importer.assets.build_summary()
        return build_import_result(
            importer.counts, assets, dataset.label_ids, dataset.notices, is_preview, max_notice_count
        )

    def _load_photos(self, dataset: Dataset, source_count: int) -> Iterator[LoadedPhoto | Diagnostic]:
        """Decode and store photos on other threads, ahead of the batch that is being written to the database."""

        def load_photo(entry: DatasetEntry) -> LoadedPhoto | Diagnostic:
            return self._store_original(dataset.load_photo(entry))

        with ThreadPoolExecutor(THREAD_COUNT) as pool:
            for count, result in enumerate(pool.map(load_photo, dataset.entries, buffersize=2 * BATCH_SIZE), 1):
                fraction = count / len(dataset) / (1 + source_count)
                self.context.report_progress(fraction, f"{count:,} of {len(dataset):,} photos")
                yield result

    def _extract_photos(
        self, file_index: FileIndex, dataset: Dataset, source_paths: list[str]
    ) -> Iterator[LoadedPhoto | Diagnostic]:
        """In the progress bar, each video or PDF takes as much as all the photos."""
        first_stage = 1 if dataset.entries else 0
        stage_count = first_stage + len(source_paths)
        for stage, path in enumerate(source_paths, first_stage):
            report_progress = self.context.create_stage_reporter(stage / stage_count, (stage + 1) / stage_count)
            on_progress = partial(report_progress, message=f"Reading {path}")
            for result in extract_photos(file_index, path, self.payload.options.frame_interval, on_progress):
                if isinstance(result, LoadedPhoto):
                    result.split = dataset.get_split(path)
                yield self._store_original(result)

    def _store_original(self, result: LoadedPhoto | Diagnostic) -> LoadedPhoto | Diagnostic:
        """Thumbnails and previews are left to their first request."""
        if isinstance(result, LoadedPhoto):
            if not self.payload.is_preview:
                storage.create_file_if_missing(get_original_path(result.sha256), lambda: result.data)
            result.release_data()
        return result

    def _request_prefill(self) -> None:
        if not self.payload.is_preview and get_items_to_prefill(self.project).exists():
            request_prefill(self.project)
