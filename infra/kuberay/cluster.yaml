# Set the two images (at `&image` and DESKCHECK_SANDBOX_IMAGE), and the shape of your GPU nodes.
# docs/cluster.md has the secrets to create first.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: deskcheck
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2 # it publishes each group's maximum, so a sweep can count GPUs that are not up yet
    idleTimeoutSeconds: 120 # long enough for the next model to take over a node
    env:
      - &token
        name: RAY_AUTH_TOKEN
        valueFrom:
          secretKeyRef: {name: deskcheck-ray, key: auth_token}
      # The CUDA image asks NVIDIA's runtime for all of a node's GPUs, even in a pod that was given
      # none. Ray would then offer them, and models would land on GPUs that are another pod's.
      - &no-gpus {name: NVIDIA_VISIBLE_DEVICES, value: void}

  headGroupSpec:
    rayStartParams:
      {num-cpus: "0", num-gpus: "0", include-dashboard: "false", node-manager-port: "6380"}
    template:
      metadata:
        annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      spec:
        securityContext: &user
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          fsGroupChangePolicy: OnRootMismatch
        containers:
          - &ray
            name: ray
            image: &image deskcheck-worker
            env: [*token, *no-gpus]
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            resources:
              limits: {cpu: "4", memory: 16Gi}
            # KubeRay's own probes ask Ray's dashboard, which the image leaves out.
            startupProbe: {tcpSocket: {port: 6380}, periodSeconds: 5, failureThreshold: 120}
            readinessProbe: {tcpSocket: {port: 6380}}
            livenessProbe: {tcpSocket: {port: 6380}, failureThreshold: 12}

  workerGroupSpecs:
    # The Prefect worker, and so each sweep's driver. Only it holds the keys to Prefect and the store.
    - groupName: driver
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams: {num-cpus: "0", num-gpus: "0", node-manager-port: "6380"}
      template:
        metadata:
          annotations:
            ray.io/overwrite-container-cmd: "true"
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        spec:
          securityContext: *user
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 60
          containers:
            - <<: *ray
              image: *image
              command: [/opt/deskcheck/deploy/worker.sh]
              # Keys are read here alone, and each goes only to its own model's replicas:
              # OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY,
              # OPENROUTER_API_KEY, AZURE_OPENAI_API_KEY, OLLAMA_API_KEY, and any other in the secret.
              envFrom:
                - secretRef: {name: deskcheck-driver}
                - &hub
                  secretRef: {name: deskcheck-hub, optional: true}
              volumeMounts:
                - &cached {name: cache, mountPath: /cache}
                - {name: results, mountPath: /opt/deskcheck/results}
                - {name: sweeps, mountPath: /sweeps}
          volumes:
            - &cache {name: cache, persistentVolumeClaim: {claimName: deskcheck-cache}}
            - {name: results, persistentVolumeClaim: {claimName: deskcheck-results}}
            - {name: sweeps, configMap: {name: deskcheck-sweeps, optional: true}}

    # A pod takes a whole node, so that tensor parallelism stays on NVLink.
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {node-manager-port: "6380", object-store-memory: "4000000000"}
      template:
        spec:
          securityContext: *user
          automountServiceAccountToken: false
          enableServiceLinks: false # a Service named vllm would set VLLM_PORT to a URL
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - <<: *ray
              env: [*token]
              envFrom: [*hub]
              resources:
                limits: {cpu: "64", memory: 768Gi, nvidia.com/gpu: "8"}
              volumeMounts: [*cached]
          volumes: [*cache]

    # A sweep uses the sandboxes that are on offer when it starts, so one pod always stays.
    - groupName: sandbox
      replicas: 1
      minReplicas: 1
      maxReplicas: 8
      rayStartParams: {num-gpus: "0", node-manager-port: "6380", resources: "'{\"sandbox\": 8}'"}
      template:
        spec:
          securityContext: *user
          automountServiceAccountToken: false
          initContainers:
            # It runs beside Ray, and listens only on a socket inside the pod.
            - name: docker
              image: docker:28-dind
              restartPolicy: Always
              args:
                - dockerd
                - --host=unix:///run/engine/docker.sock
                - --group=10001
                - --bridge=none
                - --iptables=false
                - --ip6tables=false
              env:
                - &engine {name: DOCKER_HOST, value: "unix:///run/engine/docker.sock"}
              securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
              resources:
                limits: {cpu: "8", memory: 10Gi} # a core and 1 GB for each sandbox
              startupProbe:
                exec: {command: [docker, info]}
                periodSeconds: 2
                timeoutSeconds: 10
                failureThreshold: 60
              volumeMounts:
                - &socket {name: socket, mountPath: /run/engine}
                - {name: images, mountPath: /var/lib/docker}
          containers:
            - <<: *ray
              env:
                - *token
                - *no-gpus
                - *engine
                - {name: DESKCHECK_SANDBOX_IMAGE, value: deskcheck-sandbox}
                - {name: DOCKER_CONFIG, value: /run/registry}
              resources:
                limits: {cpu: "8", memory: 16Gi}
              volumeMounts: [*socket, {name: registry, mountPath: /run/registry}]
          volumes:
            - {name: socket, emptyDir: {}}
            - {name: images, emptyDir: {}}
            - name: registry
              secret:
                secretName: deskcheck-registry
                optional: true
                items: [{key: .dockerconfigjson, path: config.json}]
