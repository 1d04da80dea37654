package verdict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Acceptance turns the notes of one kind into assumptions: those about one name or, with none, all.
type Acceptance struct {
	Kind *note.Kind
	Name string
}

// Acceptances are all that the user has given with --assume.
type Acceptances []Acceptance

// Cover reports whether a note is accepted, by its subject's name or by its workload's.
func (all Acceptances) Cover(n note.Note) bool {
	return slices.ContainsFunc(all, func(a Acceptance) bool {
		return a.Kind == n.Kind && n.Assumed != "" && (a.Name == "" || a.Name == n.Subject.Path() || a.Name == n.Workload.Path())
	})
}

// AcceptableIDs lists the ids of the kinds that can be accepted.
func AcceptableIDs() (ids []string) {
	for _, kind := range note.Catalogue() {
		if kind.Assumed != "" {
			ids = append(ids, kind.ID)
		}
	}
	return ids
}

// ParseAcceptance reads ID or ID:NAMESPACE/NAME. An id that is no gap is allowed, and changes
// nothing, so that a command line keeps working when berth learns to model what the id stood for.
func ParseAcceptance(text string) (Acceptance, error) {
	id, name, named := strings.Cut(text, ":")
	catalogue := note.Catalogue()
	at := slices.IndexFunc(catalogue, func(kind *note.Kind) bool { return kind.ID == id })
	switch {
	case at < 0 && strings.Contains(id, ","):
		return Acceptance{}, errors.New("give the flag once for each id")
	case at < 0:
		return Acceptance{}, fmt.Errorf("there is no note with that id%s", spelling.Hint(id, AcceptableIDs()))
	case named && name == "":
		// An unset shell variable must not widen it to every name.
		return Acceptance{}, errors.New("the name after the colon is empty")
	}
	return Acceptance{catalogue[at], name}, nil
}

// ParseAcceptances reads the values of --assume.
func ParseAcceptances(given []string) (accepted Acceptances, err error) {
	for _, text := range given {
		acceptance, err := ParseAcceptance(text)
		if err != nil {
			return nil, fmt.Errorf("--assume %s: %w", text, err)
		}
		accepted = append(accepted, acceptance)
	}
	return accepted, nil
}
