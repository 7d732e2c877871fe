// Package kube holds the facts about Kubernetes that several floors of podfit need: what differs
// between versions, what a pod requests, and the API kinds. It imports nothing of podfit's.
package kube
