from ml_worker.data.loading import BatchLoader


def test_workers_run_closures_with_distinct_seeds(monkeypatch):
    monkeypatch.setenv("GUSSET_LOADER_WORKERS", "2")
    loader = BatchLoader(range(5), lambda example, rng: rng.random())
    batches = [loader.load_batch(batch_size) for batch_size in (4, 4, 2)]
    assert [len(batch) for batch in batches] == [4, 4, 2]
    assert len({sample for batch in batches for sample in batch}) == 10
