"""Be a fair neighbour on a machine whose cores other processes use too."""

import os


def share_cores() -> None:
    """Have idle OpenMP threads sleep, unless the user says otherwise. Call it before torch loads.

    By default they spin while they wait for one another, and so take the core from the very thread
    that they wait for.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
