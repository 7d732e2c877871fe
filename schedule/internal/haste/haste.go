// Package haste lets the checks have a simulator skip what they never look at, without a promise to other programs.
package haste

// Make is set by package sim, and takes a *sim.Simulator whose predicates are Kubernetes' own and whose nodes each have their
// own hostname. From then on that simulator and its forks put the same pods on the same nodes at the same times, but
//
//   - a Pending pod is tried again only if it may get a node, and its conditions do not say why it waits;
//   - what no check reads may be stale or left out, such as a state that lasts for no time;
//   - a call that fails after its first write is not undone, so the simulator must then be dropped.
var Make func(simulator any)

// SharedStart is set by package sim, and returns a function like its Start that stores the input only once.
// The calls of that function may differ in their Seed and their OnDecision alone.
var SharedStart func() any
