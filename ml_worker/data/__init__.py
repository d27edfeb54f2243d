"""Augmentation and loading of training examples."""
