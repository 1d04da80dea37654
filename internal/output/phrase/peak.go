package phrase

import (
	"strings"

	"github.com/berth-scheduler/berth/api"
)

// Peak says that an answer is at peak load, if it is, and names at most so many of the workloads that this raises.
func Peak(peak *api.Peak, most int) (sentences []string) {
	if peak == nil {
		return nil
	}
	added := 0
	var raised, held []string
	for _, r := range peak.Raised {
		added += r.To - r.From
		raised = append(raised, r.Path()+" from "+number(r.From)+" to "+number(r.To))
	}
	for _, h := range peak.NotRaised {
		held = append(held, h.Path()+" ("+h.Reason+")")
	}
	list := func(items []string) string {
		if hidden := len(items) - most; hidden > 0 {
			return strings.Join(items[:most], ", ") + ", and " + count(hidden, "more workload")
		}
		return strings.Join(items, ", ")
	}
	sentences = []string{"At peak, which raises nothing: the inputs hold no autoscaler or CronJob that would add a replica."}
	if raised != nil {
		sentences[0] = "At peak, with " + count(added, "more replica") + ": " + list(raised) + "."
	}
	if held != nil {
		sentences = append(sentences, "Not raised: "+list(held)+".")
	}
	return sentences
}

// MostRaised is how many workloads Peak usually names.
const MostRaised = 5
