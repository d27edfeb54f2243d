"""DINOv2 encoders, and the per-photo features that the built-in models share."""
