// Package distinct collects messages without repeating any.
package distinct

import "fmt"

// Messages is a list of distinct messages, in the order of their first mention.
type Messages struct {
	List []string
	seen map[string]bool
}

// Add appends the messages that are not there yet.
func (m *Messages) Add(messages ...string) {
	if m.seen == nil {
		m.seen = map[string]bool{}
	}
	for _, message := range messages {
		if !m.seen[message] {
			m.seen[message] = true
			m.List = append(m.List, message)
		}
	}
}

// Addf appends a formatted message unless it is there already.
func (m *Messages) Addf(format string, args ...any) { m.Add(fmt.Sprintf(format, args...)) }
