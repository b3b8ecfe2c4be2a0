apiVersion: v1
kind: Service
metadata:
  name: r1-odd-name-3f87c9c5-head-svc
  namespace: team
  labels:
    ray.io/identifier: 1.odd-name-head
    ray.io/cluster: 1.odd-name
    ray.io/node-type: head
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: 1.odd-name
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  clusterIP: None
  type: ClusterIP
  selector:
    ray.io/cluster: 1.odd-name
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
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: r1-odd-name-3f87c9c5-head
  namespace: team
  labels:
    ray.io/cluster: 1.odd-name
    ray.io/node-type: head
    ray.io/group: headgroup
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: 1.odd-name
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 1
  serviceName: r1-odd-name-3f87c9c5-head-svc
  podManagementPolicy: Parallel
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: 1.odd-name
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
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: 1.odd-name
        ray.io/group: headgroup
        ray.io/identifier: 1.odd-name-head
        ray.io/is-ray-node: 'yes'
        ray.io/node-type: head
    spec:
      containers:
      - args:
        - ray
        - start
        - --head
        - --include-dashboard=false
        - --dashboard-host=0.0.0.0
        - --block
        - --node-name=$(RAY_CLOUD_INSTANCE_ID)
        - --metrics-export-port=8080
        - --dashboard-agent-listen-port=52365
        - --redis-password=$(REDIS_PASSWORD)
        - --num-gpus=0
        command:
        - /bin/bash
        - -c
        - 'made_for=team

          if [ "$$RAY_POD_NAMESPACE" != "$${made_for:?}" ]; then

          echo "This pod was made for another namespace, so it waits for the operator to replace it." >&2

          exit 1

          fi

          lock_program=<lock_key.py>

          lock_key() { "$$(command -v python || command -v python3)" -I -c "$${lock_program:?}" "$$@"; }

          trap ''exit 0'' TERM

          lock_key take "$$@" &

          wait $$! || exit

          trap ''lock_key release "$$@"'' EXIT

          { lock_key hold "$$@"; kill $$$$; } &

          beside_program=<beside_ray.py>

          beside_tasks="{\"store\": [<upload_guard.py>, \"/dev/shm/ray-store-0f0f0f0f-0000-4000-8000-000000000001\", \"external\",
          0, \"\", \"\"], \"pause\": [6379, \"/dev/shm/ray-clients-0f0f0f0f-0000-4000-8000-000000000001\"]}"

          "$$(command -v python || command -v python3)" -I -c "$${beside_program:?}" "$${beside_tasks:?}" &

          guard_folder=/dev/shm/ray-store-0f0f0f0f-0000-4000-8000-000000000001

          export PYTHONPATH="$${guard_folder:?}$${PYTHONPATH:+:$$PYTHONPATH}"

          trap ''exit 0'' TERM

          [ "$$(ulimit -Sn)" -ge 65536 ] 2>/dev/null || ulimit -Sn 65536 2>/dev/null || ulimit -Sn hard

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
          value: 1.odd-name
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: disabled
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
        - name: REDIS_PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: redis
        - name: RAY_REDIS_ADDRESS
          value: redis:6379
        - name: RAY_external_storage_namespace
          value: shared
        - name: KUBERAY_GEN_RAY_START_CMD
          value: ray start --head --include-dashboard=false --dashboard-host=0.0.0.0 --block --node-name="$$RAY_CLOUD_INSTANCE_ID"
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --redis-password="$$REDIS_PASSWORD" --num-gpus=0
        - name: RAY_OPERATOR_POD_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.uid
        - name: RAY_POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: rayproject/ray:2.60.0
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
          periodSeconds: 1
          timeoutSeconds: 10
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
      volumes:
      - emptyDir:
          medium: Memory
        name: shared-mem
