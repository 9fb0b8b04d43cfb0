"""The settings that an encoding job takes. ``dtsm --help`` imports them without the job."""

from dtsm_dask.config.settings import Settings

JOB_SETTINGS = (
    *(name for name in Settings().get_group_settings("tokens") if name != "language"),
    "workers",
    "memory_limit",
    "scheduler",
)
