# Why is train Pending? Change anything:
# the picture follows as you type.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: train
spec:
  replicas: 1
  selector:
    matchLabels: {app: train}
  template:
    metadata:
      labels: {app: train}
    spec:
      priorityClassName: batch
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: pool
                operator: In
                values: [gpu]
            - matchExpressions:
              - key: disk
                operator: In
                values: [ssd]
              - key: spot
                operator: Exists
      containers:
      - name: main
        image: train:1.0
        resources:
          requests:
            cpu: 3
            memory: 12Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      priorityClassName: serving
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: web}
      containers:
      - name: main
        image: web:1.0
        resources:
          requests:
            cpu: 500m
            memory: 1Gi
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 2
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      priorityClassName: critical
      nodeSelector:
        disk: ssd
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: topology.kubernetes.io/zone
            labelSelector:
              matchLabels: {app: db}
      containers:
      - name: main
        image: db:1.0
        resources:
          requests:
            cpu: 2
            memory: 8Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 3
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      priorityClassName: serving
      containers:
      - name: main
        image: cart:1.0
        resources:
          requests:
            cpu: 750m
            memory: 2Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: report
spec:
  replicas: 3
  selector:
    matchLabels: {app: report}
  template:
    metadata:
      labels: {app: report}
    spec:
      priorityClassName: batch
      containers:
      - name: main
        image: report:1.0
        resources:
          requests:
            cpu: 1
            memory: 3Gi
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: batch
value: 10
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: serving
value: 100
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: critical
value: 1000
---
apiVersion: v1
kind: Node
metadata:
  name: a-1
  annotations: {podfit/price: "0.19"}
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: zone-a
    disk: ssd
status:
  allocatable:
    cpu: 4
    memory: 16Gi
    pods: 110
---
apiVersion: v1
kind: Node
metadata:
  name: a-2
  annotations: {podfit/price: "0.17"}
  labels:
    kubernetes.io/hostname: a-2
    topology.kubernetes.io/zone: zone-a
    disk: hdd
status:
  allocatable:
    cpu: 4
    memory: 16Gi
    pods: 110
---
apiVersion: v1
kind: Node
metadata:
  name: b-1
  annotations: {podfit/price: "0.19"}
  labels:
    kubernetes.io/hostname: b-1
    topology.kubernetes.io/zone: zone-b
    disk: ssd
status:
  allocatable:
    cpu: 4
    memory: 16Gi
    pods: 110
---
apiVersion: v1
kind: Node
metadata:
  name: b-2
  annotations: {podfit/price: "0.06"}
  labels:
    kubernetes.io/hostname: b-2
    topology.kubernetes.io/zone: zone-b
    disk: hdd
    spot: "true"
status:
  allocatable:
    cpu: 4
    memory: 16Gi
    pods: 110
---
apiVersion: v1
kind: Node
metadata:
  name: c-1
  annotations: {podfit/price: "0.19"}
  labels:
    kubernetes.io/hostname: c-1
    topology.kubernetes.io/zone: zone-c
    disk: hdd
status:
  allocatable:
    cpu: 4
    memory: 16Gi
    pods: 110
---
apiVersion: v1
kind: Node
metadata:
  name: c-gpu
  annotations: {podfit/price: "1.20"}
  labels:
    kubernetes.io/hostname: c-gpu
    topology.kubernetes.io/zone: zone-c
    pool: gpu
spec:
  taints:
  - key: pool
    value: gpu
    effect: NoSchedule
status:
  allocatable:
    cpu: 8
    memory: 32Gi
    pods: 110
