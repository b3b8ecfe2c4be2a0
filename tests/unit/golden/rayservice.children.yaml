apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: s-abcde
  namespace: ns
  labels:
    team: a
    ray.io/originated-from-cr-name: s
    ray.io/originated-from-crd: RayService
    app.kubernetes.io/managed-by: ray-operator
  annotations:
    a: b
    ray.io/hash-without-replicas-and-workers-to-delete: af660bd339
    ray.io/num-worker-groups: '1'
    ray.io/exclude-head-from-serve-service: 'false'
    ray.io/enable-serve-service: 'true'
    ray.io/serve-port: '8000'
    ray.io/kuberay-version: ray-operator
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayService
    name: s
    uid: uid
    controller: true
    blockOwnerDeletion: true
spec:
  headGroupSpec:
    rayStartParams:
      num-cpus: '0'
      object-store-memory: '100000000'
    template:
      spec:
        containers:
        - name: ray
          image: rayproject/ray:2.60.0
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              cpu: '2'
              memory: 3Gi
          env:
          - name: RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT
            value: '150'
          - name: RAY_DASHBOARD_STARTUP_TIMEOUT_S
            value: '150'
          - name: RAY_agent_register_timeout_ms
            value: '150000'
          - name: RAY_timeout_ms_task_wait_for_death_info
            value: '0'
          - name: RAY_gcs_server_request_timeout_seconds
            value: '5'
          - name: RAY_SERVE_KV_TIMEOUT_S
            value: '5'
          lifecycle:
            preStop:
              exec:
                command:
                - /bin/sh
                - -c
                - sleep 5; exec "$@"
                - sh
                - 'true'
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    minReplicas: 0
    maxReplicas: 10
    rayStartParams:
      object-store-memory: '100000000'
    template:
      spec:
        containers:
        - name: ray
          image: rayproject/ray:2.60.0
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              cpu: '1'
              memory: 2Gi
          env:
          - name: RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT
            value: '150'
          - name: RAY_DASHBOARD_STARTUP_TIMEOUT_S
            value: '150'
          - name: RAY_agent_register_timeout_ms
            value: '150000'
          - name: RAY_timeout_ms_task_wait_for_death_info
            value: '0'
          - name: RAY_gcs_server_request_timeout_seconds
            value: '5'
          - name: RAY_SERVE_KV_TIMEOUT_S
            value: '5'
    scaleStrategy: {}
  enableInTreeAutoscaling: true
---
apiVersion: v1
kind: Service
metadata:
  name: s-head-svc
  namespace: ns
  labels:
    ray.io/identifier: s-head
    ray.io/node-type: head
    app.kubernetes.io/managed-by: ray-operator
    ray.io/originated-from-cr-name: s
    ray.io/originated-from-crd: RayService
  annotations: {}
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayService
    name: s
    uid: uid
    controller: true
    blockOwnerDeletion: true
spec:
  publishNotReadyAddresses: true
  clusterIP: None
  type: ClusterIP
  selector:
    ray.io/cluster: s-abcde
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
  name: s-serve-svc
  namespace: ns
  labels:
    ray.io/serve: s-serve
    ray.io/originated-from-cr-name: s
    ray.io/originated-from-crd: RayService
    app.kubernetes.io/managed-by: ray-operator
  annotations: {}
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayService
    name: s
    uid: uid
    controller: true
    blockOwnerDeletion: true
spec:
  type: ClusterIP
  selector:
    ray.io/cluster: s-abcde
    ray.io/serve: 'true'
  ports:
  - targetPort: 8000
    name: serve
    port: 8000
---
apiVersion: v1
kind: Service
metadata:
  name: s-preview-svc
  namespace: ns
  labels:
    ray.io/originated-from-cr-name: s
    ray.io/originated-from-crd: RayService
    app.kubernetes.io/managed-by: ray-operator
  annotations: {}
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayService
    name: s
    uid: uid
    controller: true
    blockOwnerDeletion: true
spec:
  selector:
    ray.io/cluster: s-abcde
    ray.io/serve: 'true'
  ports:
  - name: serve
    port: 8000
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: s-gateway
  namespace: ns
  labels:
    ray.io/originated-from-cr-name: s
    ray.io/originated-from-crd: RayService
    app.kubernetes.io/managed-by: ray-operator
  annotations: {}
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayService
    name: s
    uid: uid
    controller: true
    blockOwnerDeletion: true
spec:
  gatewayClassName: any
  listeners:
  - name: http
    protocol: HTTP
    port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: s-httproute
  namespace: ns
  labels:
    ray.io/originated-from-cr-name: s
    ray.io/originated-from-crd: RayService
    app.kubernetes.io/managed-by: ray-operator
  annotations: {}
  ownerReferences:
  - apiVersion: ray.io/v1
    kind: RayService
    name: s
    uid: uid
    controller: true
    blockOwnerDeletion: true
spec:
  parentRefs:
  - name: s-gateway
    namespace: ns
  rules:
  - matches:
    - path:
        type: PathPrefix
        value: /
    backendRefs:
    - name: s-abcde-serve-svc
      port: 8000
      weight: 100
