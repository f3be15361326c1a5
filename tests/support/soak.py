"""`make soak` runs the fault tests larger, on one seed after another, until its time is up."""

import os
import subprocess
import sys
import time
from itertools import count

SEED = int(os.environ.get("SOAK_SEED", "1"))
SOAKING = "SOAK_SEED" in os.environ


def sized(quick, long):
    return long if SOAKING else quick


def main(minutes, first_seed):
    stop = time.monotonic() + 60 * minutes
    for seed in count(first_seed):
        print(f"Seed {seed}. To repeat it: SOAK_SEED={seed} make test ARGS=tests/faults", flush=True)
        if code := subprocess.call(
            [sys.executable, "-m", "pytest", "-x", "tests/faults"], env=os.environ | {"SOAK_SEED": str(seed)}
        ):
            return code
        if time.monotonic() > stop:
            return 0
    return None


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), int(sys.argv[2])))
