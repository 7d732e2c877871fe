apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins:
    multiPoint:
      enabled: [{name: Gangs}]
      disabled: [{name: PrioritySort}]
  pluginConfig:
  - {name: Gangs, args: {label: group}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: batch}
value: 100
---
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {allocatable: {cpu: 9, memory: 32Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: n2}
status: {allocatable: {cpu: 9, memory: 32Gi, pods: 110}}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook}
spec: {nodeName: n2, containers: [{name: main, image: notebook, resources: {requests: {cpu: 6}}}]}
---
# It is written first, and ranks last. One of its pods would fit beside train, but not both.
apiVersion: batch.example.com/v1
kind: PodGroup
metadata: {name: tune}
spec: {minMember: 2, rank: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune}
spec:
  parallelism: 2
  template:
    metadata: {labels: {group: tune}}
    spec:
      priorityClassName: batch
      restartPolicy: Never
      containers: [{name: main, image: tune, resources: {requests: {cpu: 4}}}]
---
apiVersion: batch.example.com/v1
kind: PodGroup
metadata: {name: train}
spec: {minMember: 3, rank: 1}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 3
  template:
    metadata: {labels: {group: train}}
    spec:
      priorityClassName: batch
      restartPolicy: Never
      containers: [{name: main, image: train, resources: {requests: {cpu: 4}}}]
---
apiVersion: batch.example.com/v1
kind: PodGroup
metadata: {name: report}
spec: {minMember: 2, rank: 2, suspend: true}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  parallelism: 2
  template:
    metadata: {labels: {group: report}}
    spec:
      priorityClassName: batch
      restartPolicy: Never
      containers: [{name: main, image: report, resources: {requests: {cpu: 500m}}}]
