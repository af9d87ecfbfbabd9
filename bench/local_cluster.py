"""A Dask cluster on loopback, until it is terminated: python local_cluster.py WORKERS OUT"""

import signal
import sys
from pathlib import Path

from distributed import LocalCluster

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with LocalCluster(
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        n_workers=int(sys.argv[1]),
        threads_per_worker=1,
        local_directory=".",
    ) as cluster:
        Path("address.part").write_text(cluster.scheduler_address)
        Path("address.part").rename(sys.argv[2])
        signal.pause()
