apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: full-gcs-pvc
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/redis-writer: '{}'
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 5Gi
  storageClassName: fast
---
apiVersion: v1
kind: Service
metadata:
  name: full-serve-svc
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  selector:
    ray.io/cluster: full
    ray.io/serve: 'true'
  ports:
  - name: serve
    port: 8000
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: full-head-ingress
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    nginx.ingress.kubernetes.io/ssl-redirect: 'true'
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  rules:
  - http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: front
            port:
              number: 8300
    host: ray.example.com
  tls:
  - secretName: certificate
  ingressClassName: nginx
---
apiVersion: v1
kind: Service
metadata:
  name: front
  namespace: team
  labels:
    tier: web
    ray.io/identifier: full-head
    ray.io/cluster: full
    ray.io/node-type: head
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    owner: data
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  ports:
  - name: extra
    protocol: TCP
    port: 9000
  - name: dashboard
    protocol: TCP
    port: 8300
  type: NodePort
  selector:
    ray.io/cluster: full
    ray.io/node-type: head
---
apiVersion: v1
kind: Service
metadata:
  name: full-inner-svc
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    ray.io/cluster: full
    ray.io/node-type: head
  ports:
  - name: gcs-server
    port: 6400
  - name: dashboard
    port: 8300
  - name: metrics
    port: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: full-gcs-svc
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  selector:
    ray.io/cluster: full
    ray.io/node-type: head
  ports:
  - name: tcp-gcs
    port: 6400
    protocol: TCP
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: full
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: full
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  resourceNames:
  - full
  verbs:
  - get
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: full
  namespace: team
  labels:
    ray.io/cluster: full
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: full
subjects:
- kind: ServiceAccount
  name: full
  namespace: team
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: full-headgroup-646d13ce
  namespace: team
  labels:
    ray.io/cluster: full
    ray.io/node-type: head
    ray.io/group: headgroup
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  podSelector:
    matchLabels:
      ray.io/cluster: full
      ray.io/node-type: head
      ray.io/group: headgroup
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - from:
    - podSelector:
        matchLabels:
          ray.io/cluster: full
  - from:
    - podSelector:
        matchLabels:
          ray.io/dashboard-client: full
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: ray-system
      podSelector:
        matchLabels:
          app.kubernetes.io/name: ray-operator
    ports:
    - protocol: TCP
      port: 8300
  egress:
  - to:
    - podSelector:
        matchLabels:
          ray.io/cluster: full
  - ports:
    - protocol: UDP
      port: 53
    - protocol: TCP
      port: 53
  - ports:
    - port: 6443
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: full-gpu-53cccf79
  namespace: team
  labels:
    ray.io/cluster: full
    ray.io/node-type: worker
    ray.io/group: gpu
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  podSelector:
    matchLabels:
      ray.io/cluster: full
      ray.io/node-type: worker
      ray.io/group: gpu
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - from:
    - podSelector:
        matchLabels:
          ray.io/cluster: full
  - ports:
    - port: 8080
  egress:
  - to:
    - podSelector:
        matchLabels:
          ray.io/cluster: full
  - ports:
    - protocol: UDP
      port: 53
    - protocol: TCP
      port: 53
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: full-head
  namespace: team
  labels:
    ray.io/cluster: full
    ray.io/node-type: head
    ray.io/group: headgroup
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 1
  serviceName: front
  podManagementPolicy: Parallel
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: full
      ray.io/node-type: head
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
        kubectl.kubernetes.io/default-container: ray
        ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
        ray.io/gcs-link: 'true'
        ray.io/second-choice: 'true'
        ray.io/store-lock: 'true'
        ray.io/waits-for-jobs: '300'
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: full
        ray.io/group: headgroup
        ray.io/identifier: full-head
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
        - --port=6400
        - --dashboard-port=8300
        - --system-config={"a":1}
        - --num-cpus=0
        - --num-gpus=0
        - --memory=4294967296
        - --object-store-memory=1288490188
        - --no-monitor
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
          2147483648, \"/var/log/ray-jobs\", \"\"], \"logs\": [8300, \"localhost\", \"\"], \"pause\": [6400, \"/dev/shm/ray-clients-0f0f0f0f-0000-4000-8000-000000000001\"],
          \"lookup\": [16379]}"

          "$$(command -v python || command -v python3)" -I -c "$${beside_program:?}" "$${beside_tasks:?}" &

          guard_folder=/dev/shm/ray-store-0f0f0f0f-0000-4000-8000-000000000001

          export PYTHONPATH="$${guard_folder:?}$${PYTHONPATH:+:$$PYTHONPATH}"

          trap ''exit 0'' TERM

          [ "$$(ulimit -Sn)" -ge 65536 ] 2>/dev/null || ulimit -Sn 65536 2>/dev/null || ulimit -Sn hard

          { pip install numpy

          } || exit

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
          value: full
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef:
              key: auth_token
              name: mine
        - name: RAY_ADDRESS
          value: 127.0.0.1:6400
        - name: RAY_PORT
          value: '6400'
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
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --port=6400 --dashboard-port=8300 '--system-config={"a":1}'
            --num-cpus=0 --num-gpus=0 --memory=4294967296 --object-store-memory=1288490188 --no-monitor
        - name: RAY_enable_autoscaler_v2
          value: '1'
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
              - '{"seconds": 300, "host": "localhost", "port": 8300, "headService": "front.team.svc.cluster.local."}'
        livenessProbe:
          failureThreshold: 3
          periodSeconds: 5
          tcpSocket:
            port: 52365
          timeoutSeconds: 10
        name: ray
        ports:
        - containerPort: 8265
          name: dashboard
        - containerPort: 8080
          name: metrics
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /api/gcs_healthz
            port: 8300
          periodSeconds: 1
          timeoutSeconds: 10
        resources:
          limits:
            cpu: 1500m
            memory: 4Gi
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
          subPath: ray/job-logs
        - mountPath: /tmp/ray
          name: ray-logs
      - image: redis:7
        name: redis
      - args:
        - /bin/bash
        - -c
        - 'exec "$$(command -v python || command -v python3)" -c "$$0" "$$@"

          '
        - <autoscaler_adapter.py>
        - ray
        - kuberay-autoscaler
        - --cluster-name
        - full
        - --cluster-namespace
        - team
        - --gcs-address
        - 127.0.0.1:6400
        command:
        - /bin/bash
        - -c
        - 'trap ''exit 0'' TERM

          "$$@" &

          wait $$!

          '
        - autoscaler-launcher
        env:
        - name: RAY_CLUSTER_NAME
          value: full
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef:
              key: auth_token
              name: mine
        - name: RAY_enable_autoscaler_v2
          value: '1'
        - name: RAY_HEAD_POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: KUBERAY_CRD_VER
          value: v1
        - name: KUBERAY_GEN_AUTOSCALER_START_CMD
          value: ray kuberay-autoscaler --cluster-name full --cluster-namespace team --gcs-address 127.0.0.1:6400
        - name: EXTRA
          value: '1'
        envFrom:
        - configMapRef:
            name: settings
        image: rayproject/ray:2.60.0
        imagePullPolicy: Always
        name: autoscaler
        resources:
          limits:
            cpu: 500m
            memory: 512Mi
          requests:
            cpu: 500m
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp/ray
          name: ray-logs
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
        - --maxclients
        - '500'
        image: docker.io/library/redis:7.2
        name: ray-redis
        resources:
          limits:
            cpu: '1'
            memory: 2Gi
          requests:
            cpu: 50m
            memory: 64Mi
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
          subPath: ray
      restartPolicy: Always
      securityContext:
        fsGroup: 100
        fsGroupChangePolicy: OnRootMismatch
      serviceAccount: full
      serviceAccountName: full
      terminationGracePeriodSeconds: 330
      volumes:
      - emptyDir:
          medium: Memory
          sizeLimit: '4294967296'
        name: shared-mem
      - name: gcs-state
        persistentVolumeClaim:
          claimName: full-gcs-pvc
      - emptyDir: {}
        name: ray-logs
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: full-gpu
  namespace: team
  labels:
    ray.io/cluster: full
    ray.io/node-type: worker
    ray.io/group: gpu
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: full
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 4
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: full
      ray.io/node-type: worker
      ray.io/group: gpu
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: ray
        ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
        ray.io/gcs-link: 'true'
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: full
        ray.io/group: gpu
        ray.io/identifier: full-worker
        ray.io/is-ray-node: 'yes'
        ray.io/market-type: spot
        ray.io/node-type: worker
    spec:
      containers:
      - args:
        - ray
        - start
        - --address=full-gcs-svc.team.svc.cluster.local:6400
        - --block
        - --node-name=$(RAY_CLOUD_INSTANCE_ID)
        - --metrics-export-port=8080
        - --dashboard-agent-listen-port=52365
        - --num-cpus=4
        - --num-gpus=3
        - --memory=17179869184
        - --object-store-memory=5153960755
        - --resources={"licence":2}
        - --labels=ray.io/market-type=spot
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
          value: full
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef:
              key: auth_token
              name: mine
        - name: RAY_ADDRESS
          value: full-gcs-svc.team.svc.cluster.local:6400
        - name: RAY_PORT
          value: '6400'
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: RAY_NODE_TYPE_NAME
          value: gpu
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
        - name: FQ_RAY_IP
          value: full-inner-svc.team.svc.cluster.local
        - name: RAY_IP
          value: full-inner-svc
        - name: RAY_gcs_rpc_server_reconnect_timeout_s
          value: '3600'
        - name: TWICE
          value: last
        - name: KUBERAY_GEN_RAY_START_CMD
          value: ray start --address=full-gcs-svc.team.svc.cluster.local:6400 --block --node-name="$$RAY_CLOUD_INSTANCE_ID"
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --num-cpus=4 --num-gpus=3 --memory=17179869184
            --object-store-memory=5153960755 '--resources={"licence":2}' --labels=ray.io/market-type=spot
        - name: RAY_POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: rayproject/ray:2.60.0-gpu
        lifecycle:
          preStop:
            exec:
              command:
              - /bin/bash
              - -c
              - 'exec "$(command -v python || command -v python3)" -c "$0" "$@"

                '
              - <own_drain_hook.py>
              - '{"seconds": 20, "head": false, "nodesService": "full-nodes-svc.team.svc.cluster.local.", "report": "/dev/termination-log",
                "ownCommand": false, "hook": {"httpGet": {"path": "/stop", "port": 9001}}}'
        livenessProbe:
          failureThreshold: 3
          periodSeconds: 5
          tcpSocket:
            port: 52365
          timeoutSeconds: 10
        name: ray
        ports:
        - containerPort: 9001
          name: admin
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
          limits:
            cpu: 4
            memory: 16Gi
            nvidia.com/gpu: 1
            nvidia.com/mig-1g.5gb: 2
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
      dnsPolicy: ClusterFirstWithHostNet
      hostNetwork: true
      initContainers:
      - env:
        - name: FQ_RAY_IP
          value: full-inner-svc.team.svc.cluster.local
        - name: RAY_IP
          value: full-inner-svc
        image: busybox
        name: prepare
        terminationMessagePolicy: FallbackToLogsOnError
      restartPolicy: Always
      terminationGracePeriodSeconds: 25
      volumes:
      - emptyDir:
          medium: Memory
          sizeLimit: '17179869184'
        name: shared-mem
  paused: false
