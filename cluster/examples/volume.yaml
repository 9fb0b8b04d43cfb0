# dtsm submit /data/BNC/Texts --out /data/models/bnc --window 13 --min-count 5 --keep-words verbs.txt --image registry.example/dtsm:0.1 --volume corpora --dry-run
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dtsm-bnc-ae3b67
  labels:
    app.kubernetes.io/name: dtsm
spec:
  job:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: runner
        image: registry.example/dtsm:0.1
        command:
        - python
        - -m
        - dtsm_dask.kubernetes.runner
        args:
        - --out=/data/models/bnc
        - '--settings={"keep_words": "/dtsm/word-lists/keep_words", "window": 13, "min_count": 5}'
        - --start-timeout=900
        - --scratch=/dtsm/scratch
        - --word-lists=/dtsm/word-lists
        - --result-file=/dev/termination-log
        - --
        - /data/BNC/Texts
        terminationMessagePath: /dev/termination-log
        resources:
          requests:
            cpu: '1'
            memory: 8Gi
            ephemeral-storage: 8Gi
          limits:
            cpu: '1'
            memory: 8Gi
        env:
        - name: TMPDIR
          value: /dtsm/scratch
        - name: NUMBA_CACHE_DIR
          value: /dtsm/scratch/numba
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: scratch
          mountPath: /dtsm/scratch
        - name: data-0
          mountPath: /data
        - name: word-lists
          mountPath: /dtsm/word-lists
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      automountServiceAccountToken: false
      enableServiceLinks: false
      volumes:
      - name: scratch
        emptyDir: {}
      - name: data-0
        persistentVolumeClaim:
          claimName: corpora
      - name: word-lists
        projected:
          sources:
          - configMap:
              name: dtsm-bnc-ae3b67
  cluster:
    spec:
      scheduler:
        spec:
          containers:
          - name: scheduler
            image: registry.example/dtsm:0.1
            command:
            - dask
            - scheduler
            ports:
            - name: tcp-comm
              containerPort: 8786
            - name: http-dashboard
              containerPort: 8787
            readinessProbe:
              httpGet:
                port: http-dashboard
                path: /health
              periodSeconds: 5
              timeoutSeconds: 10
            resources:
              requests:
                cpu: '1'
                memory: 8Gi
                ephemeral-storage: 1Gi
              limits:
                cpu: '1'
                memory: 8Gi
            env:
            - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
              value: '["distributed.http.health", "distributed.http.statics", "distributed.http.scheduler.api", "distributed.http.scheduler.info", "distributed.http.scheduler.json", "distributed.http.scheduler.prometheus"]'
            - name: TMPDIR
              value: /dtsm/scratch
            - name: NUMBA_CACHE_DIR
              value: /dtsm/scratch/numba
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
            volumeMounts:
            - name: scratch
              mountPath: /dtsm/scratch
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          automountServiceAccountToken: false
          enableServiceLinks: false
          volumes:
          - name: scratch
            emptyDir: {}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: dtsm-bnc-ae3b67
            dask.org/component: scheduler
          ports:
          - name: tcp-comm
            port: 8786
            targetPort: tcp-comm
          - name: http-dashboard
            port: 8787
            targetPort: http-dashboard
      worker:
        replicas: 4
        spec:
          containers:
          - name: worker
            image: registry.example/dtsm:0.1
            command:
            - dask
            - worker
            args:
            - --name=$(DASK_WORKER_NAME)
            - --nworkers=1
            - --nthreads=4
            - --memory-limit=8589934592
            resources:
              requests:
                cpu: '4'
                memory: 8Gi
                ephemeral-storage: 8Gi
              limits:
                cpu: '4'
                memory: 8Gi
            env:
            - name: TMPDIR
              value: /dtsm/scratch
            - name: NUMBA_CACHE_DIR
              value: /dtsm/scratch/numba
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
            volumeMounts:
            - name: scratch
              mountPath: /dtsm/scratch
            - name: data-0
              mountPath: /data
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
          automountServiceAccountToken: false
          enableServiceLinks: false
          volumes:
          - name: scratch
            emptyDir: {}
          - name: data-0
            persistentVolumeClaim:
              claimName: corpora
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dtsm-bnc-ae3b67
  labels:
    app.kubernetes.io/name: dtsm
data:
  keep_words: '# Verbs to keep on all three axes, however rare.

    say

    make

    exercise

    '
