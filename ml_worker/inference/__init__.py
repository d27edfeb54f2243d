"""Runs and evaluates trained models."""
