// Package api holds berth's answers as plain data. The types are its JSON documents: encoding one with
// encoding/json gives what the command prints with -o json. Their JSON names are a promise to users.
//
// Fields that are marked json:"-" hold what the text and the pages show beyond that.
// An answer shares nothing with the cluster that gave it, so it may be kept, changed or passed between goroutines.
package api

// Version is the apiVersion of every document, and of berth's own kinds.
const Version = "berth/v1"

// Answer opens every document that answers a question.
type Answer struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Verdict    Verdict `json:"verdict"`
	// Peak is nil unless the question was asked at peak load.
	Peak *Peak `json:"peak,omitzero"`
	// Notes are those that touch what was asked about.
	Notes []Note `json:"notes"`
	// NotModelled has the messages of the gaps and then of the assumptions, and Warnings those of the other notes.
	NotModelled []string `json:"notModelled"`
	Warnings    []string `json:"warnings"`
}

// NotesWith returns the notes that have an effect.
func (a *Answer) NotesWith(effect Effect) (notes []Note) {
	for _, note := range a.Notes {
		if note.Effect == effect {
			notes = append(notes, note)
		}
	}
	return notes
}

// Verdict sums an answer up.
type Verdict string

const (
	// OK means that nothing is wrong, and that no gap touches the question.
	OK Verdict = "ok"
	// Bad means that something is shown to wait, be refused, be lost, be stuck or cross a line.
	Bad Verdict = "bad"
	// Unknown means that nothing is shown to be wrong, but that a gap could change that.
	Unknown Verdict = "unknown"
)

// Note is something to know beside an answer.
type Note struct {
	// ID is from the catalogue in docs/reference/notes.md.
	ID      string `json:"id"`
	Effect  Effect `json:"effect"`
	Message string `json:"message"`
	// Kind, Namespace and Name are those of the object that it is about, if any.
	Kind      string `json:"kind,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name,omitzero"`
	Source    string `json:"source,omitzero"`
	// More counts the other assumptions with this ID for which it stands.
	More int `json:"more,omitzero"`

	// IfAssumed is what berth takes for granted once the note is accepted. It is empty if the note cannot be.
	IfAssumed string `json:"-"`
}

// Effect is how a note bears on the verdict.
type Effect string

const (
	// Gap is something in the inputs that changes the answer, and that berth did not work out.
	Gap Effect = "gap"
	// Assumption is the usual case, taken where the inputs are silent.
	Assumption Effect = "assumption"
	// Info is anything else.
	Info Effect = "info"
)

// Level is how well one part of an answer fares, such as one workload. Higher is worse.
type Level uint8

const (
	// Unrated parts are neither good nor bad news.
	Unrated Level = iota
	// Fine parts need no attention.
	Fine
	// Warning marks what depends on luck, is unhealthy, or ends by itself.
	Warning
	// Problem marks what does not run as it should.
	Problem
)

// Object names a workload, or any other object of a cluster. Swarm's have no namespace.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

// Path is the name with its namespace, as in shop/web.
func (o Object) Path() string {
	if o.Namespace == "" {
		return o.Name
	}
	return o.Namespace + "/" + o.Name
}

// String is the kind and the path, as in "Deployment shop/web".
func (o Object) String() string { return o.Kind + " " + o.Path() }

// Words are an orchestrator's own nouns.
type Words struct {
	// Replica is "replica" or "task", Workload is "workload" or "service", and Requested is "requested" or "reserved".
	Replica, Workload, Requested string
}
