package model

// NodeState is a node's availability, as a message words it. No toleration passes a state other than NodeActive.
// A node that is not ready may have a state not listed here, such as "unknown".
type NodeState string

// The states that berth tells apart.
const (
	NodeActive  NodeState = ""
	NodePaused  NodeState = "paused"
	NodeDrained NodeState = "drained"
	NodeDown    NodeState = "down"
	// NodeAbsent holds the place of a node that an autoscaler has yet to add.
	NodeAbsent NodeState = "not added yet"
)

// Evicts reports whether a node in this state loses the replicas that it has.
func (s NodeState) Evicts() bool { return s == NodeDrained || s == NodeDown || s == NodeAbsent }

// SetByOperator reports whether someone chose the state, and so can undo it.
func (s NodeState) SetByOperator() bool { return s == NodePaused || s == NodeDrained }

// Down reports whether a node has failed or is out of reach. One that is only cordoned, paused or drained is not down.
func (n *Node) Down() bool {
	return n.Failed || n.Tainted(UnreachableKey) || n.State != NodeActive && n.State != NodeAbsent && !n.State.SetByOperator()
}

// NodeGroup is some nodes under one name. Members are positions in a list of nodes.
type NodeGroup struct {
	Name    string
	Members []int
}
