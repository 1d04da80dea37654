// Package sim says what becomes of a scenario's workloads, now and after events.
//
// Run plans a deploy. It plays it several times, in trials that differ in the order of the controllers and in how ties
// fall, to find out whether the outcome depends on luck. The Result is the trial that leaves most replicas waiting, with an
// Outcome for each workload.
//
// Result.BeginWhatIf goes on from there. Every what-if is a list of events, such as Scale, Cordon, Evict and LoseNodes,
// to which the same controllers respond. Plays chain, and roll back at the cost of what they changed.
//
// The simulated cluster is in internal/controlplane. This package drives it and reads it, and changes no replica itself.
// Neither changes a scenario, so several goroutines may plan the same one.
package sim
