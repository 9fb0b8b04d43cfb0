# The integration tests require the Kubernetes binaries. Run them with `make test-kubernetes`.
collect_ignore = ["integration"]
