"""Models, their evaluation and active learning. Only `jobs` and `tasks` use Django."""

import os

# OpenMP threads busy-wait at barriers. When another process holds one of two cores, the default spin count makes
# inference several times slower, and 0 slows an idle machine. libgomp reads the variable when torch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "15000")
