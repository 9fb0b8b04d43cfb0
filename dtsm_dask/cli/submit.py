"""The command ``dtsm submit``."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import click
from pydantic import ByteSize, TypeAdapter, ValidationError

from dtsm_dask.cli.options import add_settings_options, drop_unset_options, quiet_option
from dtsm_dask.config.recipes import create_settings
from dtsm_dask.kubernetes.build_spec import BuildSpec
from dtsm_dask.kubernetes.job_spec import JobSpec, Volume, derive_job_name
from dtsm_dask.kubernetes.manifests import IMAGE_GROUP_ID, create_manifests, serialise_manifests
from dtsm_dask.progress import show_progress

# Lazy, because these require the extra `kubernetes` and --dry-run must not.
lazy from dtsm_dask.kubernetes.client import KubernetesClient
lazy from dtsm_dask.kubernetes.monitor import REATTACH_HINT
lazy from dtsm_dask.kubernetes.submission import Submission

_DEFAULT_WORKER_COUNT = 4
_MIN_SIZE_BYTES = 10**8
_DEFAULT_BYTES_PER_CPU = 2 << 30
_NAMED_FS_GROUPS = {"auto": IMAGE_GROUP_ID, "none": None}
_POSITIVE_INT: dict[str, Any] = {
    "type": click.IntRange(min=1),
    "metavar": "N",
    "show_default": True,
}


def _parse_size(text: str) -> int:
    with suppress(ValidationError):
        if (size := TypeAdapter(ByteSize).validate_python(text)) >= _MIN_SIZE_BYTES:
            return int(size)
    raise click.BadParameter(f"Expected at least 100MB, such as 4GB or 4GiB; got {text!r}.")


def _parse_fs_group(text: str) -> str:
    if text in _NAMED_FS_GROUPS or (text.isascii() and text.isdigit()):
        return text
    raise click.BadParameter(f"Expected auto, none or a numeric group ID; got {text!r}.")


def _override_settings_help(command: click.Command) -> click.Command:
    """Describe the resource settings in terms of pods, and hide ``--scheduler``."""
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}
    options["workers"].help = f"Number of worker pods. [default: {_DEFAULT_WORKER_COUNT}]"
    options["memory_limit"].help = "Memory per worker pod, such as 16GB. [default: 2GiB per core]"
    options["scheduler"].hidden = True
    return command


@_override_settings_help
@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("--out", "-o", required=True, metavar="MODEL", help="A URL, or a path on a volume.")
@click.option("--image", required=True, metavar="IMAGE", help="Built from cluster/Dockerfile.")
@click.option("--image-pull-secret", metavar="SECRET", help="For a private registry.")
@click.option(
    "--volume",
    "volumes",
    multiple=True,
    metavar="CLAIM[:PATH]",
    help="A PersistentVolumeClaim to mount, by default at /data. May be repeated.",
)
@click.option(
    "--fs-group",
    type=_parse_fs_group,
    default="auto",
    metavar="GID|none",
    help=f"The group that owns the volumes. [default: {IMAGE_GROUP_ID}; none on OpenShift]",
)
@click.option("--s3-secret", metavar="SECRET", help="A Secret with AWS_ACCESS_KEY_ID etc.")
@click.option("--service-account", metavar="NAME", help="For storage that trusts a pod's identity.")
@click.option("--cpu", default=4, help="Cores per worker pod.", **_POSITIVE_INT)
@click.option("--max-workers", help="Scale between --workers and this many pods.", **_POSITIVE_INT)
@click.option(
    "--runner-memory",
    type=_parse_size,
    default="8GiB",
    metavar="SIZE",
    show_default=True,
    help="Memory of the runner's pod, and of the scheduler's.",
)
@click.option(
    "--scratch-size",
    type=_parse_size,
    default="8GiB",
    metavar="SIZE",
    show_default=True,
    help="Ephemeral storage that the runner and each worker request.",
)
@click.option("--name", metavar="NAME", help="The job's name. By default it is derived from MODEL.")
@click.option("--namespace", "-n", metavar="NAME", help="By default, that of the context.")
@click.option("--context", metavar="NAME", help="A kubeconfig context other than the current one.")
@click.option(
    "--start-timeout", default=900, help="Seconds that pods may take to start.", **_POSITIVE_INT
)
@click.option("--dry-run", is_flag=True, help="Print the manifests, and submit nothing.")
@add_settings_options
@quiet_option
def submit(
    corpus: tuple[str, ...],
    out: str,
    image: str,
    image_pull_secret: str | None,
    volumes: tuple[str, ...],
    fs_group: str,
    s3_secret: str | None,
    service_account: str | None,
    cpu: int,
    max_workers: int | None,
    runner_memory: int,
    scratch_size: int,
    name: str | None,
    namespace: str | None,
    context: str | None,
    start_timeout: int,
    dry_run: bool,
    config: str | None,
    quiet: bool,
    **flags: str | None,
) -> None:
    """Build a model on Kubernetes, and wait for the job to complete.

    Rerun the command to reattach to a running job, or to resume one that has stopped.
    """
    settings = create_settings(config, drop_unset_options(flags))
    job = JobSpec(
        name=name or derive_job_name(out),
        namespace=namespace,
        image=image,
        image_pull_secret=image_pull_secret,
        service_account=service_account,
        worker_count=(
            settings.workers or min(_DEFAULT_WORKER_COUNT, max_workers or _DEFAULT_WORKER_COUNT)
        ),
        max_worker_count=max_workers,
        worker_cpu_count=cpu,
        worker_memory_bytes=int(settings.memory_limit or cpu * _DEFAULT_BYTES_PER_CPU),
        runner_memory_bytes=runner_memory,
        scratch_bytes=scratch_size,
        volumes=tuple(map(Volume.from_option, volumes)),
        fs_group=int(fs_group) if fs_group.isdigit() else _NAMED_FS_GROUPS[fs_group],
        s3_secret=s3_secret,
        start_timeout_seconds=start_timeout,
    )
    build = BuildSpec.from_arguments(corpus, out, settings, job.volumes)
    if dry_run:
        click.echo(serialise_manifests(create_manifests(build, job)), nl=False)
        return
    client = KubernetesClient(namespace, context)
    if job.volumes and fs_group == "auto" and client.is_openshift():
        job = replace(job, fs_group=None)  # OpenShift assigns a group, and rejects any other.
    with show_progress(not quiet):
        _run_submission(Submission(client, create_manifests(build, job), start_timeout))


def _run_submission(submission: Submission) -> None:
    try:
        submission.run_job()
    except KeyboardInterrupt:
        click.echo(f"{REATTACH_HINT} To stop it: {submission.stop_command}", err=True)
        raise click.exceptions.Exit(130) from None
