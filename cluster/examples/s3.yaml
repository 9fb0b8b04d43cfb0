# dtsm submit 's3://corpora/ukwac/*.xml.gz' --out s3://models/ukwac --window 2 --min-count 2 --rank 256 --image registry.example/dtsm:0.1 --s3-secret s3 --workers 8 --max-workers 16 --cpu 8 --memory-limit 16GiB --dry-run
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dtsm-ukwac-a97a2b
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
        - --out=s3://models/ukwac
        - '--settings={"window": 2, "min_count": 2, "rank": 256}'
        - --start-timeout=900
        - --scratch=/dtsm/scratch
        - --result-file=/dev/termination-log
        - --
        - s3://corpora/ukwac/*.xml.gz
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
        envFrom:
        - secretRef:
            name: s3
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      automountServiceAccountToken: false
      enableServiceLinks: false
      volumes:
      - name: scratch
        emptyDir: {}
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
            dask.org/cluster-name: dtsm-ukwac-a97a2b
            dask.org/component: scheduler
          ports:
          - name: tcp-comm
            port: 8786
            targetPort: tcp-comm
          - name: http-dashboard
            port: 8787
            targetPort: http-dashboard
      worker:
        replicas: 8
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
            - --nthreads=8
            - --memory-limit=17179869184
            resources:
              requests:
                cpu: '8'
                memory: 16Gi
                ephemeral-storage: 8Gi
              limits:
                cpu: '8'
                memory: 16Gi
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
            envFrom:
            - secretRef:
                name: s3
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          automountServiceAccountToken: false
          enableServiceLinks: false
          volumes:
          - name: scratch
            emptyDir: {}
---
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: dtsm-ukwac-a97a2b
  labels:
    app.kubernetes.io/name: dtsm
spec:
  cluster: dtsm-ukwac-a97a2b
  minimum: 8
  maximum: 16
