# A Dask scheduler or worker executes any code that it receives, without authentication.
# This policy denies ingress from other pods to those of `dtsm submit`. Apply it once per namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dtsm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: dtsm
  policyTypes: [Ingress]
  ingress:
    # Runner, scheduler and workers. Workers listen on random ports.
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: dtsm
    # The operator queries the scheduler for the target worker count. Set its namespace here.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
          podSelector:
            matchLabels:
              app.kubernetes.io/name: dask-kubernetes-operator
      ports:
        - port: 8786
        - port: 8787
