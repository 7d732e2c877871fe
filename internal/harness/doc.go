// Package harness holds podfit against the real thing, on loopback.
//
// A [ControlPlane] is etcd and kube-apiserver. With it the harness records what kube-scheduler answers about
// generated clusters, compares podfit's answers with recordings, shrinks a disagreement, and times the two
// schedulers on the same objects. A [Cluster] adds the controllers and a stand-in kubelet, so that time passes.
//
// The binaries come from the folder that KUBEBUILDER_ASSETS names.
package harness
