# What `kubectl get nodes,deploy,rs,sts,ds,pods,pdb,pv,pvc -A -o yaml` prints, cut down to what matters here.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: general-1, uid: general-1, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: general-1, topology.kubernetes.io/zone: a, eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: gp.2xlarge}}
  status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: v1
  kind: Node
  metadata: {name: general-2, uid: general-2, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: general-2, topology.kubernetes.io/zone: b, eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: gp.2xlarge}}
  status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: v1
  kind: Node
  metadata: {name: general-3, uid: general-3, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: general-3, topology.kubernetes.io/zone: c, eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: gp.2xlarge}}
  status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: v1
  kind: Node
  metadata: {name: general-4, uid: general-4, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: general-4, topology.kubernetes.io/zone: a, eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: gp.2xlarge}}
  status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: v1
  kind: Node
  metadata: {name: general-5, uid: general-5, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: general-5, topology.kubernetes.io/zone: b, eks.amazonaws.com/nodegroup: general, node.kubernetes.io/instance-type: gp.2xlarge}}
  status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: v1
  kind: Node
  metadata: {name: small-1, uid: small-1, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: small-1, topology.kubernetes.io/zone: a, eks.amazonaws.com/nodegroup: small, node.kubernetes.io/instance-type: gp.large}}
  status: {allocatable: {cpu: "2", memory: 8Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: v1
  kind: Node
  metadata: {name: small-2, uid: small-2, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {kubernetes.io/hostname: small-2, topology.kubernetes.io/zone: c, eks.amazonaws.com/nodegroup: small, node.kubernetes.io/instance-type: gp.large}}
  status: {allocatable: {cpu: "2", memory: 8Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: logs, namespace: monitoring, uid: logs, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {selector: {matchLabels: {app: logs}}, template: {metadata: {labels: {app: logs}}, spec: {
    containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-general-1, namespace: monitoring, uid: logs-general-1, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: general-1, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-general-2, namespace: monitoring, uid: logs-general-2, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: general-2, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-general-3, namespace: monitoring, uid: logs-general-3, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: general-3, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-general-4, namespace: monitoring, uid: logs-general-4, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: general-4, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-general-5, namespace: monitoring, uid: logs-general-5, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: general-5, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-small-1, namespace: monitoring, uid: logs-small-1, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: small-1, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-small-2, namespace: monitoring, uid: logs-small-2, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}]}
  spec: {nodeName: small-2, containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, uid: web, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {
    containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 2Gi}}}],
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web-5d8f, namespace: shop, uid: web-5d8f, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true}]}
  spec: {replicas: 4, selector: {matchLabels: {app: web, pod-template-hash: 5d8f}}, template: {metadata: {labels: {app: web, pod-template-hash: 5d8f}}, spec: {
    containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 2Gi}}}],
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-5d8f-b2x4k, namespace: shop, uid: web-5d8f-b2x4k, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
  spec: {nodeName: general-1, containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 2Gi}}}],
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-5d8f-c7m9p, namespace: shop, uid: web-5d8f-c7m9p, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
  spec: {nodeName: general-2, containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 2Gi}}}],
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-5d8f-d4q8r, namespace: shop, uid: web-5d8f-d4q8r, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
  spec: {nodeName: general-3, containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 2Gi}}}],
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-5d8f-f6t2w, namespace: shop, uid: web-5d8f-f6t2w, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
  spec: {nodeName: general-4, containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1", memory: 2Gi}}}],
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: api, namespace: shop, uid: api, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {replicas: 4, selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {
    containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: api-5d8f, namespace: shop, uid: api-5d8f, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: api, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, uid: api, controller: true}]}
  spec: {replicas: 4, selector: {matchLabels: {app: api, pod-template-hash: 5d8f}}, template: {metadata: {labels: {app: api, pod-template-hash: 5d8f}}, spec: {
    containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: api-5d8f-b2x4k, namespace: shop, uid: api-5d8f-b2x4k, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: api, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d8f, uid: api-5d8f, controller: true}]}
  spec: {nodeName: general-1, containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: api-5d8f-c7m9p, namespace: shop, uid: api-5d8f-c7m9p, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: api, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d8f, uid: api-5d8f, controller: true}]}
  spec: {nodeName: general-2, containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: api-5d8f-d4q8r, namespace: shop, uid: api-5d8f-d4q8r, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: api, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d8f, uid: api-5d8f, controller: true}]}
  spec: {nodeName: general-3, containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: api-5d8f-f6t2w, namespace: shop, uid: api-5d8f-f6t2w, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: api, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d8f, uid: api-5d8f, controller: true}]}
  spec: {nodeName: general-5, containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cache, namespace: shop, uid: cache, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {replicas: 1, selector: {matchLabels: {app: cache}}, template: {metadata: {labels: {app: cache}}, spec: {
    containers: [{name: cache, image: "cache:1", resources: {requests: {cpu: 250m, memory: 7Gi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: cache-5d8f, namespace: shop, uid: cache-5d8f, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: cache, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: cache, uid: cache, controller: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: cache, pod-template-hash: 5d8f}}, template: {metadata: {labels: {app: cache, pod-template-hash: 5d8f}}, spec: {
    containers: [{name: cache, image: "cache:1", resources: {requests: {cpu: 250m, memory: 7Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: cache-5d8f-b2x4k, namespace: shop, uid: cache-5d8f-b2x4k, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: cache, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache-5d8f, uid: cache-5d8f, controller: true}]}
  spec: {nodeName: small-2, containers: [{name: cache, image: "cache:1", resources: {requests: {cpu: 250m, memory: 7Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: reports, namespace: finance, uid: reports, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {replicas: 1, selector: {matchLabels: {app: reports}}, template: {metadata: {labels: {app: reports}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}, spec: {
    containers: [{name: reports, image: "reports:1", resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: reports-5d8f, namespace: finance, uid: reports-5d8f, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: reports, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: reports, uid: reports, controller: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: reports, pod-template-hash: 5d8f}}, template: {metadata: {labels: {app: reports, pod-template-hash: 5d8f}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}, spec: {
    containers: [{name: reports, image: "reports:1", resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: reports-5d8f-b2x4k, namespace: finance, uid: reports-5d8f-b2x4k, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: reports, pod-template-hash: 5d8f}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: reports-5d8f, uid: reports-5d8f, controller: true}]}
  spec: {nodeName: small-1, containers: [{name: reports, image: "reports:1", resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop, uid: db, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {serviceName: db, replicas: 1, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {
    containers: [{name: db, image: "db:1", resources: {requests: {cpu: "3", memory: 12Gi}}}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: shop, uid: db-0, creationTimestamp: "2026-06-01T08:00:00Z",
    labels: {app: db}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]}
  spec: {nodeName: general-2, containers: [{name: db, image: "db:1", resources: {requests: {cpu: "3", memory: 12Gi}}}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: shop, uid: data, creationTimestamp: "2026-06-01T08:00:00Z",
    annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {volumeName: disk, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk, uid: disk, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {capacity: {storage: 50Gi}, accessModes: [ReadWriteOnce], csi: {driver: disk.example, volumeHandle: disk}, claimRef: {namespace: shop, name: data},
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}}
  status: {phase: Bound}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web-budget, namespace: shop, uid: web-budget, creationTimestamp: "2026-06-01T08:00:00Z"}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
