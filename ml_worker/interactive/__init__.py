"""Interactive segmentation: the click decoder, its training and its evaluation."""
