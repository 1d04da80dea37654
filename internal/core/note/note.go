// Package note holds what berth says beside an answer: what it could not work out, what it
// took for granted, and what else is worth knowing. Every note is of a kind in one catalogue.
package note

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Effect is what a note does to the verdict.
type Effect string

// The effects. Their values are a promise to users.
const (
	// Gap means that the inputs show something that changes the answer, and berth did not work it out.
	Gap Effect = "gap"
	// Assumption means that the inputs are silent, and berth took the usual case.
	Assumption Effect = "assumption"
	// Info is anything else.
	Info Effect = "info"
)

// Kind is one entry of the catalogue. Its ID is a promise to users.
type Kind struct {
	ID     string
	Effect Effect
	// When is the reference's sentence on when the note is given.
	When string
	// Assumed completes "berth assumes that". Only a kind that has it can be given to --assume.
	Assumed string
	// MayPlace is set on a gap that could give a node to its workload's waiting replicas.
	MayPlace bool
	// AboutRoom is set if the note matters only to replicas that are yet to get a node.
	AboutRoom bool
}

var catalogue []*Kind

func define(kind Kind) *Kind {
	catalogue = append(catalogue, &kind)
	return &kind
}

// Catalogue returns every kind, in order of id.
func Catalogue() []*Kind {
	return slices.SortedFunc(slices.Values(catalogue), func(a, b *Kind) int { return cmp.Compare(a.ID, b.ID) })
}

// Subject names an object. The zero value stands for the inputs as a whole.
type Subject struct{ Kind, Namespace, Name string }

// Path is the name with its namespace, as --assume takes it.
func (s Subject) Path() string {
	if s.Namespace == "" {
		return s.Name
	}
	return s.Namespace + "/" + s.Name
}

func (s Subject) String() string { return s.Kind + " " + s.Path() }

// Note is one instance of a Kind.
type Note struct {
	*Kind
	// Subject is the object that the note is about.
	Subject Subject
	// Workload, if set, is the only one whose answer the note bears on.
	Workload Subject
	// Source is a file, with a line if one is known.
	Source string
	// Message is complete by itself, and is only ever printed.
	Message string
}

// New returns a note of this kind about the inputs as a whole.
func (k *Kind) New(format string, args ...any) Note {
	return Note{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// About returns the note with a subject.
func (n Note) About(subject Subject) Note {
	n.Subject = subject
	return n
}

// On returns the note as one that bears on one workload only. That is its subject too, unless it has one.
func (n Note) On(workload Subject) Note {
	n.Workload = workload
	n.Subject = cmp.Or(n.Subject, workload)
	return n
}

// Of is On for a message that calls the workload "it", and so needs its name in front.
func (n Note) Of(workload Subject) Note {
	n.Message = workload.String() + ": " + n.Message
	return n.On(workload)
}

// At returns the note with a source, which also goes in front of its message.
func (n Note) At(source fmt.Stringer) Note {
	n.Source = source.String()
	if n.Source != "" {
		n.Message = n.Source + ": " + n.Message
	}
	return n
}

// Messages returns the message of each note.
func Messages(notes []Note) (messages []string) {
	for _, n := range notes {
		messages = append(messages, n.Message)
	}
	return messages
}

// List holds distinct notes, in the order of their first mention.
type List struct {
	// All is only to be read.
	All []Note
	// byMessage has the position of the first note that Add was given with each message.
	// Few notes share a message, so seen, whose keys are far bigger, holds just those and the topics of AddOnce.
	byMessage map[string]int
	seen      map[Note]bool
}

// Add appends the notes that are not there yet.
func (l *List) Add(notes ...Note) {
	if l.byMessage == nil && len(notes) > 0 {
		l.byMessage, l.All = make(map[string]int, len(notes)), slices.Grow(l.All, len(notes))
	}
	for _, n := range notes {
		if at, known := l.byMessage[n.Message]; !known {
			l.byMessage[n.Message] = len(l.All)
			l.All = append(l.All, n)
		} else if l.All[at] != n {
			l.addUnlessSeen(n, n)
		}
	}
}

// AddOnce appends a note unless there is one of its kind on the same topic.
func (l *List) AddOnce(topic string, n Note) { l.addUnlessSeen(Note{Kind: n.Kind, Message: topic}, n) }

func (l *List) addUnlessSeen(key, n Note) {
	if l.seen[key] {
		return
	}
	if l.seen == nil {
		l.seen = map[Note]bool{}
	}
	l.seen[key] = true
	l.All = append(l.All, n)
}

// Clone returns a copy that can be added to separately.
func (l *List) Clone() List {
	return List{slices.Clone(l.All), maps.Clone(l.byMessage), maps.Clone(l.seen)}
}
