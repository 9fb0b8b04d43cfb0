import asyncio
import gc
import json
import weakref

import dask.config
import fsspec
import psutil
import pytest
from distributed import Client, LocalCluster

from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import ClusterError
from dtsm_dask.execution.connection import connect_cluster
from tests.support import THESIS_CORPUS


def list_listening_addresses():
    sockets = psutil.Process().net_connections()
    return {socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN}


def test_local_cluster_listens_only_on_dashboard_port():
    initial_addresses = list_listening_addresses()
    with connect_cluster(Settings()) as cluster:
        (address,) = list_listening_addresses() - initial_addresses
        assert cluster.dashboard == f"http://{address.ip}:{address.port}/status"
        assert address.ip == "127.0.0.1"
    assert address not in list_listening_addresses()


def test_local_cluster_is_garbage_collected():
    with connect_cluster(Settings(workers=1)) as cluster:
        scheduler_reference = weakref.ref(cluster.client.cluster.scheduler)
    del cluster
    gc.collect()
    assert scheduler_reference() is None


def test_build_rejects_invalid_client(build, client, tmp_path):
    closed_client = Client(client.cluster, set_as_default=False)
    closed_client.close()
    for invalid_client, message in [
        (client.scheduler.address, "not str. Pass an address .* as `scheduler`"),
        (client.cluster, r"not LocalCluster. Pass `client=cluster.get_client\(\)`"),
        (closed_client, "its status is 'closed'"),
    ]:
        with pytest.raises(ClusterError, match=message):
            build(THESIS_CORPUS, tmp_path / "model", client=invalid_client)
    assert not (tmp_path / "model").exists()


def test_build_rejects_asynchronous_client(build, client):
    async def build_in_event_loop():
        options = {"asynchronous": True, "set_as_default": False}
        async with Client(client.scheduler.address, **options) as asynchronous_client:
            build(THESIS_CORPUS, client=asynchronous_client)

    with pytest.raises(ClusterError, match="`client` is asynchronous"):
        asyncio.run(build_in_event_loop())


@pytest.mark.parametrize("file_name", ["scheduler.json", "scheduler"])
def test_connect_cluster_reads_scheduler_file(client, tmp_path, file_name):
    (tmp_path / file_name).write_text(json.dumps({"address": client.scheduler.address}))
    with connect_cluster(Settings(scheduler=str(tmp_path / file_name))) as cluster:
        assert cluster.client.scheduler.address == client.scheduler.address


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no such file"), ("", "not a JSON"), ("[]", "not a JSON")]
)
def test_build_rejects_invalid_scheduler_file(build, tmp_path, content, message):
    path = tmp_path / "scheduler.json"
    if content is not None:
        path.write_text(content)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0s"}),
        pytest.raises(ClusterError, match=f"Cannot read the scheduler file .*{message}"),
    ):
        build(THESIS_CORPUS, client=None, scheduler=str(path))


@pytest.mark.parametrize(
    ("path", "message"), [(None, "no client certificate"), ("absent.pem", "no such file")]
)
def test_build_requires_tls_files(build, client, path, message):
    config = {f"distributed.comm.tls.{key}": path for key in ("ca-file", "client.cert")}
    address = client.scheduler.address.replace("tcp://", "tls://")
    with dask.config.set(config), pytest.raises(ClusterError, match=f"{message}.*TLS__CA_FILE"):
        build(THESIS_CORPUS, client=None, scheduler=address)


def test_build_checks_worker_access_and_version(build, corpus_path):
    cluster = LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster, set_as_default=False) as client:
        with pytest.raises(ClusterError, match="cannot access /client-only"):
            build(corpus_path, "memory://client-only", client=client)
        fsspec.filesystem("memory").pipe("/client-only.txt", b"a b c")
        with pytest.raises(ClusterError, match=r"cannot access .*client-only\.txt"):
            build("memory://client-only.txt", client=client)
        client.run(lambda: setattr(__import__("dtsm_dask").version, "__version__", "0.0.1"))
        with pytest.raises(ClusterError, match=r"Worker .* version 0\.0\.1"):
            build(corpus_path, client=client)
