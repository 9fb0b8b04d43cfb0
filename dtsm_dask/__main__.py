import sys

from dtsm_dask.cli.main import run_program

sys.exit(run_program())
