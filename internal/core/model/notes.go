package model

import (
	"fmt"
	"maps"
	"slices"
)

// Messages is a list of distinct messages, in the order of their first mention.
type Messages struct {
	List []string
	seen map[string]bool
}

// Add appends the messages that are not there yet.
func (n *Messages) Add(messages ...string) {
	for _, message := range messages {
		n.AddOnce(message, message)
	}
}

// Addf appends a formatted message unless it is there already.
func (n *Messages) Addf(format string, args ...any) { n.Add(fmt.Sprintf(format, args...)) }

// AddOnce appends a message unless there is one on the same topic.
func (n *Messages) AddOnce(topic, message string) {
	if n.seen[topic] {
		return
	}
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	n.seen[topic] = true
	n.List = append(n.List, message)
}

// Clone returns a copy that can be added to separately.
func (n *Messages) Clone() Messages { return Messages{slices.Clone(n.List), maps.Clone(n.seen)} }
