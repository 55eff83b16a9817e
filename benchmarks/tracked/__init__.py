"""What `asv run` tracks, on one thread."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ["LEVBENCH_CACHE"] = "cache"  # in the scratch folder that asv runs in


class Brief:
    """Few repeats, so that a whole run stays under ten minutes."""

    rounds = 1
    repeat = (1, 5, 0.5)
    min_run_count = 1
    warmup_time = 0
    timeout = 600
