statefulset/db:
  only-on: pool=db
deployment/api:
  only-on: pool notin (spot, batch)
deployment/web:
  survives: [node-loss, zone-loss, drain, rollout]
