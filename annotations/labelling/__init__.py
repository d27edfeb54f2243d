"""Proposals, drafts, annotations and the queue."""
