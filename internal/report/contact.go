package report

import (
	"time"

	"github.com/berth-scheduler/berth/internal/input/contact"
)

// contactJSON says how fresh a live document is. Its names are a promise to users.
type contactJSON struct {
	Stale bool `json:"stale"`
	// LastContact is absent where there is no server, as with up's process runtime.
	LastContact time.Time `json:"lastContact,omitzero"`
}

func contactJSONOf(status contact.Status) contactJSON {
	return contactJSON{Stale: status.Lost != nil, LastContact: status.Last.UTC().Truncate(time.Second)}
}

// showContact comes last, since on a stale page nothing else may be the headline.
func (view *htmlPage) showContact(status contact.Status) {
	if status.Server == "" {
		return
	}
	view.Context += " Last contact with " + status.Server + ": " + status.Last.UTC().Format(contact.TimeLayout) + "."
	if status.Lost != nil {
		view.Verdict = "This page is stale: it shows what berth last knew"
	}
}
