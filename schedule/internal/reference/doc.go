// Package reference is kube-scheduler's whole algorithm, written to be read in one sitting.
//
// It walks objects and compares strings. It keeps no index and imports nothing else of podfit's,
// so the tests can hold the engine to its answers. It expects objects that the API server has
// defaulted and accepted, and checks none.
//
// Read it in this order:
//
//  1. cycle.go: one attempt to place one pod, from the gates to the chosen node.
//  2. filter.go: the Filter plugins, which say where the pod may run.
//  3. score.go: the Score plugins, which say where it would run best.
//  4. preempt.go: whom to evict when it may run nowhere.
//  5. spread.go, podaffinity.go and volumes.go: the plugins that look beyond one node.
//
// The rest is for looking up: requests.go adds up what a pod asks for, selectors.go matches labels,
// and types.go has the input and the result.
package reference
