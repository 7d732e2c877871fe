// A module of its own, so that any release of k8s.io/component-helpers can stand in it.
module example.com/upstream

go 1.26.0

require k8s.io/component-helpers v0.36.2
