# Each case is applied with kubectl, changed by someone else ("theirs", a strategic merge patch; "status"), and then
# applied again with the merge patch "change" made to the manifest. All is done client-side, and again server-side.
# The shorthands are those of cases.yaml.
replicas left out: {deployment: {replicas: 5}, change: {spec: {replicas: null}}}
replicas that another set: {deployment: {}, theirs: {spec: {replicas: 5}}}
replicas that both set: {deployment: {replicas: 3}, theirs: {spec: {replicas: 5}}, change: {spec: {replicas: null}}}
replicas of a stateful set left out: {statefulSet: {replicas: 3}, change: {spec: {replicas: null}}}
node selector left out:
  deployment: {template: {spec: {nodeSelector: {a: b, c: d}, tolerations: [{operator: Exists}]}}}
  change: {spec: {template: {spec: {nodeSelector: {a: null}, tolerations: null}}}}
rules that another set:
  deployment: {template: {metadata: {annotations: {}}}}
  theirs: {spec: {paused: true, template: {metadata: {annotations: {restartedAt: now}}, spec: {nodeSelector: {a: b}, tolerations: [{operator: Exists}]}}}}
resources that another set:
  deployment: {template: {spec: {containers: [{name: main, image: "app:1", resources: {requests: {memory: 1Gi}}}]}}}
  theirs: {spec: {template: {spec: {containers: [{name: main, resources: {requests: {cpu: 2}}}]}}}}
  change: {spec: {template: {spec: {containers: [{name: main, image: "app:2", resources: {}}]}}}}
containers come and go:
  deployment: {template: {spec: {containers: [{name: main, image: "app:1"}, {name: old, image: old}]}}}
  theirs: {spec: {template: {spec: {containers: [{name: theirs, image: x}, {name: old, tty: true}]}}}}
  change: {spec: {template: {spec: {containers: [{name: main, image: "app:1"}, {name: new, image: new}]}}}}
one port twice:
  daemonSet: {template: {spec: {containers: [{name: main, image: "app:1", ports: [{containerPort: 53, hostPort: 53, protocol: UDP}, {containerPort: 53, hostPort: 53}]}]}}}
  change: {spec: {minReadySeconds: 1}}
strategy left out: {deployment: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}, change: {spec: {strategy: null}}}
strategy becomes recreate: {deployment: {}, change: {spec: {strategy: {type: Recreate}}}}
strategy becomes on delete: {statefulSet: {}, change: {spec: {updateStrategy: {type: OnDelete}}}}
volume changes source:
  deployment: {template: {spec: {volumes: [{name: v, emptyDir: {}}]}}}
  change: {spec: {template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}}}}
selector grows: {deployment: {}, change: {spec: {selector: {matchLabels: {rev: "1"}}}}}
selector shrinks: {daemonSet: {selector: {matchLabels: {rev: "1"}}}, change: {spec: {selector: {matchLabels: {rev: null}}}}}
claim template stays:
  statefulSet: {volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]}
  change: {spec: {replicas: 2}}
claim template grows:
  statefulSet: {volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
  change: {spec: {volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}]}}
service name changes: {statefulSet: {serviceName: a}, change: {spec: {serviceName: b}}}
policy left out: {statefulSet: {podManagementPolicy: Parallel}, change: {spec: {podManagementPolicy: null}}}
job stays:
  job:
    template:
      spec:
        containers: [{name: main, image: app, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}], lifecycle: {preStop: {httpGet: {port: 80}}}, livenessProbe: {grpc: {port: 80}}}]
        volumes:
        - {name: a, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: n1, fieldRef: {fieldPath: metadata.name}}]}}]}}
        - {name: b, downwardAPI: {items: [{path: n1, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: c}
job without labels stays: {job: {template: {metadata: null}}, change: {spec: {parallelism: 1}}}
job image changes: {job: {}, change: {spec: {template: {spec: {containers: [{name: main, image: "app:2"}]}}}}}
suspended job is steered: {job: {suspend: true}, change: {spec: {template: {spec: {nodeSelector: {a: b}}}}}}
cron job image changes: {cronJob: {}, theirs: {spec: {suspend: true}}, change: {spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: main, image: "app:2"}]}}}}}}}
bound claim stays: {claim: {}, theirs: {spec: {volumeName: v, storageClassName: a}}, status: {phase: Bound, capacity: {storage: 1Gi}}}
claim class changes: {claim: {storageClassName: a}, change: {spec: {storageClassName: b}}}
claim shrinks: {claim: {}, status: {phase: Bound, capacity: {storage: 1Gi}}, change: {spec: {resources: {requests: {storage: 1Mi}}}}}
claim takes back a resize: {claim: {}, status: {phase: Bound, capacity: {storage: 1Mi}}, change: {spec: {resources: {requests: {storage: 2Mi}}}}}
claim without a class grows: {claim: {}, status: {phase: Bound, capacity: {storage: 1Gi}}, change: {spec: {resources: {requests: {storage: 2Gi}}}}}
volume stays: {volume: {}, theirs: {spec: {claimRef: {namespace: a, name: b}}}}
class value changes: {object: {kind: PriorityClass, value: 1}, change: {value: 2}}
class parameter left out: {object: {kind: StorageClass, provisioner: p, parameters: {a: b, c: d}}, change: {parameters: {a: null}}}
class stays: {object: {kind: StorageClass, provisioner: p, parameters: {a: b}}, change: {allowVolumeExpansion: true}}
namespace labels: {object: {kind: Namespace, metadata: {labels: {a: b, c: d}}}, theirs: {metadata: {labels: {e: f}}}, change: {metadata: {labels: {a: null}}}}
budget changes: {object: {kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {a: b}}}}, change: {spec: {minAvailable: null, maxUnavailable: 1, selector: {matchLabels: {a: null, c: d}}}}}
quota changes: {object: {kind: ResourceQuota, spec: {hard: {pods: 1, cpu: 1}}}, theirs: {spec: {hard: {memory: 1Gi}}}, change: {spec: {hard: {cpu: null}}}}
service stays: {object: {kind: Service, spec: {selector: {a: b}, ports: [{port: 80}]}}, change: {spec: {selector: {c: d}}}}
