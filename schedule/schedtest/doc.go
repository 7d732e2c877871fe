// Package schedtest tests scheduling rules: your workloads' and your own
// predicates' and scorers'.
//
//   - Builders ([Node], [Pod], [Cluster]) and [Load] make the objects of a test.
//   - A [Space] describes random labels, terms, taints, pods, whole clusters and
//     disruptions. Its generators shrink, and run from a seed, from fuzz bytes or under gopter.
//   - [ForAll] checks a property, and prints a failure's seed and its smallest
//     counterexample as YAML that podfit explain accepts.
//   - A [Workload] holds ready assertions about where your pods go and how they fare over time.
//     A [Search] tries the same on clusters like a given one, as podfit test does.
//   - [CheckPredicate], [CheckScorer] and [CheckProfile] hold the laws that a custom rule must keep.
//   - [DecisionOptions] compares decisions with go-cmp.
package schedtest
