"""The audit log: who approved, published, exported, deleted, joined and left."""
