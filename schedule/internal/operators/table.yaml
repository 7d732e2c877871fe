# docs/charts.md explains the fields. A row without workloads makes no pods by itself.
apiVersion: podfit/v1
kind: OperatorTable
resources:

# Argo Rollouts; see also argo.go. The parent is the workload that workloadRef names.
- group: argoproj.io
  kinds: [Rollout]
  scale: true
  workloads:
  - count: spec.replicas
    template: parent.spec.template | spec.template
    fields:
      selector: spec.selector | parent.spec.selector
      minReadySeconds: spec.minReadySeconds
      strategy.rollingUpdate.maxSurge: spec.strategy.canary.maxSurge
      strategy.rollingUpdate.maxUnavailable: spec.strategy.canary.maxUnavailable

# KEDA. A ScaledJob is counted as one run.
- group: keda.sh
  kinds: [ScaledJob]
  workloads:
  - kind: Job
    count: spec.jobTargetRef.parallelism
    template: spec.jobTargetRef.template
    fields: {completions: spec.jobTargetRef.completions, backoffLimit: spec.jobTargetRef.backoffLimit}

# The Prometheus operator; see also prometheus.go.
- group: monitoring.coreos.com
  kinds: [Prometheus]
  scale: true
  workloads:
  - kind: StatefulSet
    count: spec.replicas
    podFields: spec
    claims: spec.storage.volumeClaimTemplate
    fields: &prometheus-fields
      template.metadata.labels: spec.podMetadata.labels
      template.metadata.annotations: spec.podMetadata.annotations
      minReadySeconds: spec.minReadySeconds
      podManagementPolicy: spec.podManagementPolicy
      updateStrategy: spec.updateStrategy
    name: prometheus-{metadata.name}
    containers:
    - {name: prometheus, image: spec.image, resources: spec.resources}
    - {name: thanos-sidecar, if: spec.thanos, image: spec.thanos.image, resources: spec.thanos.resources}
    labels:
      app.kubernetes.io/name: prometheus
      app.kubernetes.io/instance: "{metadata.name}"
      app.kubernetes.io/managed-by: prometheus-operator
      operator.prometheus.io/name: "{metadata.name}"
      prometheus: "{metadata.name}"
    defaults: &reloaded
      podManagementPolicy: Parallel
      template:
        spec:
          containers:
          - &reloader
            name: config-reloader
            resources: {requests: {cpu: 10m, memory: 50Mi}, limits: {cpu: 10m, memory: 50Mi}}
- group: monitoring.coreos.com
  kinds: [PrometheusAgent]
  scale: true
  workloads:
  - kind: StatefulSet
    count: spec.replicas
    podFields: spec
    claims: spec.storage.volumeClaimTemplate
    fields: *prometheus-fields
    name: prom-agent-{metadata.name}
    containers: [{name: prometheus, image: spec.image, resources: spec.resources}]
    labels:
      app.kubernetes.io/name: prometheus-agent
      app.kubernetes.io/instance: "{metadata.name}"
      app.kubernetes.io/managed-by: prometheus-operator
      operator.prometheus.io/name: "{metadata.name}"
    defaults: *reloaded
- group: monitoring.coreos.com
  kinds: [Alertmanager]
  scale: true
  workloads:
  - kind: StatefulSet
    count: spec.replicas
    podFields: spec
    claims: spec.storage.volumeClaimTemplate
    fields: *prometheus-fields
    name: alertmanager-{metadata.name}
    containers: [{name: alertmanager, image: spec.image, resources: spec.resources}]
    labels:
      app.kubernetes.io/name: alertmanager
      app.kubernetes.io/instance: "{metadata.name}"
      app.kubernetes.io/managed-by: prometheus-operator
      alertmanager: "{metadata.name}"
    defaults:
      podManagementPolicy: Parallel
      template: {spec: {containers: [{name: alertmanager, resources: {requests: {memory: 200Mi}}}, *reloader]}}
- group: monitoring.coreos.com
  kinds: [ThanosRuler]
  workloads:
  - kind: StatefulSet
    count: spec.replicas
    podFields: spec
    claims: spec.storage.volumeClaimTemplate
    fields: *prometheus-fields
    name: thanos-ruler-{metadata.name}
    containers: [{name: thanos-ruler, image: spec.image, resources: spec.resources}]
    labels:
      app.kubernetes.io/name: thanos-ruler
      app.kubernetes.io/instance: "{metadata.name}"
      app.kubernetes.io/managed-by: prometheus-operator
      thanos-ruler: "{metadata.name}"
    defaults:
      podManagementPolicy: Parallel
      template: {spec: {containers: [{name: thanos-ruler, resources: {requests: {memory: 200Mi}}}, *reloader]}}

# KubeRay; see also ray.go.
- group: ray.io
  kinds: [RayCluster, RayJob, RayService]
  scale: false
  workloads:
  - each: spec.headGroupSpec | spec.rayClusterSpec.headGroupSpec | spec.rayClusterConfig.headGroupSpec
    name: "{metadata.name}-head"
    template: item.template
    podOwner: {kind: RayCluster}
    labels: {ray.io/is-ray-node: "yes", ray.io/node-type: head, ray.io/group: headgroup}
    defaults: &ray
      strategy: {type: Recreate}
      template: {metadata: {labels: {app.kubernetes.io/name: kuberay, app.kubernetes.io/created-by: kuberay-operator}}}
  - each: spec.workerGroupSpecs | spec.rayClusterSpec.workerGroupSpecs | spec.rayClusterConfig.workerGroupSpecs
    name: "{metadata.name}-{item.groupName}-worker"
    count: item.replicas
    template: item.template
    podOwner: {kind: RayCluster}
    labels: {ray.io/is-ray-node: "yes", ray.io/node-type: worker, ray.io/group: "{item.groupName}"}
    defaults: *ray

# CloudNativePG; see also postgres.go.
- group: postgresql.cnpg.io
  kinds: [Cluster]
  scale: true
  workloads:
  - kind: StatefulSet
    count: spec.instances
    podOwner: {}
    containers: [{name: postgres, image: spec.imageName, resources: spec.resources}]
    fields:
      template.metadata.labels: spec.inheritedMetadata.labels
      template.spec.affinity.nodeAffinity: spec.affinity.nodeAffinity
      template.spec.affinity.podAffinity: spec.affinity.additionalPodAffinity
      template.spec.affinity.podAntiAffinity: spec.affinity.additionalPodAntiAffinity
      template.spec.nodeSelector: spec.affinity.nodeSelector
      template.spec.tolerations: spec.affinity.tolerations
      template.spec.priorityClassName: spec.priorityClassName
      template.spec.schedulerName: spec.schedulerName
      template.spec.securityContext: spec.podSecurityContext
      template.spec.topologySpreadConstraints: spec.topologySpreadConstraints
    labels: {cnpg.io/cluster: "{metadata.name}", cnpg.io/podRole: instance}
    defaults:
      podManagementPolicy: Parallel
      ordinals: {start: 1}
      template:
        metadata:
          labels: {app.kubernetes.io/name: postgresql, app.kubernetes.io/instance: "{metadata.name}", app.kubernetes.io/component: database}
        spec:
          securityContext: &postgres-user {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
- group: postgresql.cnpg.io
  kinds: [Pooler]
  scale: true
  workloads:
  - count: spec.instances
    template: spec.template
    fields: {strategy: spec.deploymentStrategy}
    labels: {cnpg.io/poolerName: "{metadata.name}"}
    defaults:
      template:
        metadata: {labels: {cnpg.io/cluster: "{spec.cluster.name}", cnpg.io/podRole: pooler}}
        spec:
          securityContext: *postgres-user
          containers: [{name: pgbouncer, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]

# Strimzi; see also strimzi.go. A pool's parent is its Kafka.
- group: kafka.strimzi.io
  kinds: [KafkaNodePool]
  scale: true
  workloads:
  - kind: StatefulSet
    name: &pool "{metadata.labels[strimzi.io/cluster]}-{metadata.name}"
    count: spec.replicas
    podOwner: {kind: StrimziPodSet.core.strimzi.io, name: *pool}
    podFields: spec.template.pod | parent.spec.kafka.template.pod
    containers: [{name: kafka, image: parent.spec.kafka.image, resources: spec.resources | parent.spec.kafka.resources}]
    fields:
      template.metadata.labels: spec.template.pod.metadata.labels | parent.spec.kafka.template.pod.metadata.labels
    labels:
      strimzi.io/cluster: "{metadata.labels[strimzi.io/cluster]}"
      strimzi.io/kind: Kafka
      strimzi.io/name: "{metadata.labels[strimzi.io/cluster]}-kafka"
      strimzi.io/pool-name: "{metadata.name}"
    defaults:
      podManagementPolicy: Parallel
      template:
        metadata:
          labels:
            app.kubernetes.io/name: kafka
            app.kubernetes.io/instance: "{metadata.labels[strimzi.io/cluster]}"
            strimzi.io/component-type: kafka
- group: kafka.strimzi.io
  kinds: [Kafka]
  workloads:
  - each: spec.kafka
    kind: StatefulSet
    name: "{metadata.name}-kafka"
    count: item.replicas
    podOwner: {kind: StrimziPodSet.core.strimzi.io, name: "{metadata.name}-kafka"}
    podFields: item.template.pod
    containers: [{name: kafka, image: item.image, resources: item.resources}]
    fields: {template.metadata.labels: item.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: Kafka, strimzi.io/name: "{metadata.name}-kafka"}
    defaults: {podManagementPolicy: Parallel}
  - each: spec.zookeeper
    kind: StatefulSet
    name: "{metadata.name}-zookeeper"
    count: item.replicas
    podOwner: {kind: StrimziPodSet.core.strimzi.io, name: "{metadata.name}-zookeeper"}
    podFields: item.template.pod
    containers: [{name: zookeeper, image: item.image, resources: item.resources}]
    fields: {template.metadata.labels: item.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: Kafka, strimzi.io/name: "{metadata.name}-zookeeper"}
    defaults: {podManagementPolicy: Parallel}
  - each: spec.entityOperator
    name: "{metadata.name}-entity-operator"
    podFields: item.template.pod
    containers:
    - {name: topic-operator, if: item.topicOperator, image: item.topicOperator.image, resources: item.topicOperator.resources}
    - {name: user-operator, if: item.userOperator, image: item.userOperator.image, resources: item.userOperator.resources}
    fields: {template.metadata.labels: item.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: Kafka, strimzi.io/name: "{metadata.name}-entity-operator"}
    defaults: {strategy: {type: Recreate}}
  - each: spec.cruiseControl
    name: "{metadata.name}-cruise-control"
    podFields: item.template.pod
    containers: [{name: cruise-control, image: item.image, resources: item.resources}]
    fields: {template.metadata.labels: item.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: Kafka, strimzi.io/name: "{metadata.name}-cruise-control"}
    defaults: &surging {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
  - each: spec.kafkaExporter
    name: "{metadata.name}-kafka-exporter"
    podFields: item.template.pod
    containers: [{name: kafka-exporter, image: item.image, resources: item.resources}]
    fields: {template.metadata.labels: item.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: Kafka, strimzi.io/name: "{metadata.name}-kafka-exporter"}
    defaults: *surging
- group: kafka.strimzi.io
  kinds: [KafkaConnect]
  scale: true
  workloads:
  - kind: StatefulSet
    name: "{metadata.name}-connect"
    count: spec.replicas
    podOwner: {kind: StrimziPodSet.core.strimzi.io, name: "{metadata.name}-connect"}
    podFields: spec.template.pod
    containers: [{name: "{metadata.name}-connect", image: spec.image, resources: spec.resources}]
    fields: {template.metadata.labels: spec.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: KafkaConnect, strimzi.io/name: "{metadata.name}-connect"}
    defaults: {podManagementPolicy: Parallel}
- group: kafka.strimzi.io
  kinds: [KafkaMirrorMaker2]
  scale: true
  workloads:
  - kind: StatefulSet
    name: "{metadata.name}-mirrormaker2"
    count: spec.replicas
    podOwner: {kind: StrimziPodSet.core.strimzi.io, name: "{metadata.name}-mirrormaker2"}
    podFields: spec.template.pod
    containers: [{name: "{metadata.name}-mirrormaker2", image: spec.image, resources: spec.resources}]
    fields: {template.metadata.labels: spec.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: KafkaMirrorMaker2, strimzi.io/name: "{metadata.name}-mirrormaker2"}
    defaults: {podManagementPolicy: Parallel}
- group: kafka.strimzi.io
  kinds: [KafkaBridge]
  scale: true
  workloads:
  - name: "{metadata.name}-bridge"
    count: spec.replicas
    podFields: spec.template.pod
    containers: [{name: "{metadata.name}-bridge", image: spec.image, resources: spec.resources}]
    fields: {template.metadata.labels: spec.template.pod.metadata.labels}
    labels: {strimzi.io/cluster: "{metadata.name}", strimzi.io/kind: KafkaBridge, strimzi.io/name: "{metadata.name}-bridge"}
    defaults: *surging
- {group: kafka.strimzi.io, kinds: [KafkaTopic, KafkaUser, KafkaConnector, KafkaRebalance]}
- {group: core.strimzi.io, kinds: [StrimziPodSet], scale: false}

# Elastic Cloud on Kubernetes; see also elastic.go.
- group: elasticsearch.k8s.elastic.co
  kinds: [Elasticsearch]
  workloads:
  - each: spec.nodeSets
    kind: StatefulSet
    name: "{metadata.name}-es-{item.name}"
    count: item.count
    template: item.podTemplate
    claims: item.volumeClaimTemplates
    containers: [{name: elasticsearch, image: spec.image, resources: item.resources}]
    labels:
      common.k8s.elastic.co/type: elasticsearch
      elasticsearch.k8s.elastic.co/cluster-name: "{metadata.name}"
      elasticsearch.k8s.elastic.co/statefulset-name: "{metadata.name}-es-{item.name}"
    defaults:
      replicas: 0
      podManagementPolicy: Parallel
      template:
        spec:
          containers: [{name: elasticsearch, resources: {requests: {memory: 2Gi}, limits: {memory: 2Gi}}}]
          affinity:
            podAntiAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector: {matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: "{metadata.name}"}}
- group: kibana.k8s.elastic.co
  kinds: [Kibana]
  scale: true
  workloads:
  - name: "{metadata.name}-kb"
    count: spec.count
    template: spec.podTemplate
    containers: [{name: kibana, image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: kibana, kibana.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      replicas: 0
      template: {spec: {containers: [{name: kibana, resources: {requests: {memory: 2Gi}, limits: {memory: 2Gi}}}]}}
- group: apm.k8s.elastic.co
  kinds: [ApmServer]
  scale: true
  workloads:
  - name: "{metadata.name}-apm-server"
    count: spec.count
    template: spec.podTemplate
    containers: [{name: apm-server, image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: apm-server, apm.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      replicas: 0
      template: {spec: {containers: [{name: apm-server, resources: {requests: {memory: 512Mi}, limits: {memory: 512Mi}}}]}}
- group: enterprisesearch.k8s.elastic.co
  kinds: [EnterpriseSearch]
  scale: true
  workloads:
  - name: "{metadata.name}-ent"
    count: spec.count
    template: spec.podTemplate
    containers: [{name: enterprise-search, image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: enterprise-search, enterprisesearch.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      replicas: 0
      template: {spec: {containers: [{name: enterprise-search, resources: {requests: {memory: 4Gi}, limits: {memory: 4Gi}}}]}}
- group: maps.k8s.elastic.co
  kinds: [ElasticMapsServer]
  scale: true
  workloads:
  - name: "{metadata.name}-ems"
    count: spec.count
    template: spec.podTemplate
    containers: [{name: maps, image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: maps, maps.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      replicas: 0
      template: {spec: {containers: [{name: maps, resources: {requests: {memory: 200Mi}, limits: {memory: 200Mi}}}]}}
- group: logstash.k8s.elastic.co
  kinds: [Logstash]
  scale: true
  workloads:
  - kind: StatefulSet
    name: "{metadata.name}-ls"
    count: spec.count
    template: spec.podTemplate
    claims: spec.volumeClaimTemplates
    containers: [{name: logstash, image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: logstash, logstash.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      replicas: 0
      podManagementPolicy: Parallel
      volumeClaimTemplates: [{metadata: {name: logstash-data}, spec: {resources: {requests: {storage: 1.5Gi}}}}]
      template: {spec: {containers: [{name: logstash, resources: {requests: {cpu: 1, memory: 2Gi}, limits: {cpu: 2, memory: 2Gi}}}]}}
- group: beat.k8s.elastic.co
  kinds: [Beat]
  workloads:
  - &beat
    each: spec.daemonSet
    kind: DaemonSet
    name: "{metadata.name}-beat-{spec.type}"
    count: item.replicas
    template: item.podTemplate
    claims: item.volumeClaimTemplates
    fields: {strategy: item.strategy, updateStrategy: item.updateStrategy}
    containers: [{name: "{spec.type}", image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: beat, beat.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      template: {spec: {containers: [{name: "{spec.type}", resources: {limits: {cpu: 100m, memory: 300Mi}}}]}}
  - {<<: *beat, each: spec.deployment, kind: Deployment}
- group: agent.k8s.elastic.co
  kinds: [Agent]
  workloads:
  - &agent
    each: spec.daemonSet
    kind: DaemonSet
    name: "{metadata.name}-agent"
    count: item.replicas
    template: item.podTemplate
    claims: item.volumeClaimTemplates
    fields: {strategy: item.strategy, updateStrategy: item.updateStrategy}
    containers: [{name: agent, image: spec.image, resources: spec.resources}]
    labels: {common.k8s.elastic.co/type: agent, agent.k8s.elastic.co/name: "{metadata.name}"}
    defaults:
      template: {spec: {containers: [{name: agent, resources: {limits: {cpu: 200m, memory: 400Mi}}}]}}
  - {<<: *agent, each: spec.deployment, kind: Deployment}
  - {<<: *agent, each: spec.statefulSet, kind: StatefulSet}

# These look as if they made pods.
- {group: cert-manager.io, kinds: [Issuer, ClusterIssuer]}
- {group: autoscaling.k8s.elastic.co, kinds: [ElasticsearchAutoscaler]}
