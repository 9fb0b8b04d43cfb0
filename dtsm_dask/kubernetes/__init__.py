"""Builds as jobs of the Dask Kubernetes operator: manifests, submission and the runner."""
