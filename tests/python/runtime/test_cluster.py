"""Clusters as users set them up, all on loopback."""

import os
import re
import subprocess
import sys
from pathlib import Path

import dask
import pytest
import yaml
from distributed import LocalCluster

import semaphone as sp
from semaphone.execution.cluster import cluster, run_remotely

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).resolve().parents[3] / "docs/scaling.md"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}


def test_a_worker_without_semaphone_is_explained(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        address = empty.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with subprocess.Popen(command, env=variables, cwd=tmp_path) as worker:
            try:
                with cluster(address), pytest.raises(sp.SetupError, match="No module named"):
                    list(run_remotely(abs, [-1]))
            finally:
                worker.kill()


def test_the_manuals_tls_works_and_missing_certificates_are_named(tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=dask -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    text = re.search(r"```yaml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    text = text.replace("/home/me/dask", str(tmp_path)).replace("ca.pem", "cert.pem")
    settings = dask.config.merge(dask.config.config, yaml.safe_load(text))
    with dask.config.set(settings):
        secured = LocalCluster(n_workers=1, protocol="tls", **LOOPBACK)
        with cluster(address := secured.scheduler_address):
            assert address.startswith("tls://")
            assert sorted(run_remotely(abs, [-1, -2])) == [(0, 1), (1, 2)]
    with secured, pytest.raises(sp.SetupError, match="certificates"), cluster(address):
        pass
