"""A job's name, image, resources and volumes. None of these affects the model that it builds."""

import hashlib
import posixpath
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from dtsm_dask.errors import SettingsError

_RESERVED_DIRECTORY = PurePosixPath("/dtsm")
SCRATCH_DIRECTORY = f"{_RESERVED_DIRECTORY}/scratch"
WORD_LIST_DIRECTORY = f"{_RESERVED_DIRECTORY}/word-lists"
# The scheduler's Service is named "NAME-scheduler", a DNS label of at most 63 characters.
_JOB_NAME_PATTERN = re.compile(r"[a-z]([-a-z0-9]{0,51}[a-z0-9])?")


@dataclass(frozen=True)
class Volume:
    """A PersistentVolumeClaim and its mount path in the pods."""

    claim_name: str
    mount_path: PurePosixPath

    @classmethod
    def from_option(cls, option: str) -> Volume:
        """Parse ``CLAIM[:PATH]``, the value of ``--volume``."""
        claim_name, _, path = option.partition(":")
        mount_path = PurePosixPath(posixpath.normpath(path or "/data"))
        if not claim_name or not mount_path.is_absolute() or "/" in claim_name:
            raise SettingsError(
                f"--volume {option}: expected CLAIM or CLAIM:/PATH, "
                "where CLAIM is the name of a PersistentVolumeClaim."
            )
        if (
            mount_path.is_relative_to(_RESERVED_DIRECTORY)
            or mount_path in _RESERVED_DIRECTORY.parents
        ):
            raise SettingsError(
                f"--volume {option}: {_RESERVED_DIRECTORY} is reserved for the job. "
                "Choose another mount path."
            )
        return cls(claim_name, mount_path)

    def contains_path(self, path: str) -> bool:
        return PurePosixPath(posixpath.normpath(path)).is_relative_to(self.mount_path)


@dataclass(frozen=True)
class JobSpec:
    """The validated options of ``dtsm submit`` that configure the pods."""

    name: str
    namespace: str | None
    image: str
    image_pull_secret: str | None
    service_account: str | None
    worker_count: int
    max_worker_count: int | None
    worker_cpu_count: int
    worker_memory_bytes: int
    runner_memory_bytes: int
    scratch_bytes: int
    volumes: tuple[Volume, ...]
    fs_group: int | None
    s3_secret: str | None
    start_timeout_seconds: int

    def __post_init__(self) -> None:
        if not _JOB_NAME_PATTERN.fullmatch(self.name):
            raise SettingsError(
                f"--name {self.name}: expected at most 53 lower-case letters, digits and hyphens, "
                "starting with a letter and not ending with a hyphen."
            )
        if not re.fullmatch(r"\S+", self.image):
            raise SettingsError(
                f"--image {self.image!r}: expected an image reference such as REGISTRY/dtsm:TAG."
            )
        if self.max_worker_count is not None and self.max_worker_count < self.worker_count:
            raise SettingsError(
                f"--max-workers {self.max_worker_count} is less than --workers "
                f"{self.worker_count}. Increase --max-workers or decrease --workers."
            )
        if len({volume.mount_path for volume in self.volumes}) < len(self.volumes):
            raise SettingsError(
                "Two volumes have the same mount path. Pass distinct paths as CLAIM:/PATH."
            )


def derive_job_name(output_location: str) -> str:
    """Return a name that depends only on ``output_location``, so that a rerun finds its job."""
    output_location = output_location.rstrip("/")
    words = re.findall(r"[a-z0-9]+", posixpath.basename(output_location).lower())
    digest = hashlib.sha256(output_location.encode(errors="replace")).hexdigest()[:6]
    return "-".join(["dtsm", *words])[:30].rstrip("-") + f"-{digest}"
