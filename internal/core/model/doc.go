// Package model holds the values that berth reasons about. It knows no orchestrator's API and does no I/O.
//
// A Scenario has Nodes and Workloads. A workload makes replicas (pods or tasks) from a Template, whose Shape is all
// that placement needs. A node that fails one of a shape's rules gives a Refusal. RuleKind lists the kinds of rule.
package model
