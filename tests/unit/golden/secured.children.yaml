apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: secured-gcs-pvc
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/redis-writer: '{}'
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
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
  name: secured-head-svc
  namespace: team
  labels:
    ray.io/identifier: secured-head
    ray.io/cluster: secured
    ray.io/node-type: head
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  clusterIP: None
  type: ClusterIP
  selector:
    ray.io/cluster: secured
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
  name: secured-gcs-svc
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  selector:
    ray.io/cluster: secured
    ray.io/node-type: head
  ports:
  - name: tcp-gcs
    port: 6379
    protocol: TCP
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: secured
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: secured
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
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
  - secured
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: secured
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: secured
subjects:
- kind: ServiceAccount
  name: secured
  namespace: team
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: secured-ray-client
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: secured-ray-pods
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: secured-ray-client
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
rules:
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  resourceNames:
  - secured
  verbs:
  - ray:write
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: secured-ray-client
  namespace: team
  labels:
    ray.io/cluster: secured
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: secured-ray-client
subjects:
- kind: ServiceAccount
  name: secured
  namespace: team
- kind: ServiceAccount
  name: secured-ray-client
  namespace: team
- kind: ServiceAccount
  name: secured-ray-pods
  namespace: team
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: secured-head
  namespace: team
  labels:
    ray.io/cluster: secured
    ray.io/node-type: head
    ray.io/group: headgroup
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 1
  serviceName: secured-head-svc
  podManagementPolicy: Parallel
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: secured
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
        ray.io/token-account: secured
        ray.io/waits-for-jobs: '300'
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: secured
        ray.io/group: headgroup
        ray.io/identifier: secured-head
        ray.io/is-ray-node: 'yes'
        ray.io/node-type: head
    spec:
      automountServiceAccountToken: true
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
          2147483648, \"/var/log/ray-jobs\", \"\"], \"logs\": [8265, \"localhost\", \"\"], \"pause\": [6379, \"/dev/shm/ray-clients-0f0f0f0f-0000-4000-8000-000000000001\"],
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
        - name: RAY_USE_TLS
          value: '1'
        - name: RAY_TLS_SERVER_CERT
          value: /etc/ray/tls/tls.crt
        - name: RAY_TLS_SERVER_KEY
          value: /etc/ray/tls/tls.key
        - name: RAY_TLS_CA_CERT
          value: /etc/ray/tls/ca.crt
        - name: RAY_enable_ray_event
          value: 'true'
        - name: RAY_enable_core_worker_ray_event_to_aggregator
          value: 'true'
        - name: RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR
          value: http://localhost:8084/v1/events
        - name: RAY_DASHBOARD_AGGREGATOR_AGENT_EXPOSABLE_EVENT_TYPES
          value: TASK_DEFINITION_EVENT,TASK_LIFECYCLE_EVENT,ACTOR_DEFINITION_EVENT,ACTOR_LIFECYCLE_EVENT,DRIVER_JOB_DEFINITION_EVENT,DRIVER_JOB_LIFECYCLE_EVENT,NODE_DEFINITION_EVENT,NODE_LIFECYCLE_EVENT,ACTOR_TASK_DEFINITION_EVENT,TASK_PROFILE_EVENT
        - name: RAY_DASHBOARD_AGGREGATOR_AGENT_PUBLISHER_HTTP_ENDPOINT_EXPOSABLE_EVENT_TYPES
          value: TASK_DEFINITION_EVENT,TASK_LIFECYCLE_EVENT,ACTOR_DEFINITION_EVENT,ACTOR_LIFECYCLE_EVENT,DRIVER_JOB_DEFINITION_EVENT,DRIVER_JOB_LIFECYCLE_EVENT,NODE_DEFINITION_EVENT,NODE_LIFECYCLE_EVENT,ACTOR_TASK_DEFINITION_EVENT,TASK_PROFILE_EVENT
        - name: RAY_RUNTIME_ENV_WORKING_DIR_CACHE_SIZE_GB
          value: '1'
        - name: RAY_RUNTIME_ENV_PY_MODULES_CACHE_SIZE_GB
          value: '1'
        - name: RAY_CLUSTER_NAME
          value: secured
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_ENABLE_K8S_TOKEN_AUTH
          value: 'true'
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
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --num-cpus=1 --num-gpus=0 --no-monitor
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
              - '{"seconds": 300, "host": "localhost", "port": 8265, "headService": "secured-head-svc.team.svc.cluster.local."}'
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
            cpu: 1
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
        - mountPath: /tmp/ray
          name: ray-logs
        - mountPath: /etc/ray/tls
          name: ray-tls
          readOnly: true
        - mountPath: /var/run/secrets/ray.io/serviceaccount
          name: ray-token
          readOnly: true
      - args:
        - /bin/bash
        - -c
        - 'exec "$$(command -v python || command -v python3)" -c "$$0" "$$@"

          '
        - <autoscaler_adapter.py>
        - ray
        - kuberay-autoscaler
        - --cluster-name
        - secured
        - --cluster-namespace
        - team
        command:
        - /bin/bash
        - -c
        - 'trap ''exit 0'' TERM

          "$$@" &

          wait $$!

          '
        - autoscaler-launcher
        env:
        - name: RAY_USE_TLS
          value: '1'
        - name: RAY_TLS_SERVER_CERT
          value: /etc/ray/tls/tls.crt
        - name: RAY_TLS_SERVER_KEY
          value: /etc/ray/tls/tls.key
        - name: RAY_TLS_CA_CERT
          value: /etc/ray/tls/ca.crt
        - name: RAY_CLUSTER_NAME
          value: secured
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_ENABLE_K8S_TOKEN_AUTH
          value: 'true'
        - name: RAY_enable_autoscaler_v2
          value: '1'
        - name: RAY_HEAD_POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: KUBERAY_CRD_VER
          value: v1
        - name: KUBERAY_GEN_AUTOSCALER_START_CMD
          value: ray kuberay-autoscaler --cluster-name secured --cluster-namespace team
        image: rayproject/ray:2.60.0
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
        - mountPath: /etc/ray/tls
          name: ray-tls
          readOnly: true
        - mountPath: /var/run/secrets/ray.io/serviceaccount
          name: ray-token
          readOnly: true
      initContainers:
      - args:
        - --authority=/etc/ray/ca
        - --into=/etc/ray/tls
        - --subject=$(POD_NAME)
        - --hosts=$(POD_IPS),localhost,127.0.0.1,::1,secured-head-svc,secured-head-svc.team,secured-head-svc.team.svc,secured-head-svc.team.svc.cluster.local,secured-inner-svc,secured-inner-svc.team,secured-inner-svc.team.svc,secured-inner-svc.team.svc.cluster.local,secured-gcs-svc,secured-gcs-svc.team,secured-gcs-svc.team.svc,secured-gcs-svc.team.svc.cluster.local,ray.example.com
        - --seconds=31536000
        command:
        - ray-pod-certificate
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IPS
          valueFrom:
            fieldRef:
              fieldPath: status.podIPs
        image: ray-operator
        imagePullPolicy: IfNotPresent
        name: ray-certificate
        resources:
          limits:
            cpu: '1'
            memory: 128Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/ray/ca
          name: ray-ca
        - mountPath: /etc/ray/tls
          name: ray-tls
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
      - env:
        - name: RAY_CLUSTER_NAME
          value: secured
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_ENABLE_K8S_TOKEN_AUTH
          value: 'true'
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: FQ_RAY_IP
          value: secured-head-svc.team.svc.cluster.local
        - name: RAY_ROLE
          value: Head
        - name: EVENTS_PORT
          value: '8084'
        - name: RAY_DASHBOARD_ADDRESS
          value: http://localhost:8265
        - name: STORAGE_BACKEND
          value: GCS
        - name: GCS_BUCKET
          value: history
        image: quay.io/kuberay/collector:v1.7.0
        imagePullPolicy: IfNotPresent
        name: ray-history-collector
        resources:
          limits:
            cpu: 200m
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        restartPolicy: Always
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
        - mountPath: /var/run/secrets/ray.io/serviceaccount
          name: ray-token
          readOnly: true
      restartPolicy: Always
      securityContext:
        fsGroup: 100
        fsGroupChangePolicy: OnRootMismatch
      serviceAccount: secured
      serviceAccountName: secured
      terminationGracePeriodSeconds: 330
      volumes:
      - emptyDir:
          medium: Memory
        name: shared-mem
      - name: gcs-state
        persistentVolumeClaim:
          claimName: secured-gcs-pvc
      - emptyDir: {}
        name: ray-logs
      - name: ray-ca
        secret:
          secretName: secured-ray-ca
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: ray-tls
      - name: ray-token
        projected:
          sources:
          - serviceAccountToken:
              path: token
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: secured-workers
  namespace: team
  labels:
    ray.io/cluster: secured
    ray.io/node-type: worker
    ray.io/group: workers
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayCluster
    name: secured
    uid: 0f0f0f0f-0000-4000-8000-000000000001
    controller: true
    blockOwnerDeletion: true
spec:
  replicas: 0
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      ray.io/cluster: secured
      ray.io/node-type: worker
      ray.io/group: workers
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
        karpenter.sh/do-not-disrupt: 'true'
        kubectl.kubernetes.io/default-container: ray
        ray.io/cluster-uid: 0f0f0f0f-0000-4000-8000-000000000001
        ray.io/gcs-link: 'true'
        ray.io/token-account: secured-ray-pods
        ray.io/epoch: '0'
      labels:
        app.kubernetes.io/created-by: kuberay-operator
        app.kubernetes.io/managed-by: ray-operator
        app.kubernetes.io/name: kuberay
        ray.io/cluster: secured
        ray.io/group: workers
        ray.io/identifier: secured-worker
        ray.io/is-ray-node: 'yes'
        ray.io/node-type: worker
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - ray
        - start
        - --address=secured-gcs-svc.team.svc.cluster.local:6379
        - --block
        - --node-name=$(RAY_CLOUD_INSTANCE_ID)
        - --metrics-export-port=8080
        - --dashboard-agent-listen-port=52365
        - --num-cpus=1
        - --num-gpus=0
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
        - name: RAY_USE_TLS
          value: '1'
        - name: RAY_TLS_SERVER_CERT
          value: /etc/ray/tls/tls.crt
        - name: RAY_TLS_SERVER_KEY
          value: /etc/ray/tls/tls.key
        - name: RAY_TLS_CA_CERT
          value: /etc/ray/tls/ca.crt
        - name: RAY_enable_ray_event
          value: 'true'
        - name: RAY_enable_core_worker_ray_event_to_aggregator
          value: 'true'
        - name: RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR
          value: http://localhost:8084/v1/events
        - name: RAY_DASHBOARD_AGGREGATOR_AGENT_EXPOSABLE_EVENT_TYPES
          value: TASK_DEFINITION_EVENT,TASK_LIFECYCLE_EVENT,ACTOR_DEFINITION_EVENT,ACTOR_LIFECYCLE_EVENT,DRIVER_JOB_DEFINITION_EVENT,DRIVER_JOB_LIFECYCLE_EVENT,NODE_DEFINITION_EVENT,NODE_LIFECYCLE_EVENT,ACTOR_TASK_DEFINITION_EVENT,TASK_PROFILE_EVENT
        - name: RAY_DASHBOARD_AGGREGATOR_AGENT_PUBLISHER_HTTP_ENDPOINT_EXPOSABLE_EVENT_TYPES
          value: TASK_DEFINITION_EVENT,TASK_LIFECYCLE_EVENT,ACTOR_DEFINITION_EVENT,ACTOR_LIFECYCLE_EVENT,DRIVER_JOB_DEFINITION_EVENT,DRIVER_JOB_LIFECYCLE_EVENT,NODE_DEFINITION_EVENT,NODE_LIFECYCLE_EVENT,ACTOR_TASK_DEFINITION_EVENT,TASK_PROFILE_EVENT
        - name: RAY_CLUSTER_NAME
          value: secured
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_ENABLE_K8S_TOKEN_AUTH
          value: 'true'
        - name: RAY_ADDRESS
          value: secured-gcs-svc.team.svc.cluster.local:6379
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
          value: secured-head-svc.team.svc.cluster.local
        - name: RAY_IP
          value: secured-head-svc
        - name: RAY_gcs_rpc_server_reconnect_timeout_s
          value: '3600'
        - name: KUBERAY_GEN_RAY_START_CMD
          value: ray start --address=secured-gcs-svc.team.svc.cluster.local:6379 --block --node-name="$$RAY_CLOUD_INSTANCE_ID"
            --metrics-export-port=8080 --dashboard-agent-listen-port=52365 --num-cpus=1 --num-gpus=0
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
              - '{"seconds": 300, "head": false, "nodesService": "secured-nodes-svc.team.svc.cluster.local.", "report": "/dev/termination-log",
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
          limits:
            cpu: 1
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
        - mountPath: /tmp/ray
          name: ray-logs
        - mountPath: /etc/ray/tls
          name: ray-tls
          readOnly: true
        - mountPath: /var/run/secrets/ray.io/serviceaccount
          name: ray-token
          readOnly: true
      initContainers:
      - args:
        - --authority=/etc/ray/ca
        - --into=/etc/ray/tls
        - --subject=$(POD_NAME)
        - --hosts=$(POD_IPS),localhost,127.0.0.1,::1
        - --seconds=31536000
        command:
        - ray-pod-certificate
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IPS
          valueFrom:
            fieldRef:
              fieldPath: status.podIPs
        image: ray-operator
        imagePullPolicy: IfNotPresent
        name: ray-certificate
        resources:
          limits:
            cpu: '1'
            memory: 128Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/ray/ca
          name: ray-ca
        - mountPath: /etc/ray/tls
          name: ray-tls
      - command:
        - /bin/bash
        - -c
        - 'trap ''exit 1'' TERM

          echo "Waiting for the dashboard at $$0:$$1"

          until (exec 3<>"/dev/tcp/$$0/$$1") 2>/dev/null & wait $$!; do sleep 1; done

          '
        - secured-head-svc.team.svc.cluster.local
        - '8265'
        image: rayproject/ray:2.60.0
        name: ray-history-wait
        resources:
          limits:
            cpu: 200m
            memory: 64Mi
          requests:
            cpu: 10m
            memory: 16Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
      - env:
        - name: RAY_CLUSTER_NAME
          value: secured
        - name: RAY_CLUSTER_NAMESPACE
          value: team
        - name: RAY_AUTH_MODE
          value: token
        - name: RAY_ENABLE_K8S_TOKEN_AUTH
          value: 'true'
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: FQ_RAY_IP
          value: secured-head-svc.team.svc.cluster.local
        - name: RAY_ROLE
          value: Worker
        - name: EVENTS_PORT
          value: '8084'
        - name: STORAGE_BACKEND
          value: GCS
        - name: GCS_BUCKET
          value: history
        image: quay.io/kuberay/collector:v1.7.0
        imagePullPolicy: IfNotPresent
        name: ray-history-collector
        resources:
          limits:
            cpu: 200m
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        restartPolicy: Always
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
        - mountPath: /var/run/secrets/ray.io/serviceaccount
          name: ray-token
          readOnly: true
      restartPolicy: Always
      serviceAccount: secured-ray-pods
      serviceAccountName: secured-ray-pods
      terminationGracePeriodSeconds: 330
      volumes:
      - emptyDir:
          medium: Memory
        name: shared-mem
      - emptyDir: {}
        name: ray-logs
      - name: ray-ca
        secret:
          secretName: secured-ray-ca
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: ray-tls
      - name: ray-token
        projected:
          sources:
          - serviceAccountToken:
              path: token
  paused: false
