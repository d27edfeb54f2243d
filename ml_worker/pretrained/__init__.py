"""The weights that ship with Gusset. `python -m ml_worker.pretrained.build` rebuilds them."""
