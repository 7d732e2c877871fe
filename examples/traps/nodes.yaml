# Three zones of general nodes, a tainted node for the database, and two untainted pools that the API must avoid.
apiVersion: v1
kind: Node
metadata:
  name: general-a
  labels: {kubernetes.io/hostname: general-a, topology.kubernetes.io/zone: a, pool: general}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: general-b
  labels: {kubernetes.io/hostname: general-b, topology.kubernetes.io/zone: b, pool: general}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: general-c
  labels: {kubernetes.io/hostname: general-c, topology.kubernetes.io/zone: c, pool: general}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: db-a
  labels: {kubernetes.io/hostname: db-a, topology.kubernetes.io/zone: a, pool: db}
spec:
  taints: [{key: dedicated, value: db, effect: NoSchedule}]
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-b
  labels: {kubernetes.io/hostname: spot-b, topology.kubernetes.io/zone: b, pool: spot}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: batch-c
  labels: {kubernetes.io/hostname: batch-c, topology.kubernetes.io/zone: c, pool: batch}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
