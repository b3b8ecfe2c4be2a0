apiVersion: v1
kind: Secret
metadata:
  name: plain
  namespace: team
  labels:
    ray.io/cluster: plain
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/token-fingerprint: 43480e4b
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: plain
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
type: Opaque
data:
  auth_token: bm90LWEtcmVhbC10b2tlbg==
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: plain-gcs-pvc
  namespace: team
  labels:
    ray.io/cluster: plain
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/redis-writer: '{}'
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: plain
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
apiVersion: v1
kind: Service
metadata:
  name: plain-head-svc
  namespace: team
  labels:
    ray.io/identifier: plain-head
    ray.io/cluster: plain
    ray.io/node-type: head
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: plain
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  clusterIP: None
  type: ClusterIP
  selector:
    ray.io/cluster: plain
    ray.io/node-type: head
  ports:
  - name: gcs-server
    protocol: TCP
    port: 6379
  - name: dashboard
    protocol: TCP
    port: 8265
  - name: client
    protocol: TCP
    port: 10001
  - name: serve
    protocol: TCP
    port: 8000
  - name: metrics
    protocol: TCP
    port: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: plain-gcs-svc
  namespace: team
  labels:
    ray.io/cluster: plain
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: plain
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  selector:
    ray.io/cluster: plain
    ray.io/node-type: head
  ports:
  - name: tcp-gcs
    port: 6379
    protocol: TCP
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: plain-head
  namespace: team
  labels:
    ray.io/cluster: plain
    ray.io/node-type: head
    ray.io/group: headgroup
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: plain
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 1
  serviceName: plain-head-svc
  podManagementPolicy: Parallel
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: plain
      ray.io/node-type: head
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
        kubectl.kubernetes.io/default-container: ray
        ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
        ray.io/gcs-link: 'true'
        ray.io/store-lock: 'true'
        ray.io/waits-for-jobs: '300'
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: plain
        ray.io/group: headgroup
        ray.io/identifier: plain-head
        ray.io/is-ray-node: 'yes'
        ray.io/node-type: head
    spec:
      containers:
      - args:
        - ray
        - start
        - --head
        - --include-dashboard=true
        - --dashboard-host=0.0.0.0
        - --block
        - --node-name=$(RAY_CLOUD_INSTANCE_ID)
        - --metrics-export-port=8080
        - --dashboard-agent-listen-port=52365
        - --num-cpus=1
        - --num-gpus=0
        - --memory=2147483648
        - --object-store-memory=644245094
        command:
        - /bin/bash
        - -c
        - 'made_for=team

          if [ "$$RAY_POD_NAMESPACE" != "$${made_for:?}" ]; then

          echo "This pod was made for another namespace, so it waits for the operator to replace it." >&2

          exit 1

          fi

          beside_program=<beside_ray.py>

          beside_tasks="{\"store\": [<upload_guard.py>, \"/dev/shm/ray-store-0f0f0f0f-0000-4000-8000-000000000001\", \"ours\",
          536870912, \"/var/log/ray-jobs\", \"\"], \"logs\": [8265, \"localhost\", \"\"], \"pause\": [6379, \"/dev/shm/ray-clients-0f0f0f0f-0000-4000-8000-000000000001\"],
          \"lookup\": [16379]}"

          "$$(command -v python || command -v python3)" -I -c "$${beside_program:?}" "$${beside_tasks:?}" &

          guard_folder=/dev/shm/ray-store-0f0f0f0f-0000-4000-8000-000000000001

          export PYTHONPATH="$${guard_folder:?}$${PYTHONPATH:+:$$PYTHONPATH}"

          trap ''exit 0'' TERM

          [ "$$(ulimit -Sn)" -ge 65536 ] 2>/dev/null || ulimit -Sn 65536 2>/dev/null || ulimit -Sn hard

          redis_port=16379

          redis_has_password=False

          log_in() { [ "$${redis_has_password:?}" = False ] || { echo "AUTH $$REDIS_PASSWORD" >&3 && read -r -u 3; }; }

          answers() { log_in && echo PING >&3 && read -r -u 3 && [[ $$REPLY == +PONG* ]]; }

          until answers 2>/dev/null 3<>"/dev/tcp/127.0.0.1/$${redis_port:?}"; do sleep 0.1; done

          quick_program="<quick_start.py>"

          is_rays_own() {

          [ "$$(grep -cvE ''^(#|$$|import (re|sys)$$|from ray.scripts.scripts import main$$|if __name__| .*sys.argv.0| +sys.exit.main...$$)''
          "$$1")" = 0 ] &&

          read -r <"$$1" && [[ $$REPLY =~ ^#!/[^\ ]*/python[0-9.]*$$ ]]

          }

          if [ "$$1" = ray ] && [ "$$(type -t ray)" = file ] && is_rays_own "$$(type -P ray)"; then

          set -- "$${REPLY#??}" -c ''import os, sys; sys.path[0] = sys.path[0] or os.path.dirname(os.path.realpath(sys.argv[2]));
          exec(sys.argv.pop(1))'' "$${quick_program:?}" "$$(type -P ray)" "$${@:2}"

          fi

          [ -z "$${RAY_START_ULIMIT_OPEN_FILES-}" ] || ulimit -n "$$RAY_START_ULIMIT_OPEN_FILES" || ulimit -Sn hard

          set -m; "$$@" & set +m

          trap ''kill $$!; while kill -0 $$! && grep -qsx raylet /proc/[0-9]*/comm; do sleep 0.1; done; exit 0'' TERM

          wait $$!

          code=$$?

          [ "$${code:?}" = 0 ] || (

          LC_ALL=C

          log_in && printf ''*3\r\n'' >&3

          for word in HDEL "RAY$${RAY_external_storage_namespace:?}@KV" @namespace_dashboard:dashboard; do

          printf ''$$%d\r\n%s\r\n'' $${#word} "$$word" >&3

          done

          read -r -t 5 -u 3

          ) 2>/dev/null 3<>"/dev/tcp/127.0.0.1/$${redis_port:?}"

          versions_program=<versions.py>

          python -c "$${versions_program:?}" 2>/dev/null

          exit "$${code:?}"

          '
        - ray-launcher
        env:
        - name: RAY_RUNTIME_ENV_WORKING_DIR_CACHE_SIZE_GB
          value: '1'
        - name: RAY_RUNTIME_ENV_PY_MODULES_CACHE_SIZE_GB
          value: '1'
        - name: RAY_CLUSTER_NAME
          value: plain
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef:
              key: auth_token
              name: plain
        - name: RAY_ADDRESS
          value: 127.0.0.1:6379
        - name: RAY_PORT
          value: '6379'
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: RAY_NODE_TYPE_NAME
          value: headgroup
        - name: RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE
          value: '1'
        - name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S
          value: '0'
        - name: RAY_grpc_client_keepalive_time_ms
          value: '5000'
        - name: RAY_grpc_client_keepalive_timeout_ms
          value: '15000'
        - name: RAY_raylet_client_connect_timeout_milliseconds
          value: '200'
        - name: RAY_raylet_client_num_connect_attempts
          value: '50'
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: RAY_REDIS_ADDRESS
          value: 127.0.0.1:16379
        - name: RAY_external_storage_namespace
          value: default
        - name: KUBERAY_GEN_RAY_START_CMD
          value: ray start --head --include-dashboard=true --dashboard-host=0.0.0.0 --block --node-name="$$RAY_CLOUD_INSTANCE_ID"
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --num-cpus=1 --num-gpus=0 --memory=2147483648 --object-store-memory=644245094
        - name: RAY_OPERATOR_POD_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.uid
        - name: RAY_POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: rayproject/ray:2.60.0
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/bash
              - -c
              - '"$(command -v python || command -v python3)" -c "$0" "$1"

                shift

                exec "$@"

                '
              - <jobs_hook.py>
              - '{"seconds": 300, "host": "localhost", "port": 8265, "headService": "plain-head-svc.team.svc.cluster.local."}'
        livenessProbe:
          failureThreshold: 3
          periodSeconds: 5
          tcpSocket:
            port: 52365
          timeoutSeconds: 10
        name: ray
        ports:
        - containerPort: 8080
          name: metrics
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /api/gcs_healthz
            port: 8265
          periodSeconds: 1
          timeoutSeconds: 10
        resources:
          limits:
            cpu: '1'
            memory: 2Gi
        startupProbe:
          failureThreshold: 3600
          httpGet:
            path: /api/local_raylet_healthz
            port: 52365
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /dev/shm
          name: shared-mem
        - mountPath: /var/log/ray-jobs
          name: gcs-state
          subPath: job-logs
      initContainers:
      - command:
        - /bin/sh
        - -c
        - 'lock_file=/data/head.lock

          still_locked=''another head still has the lock on this store''

          if (umask 0; : >>"$${lock_file:?}"); then

          exec 9>>"$$lock_file"

          trap ''exit 0'' TERM

          tries=0

          until flock -n 9 || [ $$? != 1 ]; do

          tries=$$((tries + 1))

          [ $$tries -lt 120 ] || { echo "$${still_locked:?}"; exit 1; }

          sleep 1

          done

          fi

          exec "$$@"

          '
        - store-lock
        - redis-server
        - --bind
        - 127.0.0.1
        - --port
        - '16379'
        - --dir
        - /data
        - --appendonly
        - 'yes'
        - --appendfsync
        - always
        - --aof-load-truncated
        - 'yes'
        - --rdbcompression
        - 'no'
        - --save
        - ''
        - --timeout
        - '0'
        image: docker.io/library/redis:7.2
        name: redis
        resources:
          limits:
            cpu: 125m
            memory: 512Mi
          requests:
            cpu: 125m
            memory: 512Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 999
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /data
          name: gcs-state
      restartPolicy: Always
      securityContext:
        fsGroup: 100
        fsGroupChangePolicy: OnRootMismatch
      terminationGracePeriodSeconds: 330
      volumes:
      - emptyDir:
          medium: Memory
          sizeLimit: '2147483648'
        name: shared-mem
      - name: gcs-state
        persistentVolumeClaim:
          claimName: plain-gcs-pvc
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plain-workers
  namespace: team
  labels:
    ray.io/cluster: plain
    ray.io/node-type: worker
    ray.io/group: workers
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: plain
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 2
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: plain
      ray.io/node-type: worker
      ray.io/group: workers
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
        kubectl.kubernetes.io/default-container: ray
        ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
        ray.io/gcs-link: 'true'
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: plain
        ray.io/group: workers
        ray.io/identifier: plain-worker
        ray.io/is-ray-node: 'yes'
        ray.io/node-type: worker
    spec:
      containers:
      - args:
        - ray
        - start
        - --address=plain-gcs-svc.team.svc.cluster.local:6379
        - --block
        - --node-name=$(RAY_CLOUD_INSTANCE_ID)
        - --metrics-export-port=8080
        - --dashboard-agent-listen-port=52365
        - --num-cpus=1
        - --num-gpus=0
        - --memory=1073741824
        - --object-store-memory=322122547
        command:
        - /bin/bash
        - -c
        - 'made_for=team

          if [ "$$RAY_POD_NAMESPACE" != "$${made_for:?}" ]; then

          echo "This pod was made for another namespace, so it waits for the operator to replace it." >&2

          exit 1

          fi

          trap ''exit 0'' TERM

          [ "$$(ulimit -Sn)" -ge 65536 ] 2>/dev/null || ulimit -Sn 65536 2>/dev/null || ulimit -Sn hard

          quick_program="<quick_join.py>"

          is_rays_own() {

          [ "$$(grep -cvE ''^(#|$$|import (re|sys)$$|from ray.scripts.scripts import main$$|if __name__| .*sys.argv.0| +sys.exit.main...$$)''
          "$$1")" = 0 ] &&

          read -r <"$$1" && [[ $$REPLY =~ ^#!/[^\ ]*/python[0-9.]*$$ ]]

          }

          if [ "$$1" = ray ] && [ "$$(type -t ray)" = file ] && is_rays_own "$$(type -P ray)"; then

          set -- "$${REPLY#??}" -c ''import os, sys; sys.path[0] = sys.path[0] or os.path.dirname(os.path.realpath(sys.argv[2]));
          exec(sys.argv.pop(1))'' "$${quick_program:?}" "$$(type -P ray)" "$${@:2}"

          fi

          [ -z "$${RAY_START_ULIMIT_OPEN_FILES-}" ] || ulimit -n "$$RAY_START_ULIMIT_OPEN_FILES" || ulimit -Sn hard

          set -m; "$$@" & set +m

          trap ''kill $$!; while kill -0 $$! && grep -qsx raylet /proc/[0-9]*/comm; do sleep 0.1; done; exit 0'' TERM

          wait $$!

          code=$$?

          exit "$${code:?}"

          '
        - ray-launcher
        env:
        - name: RAY_CLUSTER_NAME
          value: plain
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef:
              key: auth_token
              name: plain
        - name: RAY_ADDRESS
          value: plain-gcs-svc.team.svc.cluster.local:6379
        - name: RAY_PORT
          value: '6379'
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: RAY_NODE_TYPE_NAME
          value: workers
        - name: RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE
          value: '1'
        - name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S
          value: '0'
        - name: RAY_grpc_client_keepalive_time_ms
          value: '5000'
        - name: RAY_grpc_client_keepalive_timeout_ms
          value: '15000'
        - name: RAY_raylet_client_connect_timeout_milliseconds
          value: '200'
        - name: RAY_raylet_client_num_connect_attempts
          value: '50'
        - name: NVIDIA_VISIBLE_DEVICES
          value: void
        - name: FQ_RAY_IP
          value: plain-head-svc.team.svc.cluster.local
        - name: RAY_IP
          value: plain-head-svc
        - name: RAY_gcs_rpc_server_reconnect_timeout_s
          value: '3600'
        - name: KUBERAY_GEN_RAY_START_CMD
          value: ray start --address=plain-gcs-svc.team.svc.cluster.local:6379 --block --node-name="$$RAY_CLOUD_INSTANCE_ID"
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --num-cpus=1 --num-gpus=0 --memory=1073741824 --object-store-memory=322122547
        - name: RAY_POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: rayproject/ray:2.60.0
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/bash
              - -c
              - 'exec "$(command -v python || command -v python3)" -c "$0" "$@"

                '
              - <drain_hook.py>
              - '{"seconds": 300, "head": false, "nodesService": "plain-nodes-svc.team.svc.cluster.local.", "report": "/dev/termination-log",
                "ownCommand": false, "hook": {}}'
        livenessProbe:
          failureThreshold: 3
          periodSeconds: 5
          tcpSocket:
            port: 52365
          timeoutSeconds: 10
        name: ray
        ports:
        - containerPort: 8080
          name: metrics
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /api/local_raylet_healthz
            port: 52365
          periodSeconds: 2
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 500m
            memory: 1Gi
        startupProbe:
          failureThreshold: 3600
          httpGet:
            path: /api/local_raylet_healthz
            port: 52365
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /dev/shm
          name: shared-mem
      restartPolicy: Always
      terminationGracePeriodSeconds: 330
      volumes:
      - emptyDir:
          medium: Memory
        name: shared-mem
