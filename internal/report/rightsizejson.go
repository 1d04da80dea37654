package report

import (
	"cmp"
	"io"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// The names below are a promise to users: add to them, and rename none.

type rightsizeDocument struct {
	header
	judgementJSON
	From            time.Time            `json:"from"`
	Until           time.Time            `json:"until"`
	Recommendations []recommendationJSON `json:"recommendations"`
	Plan            *effectJSON          `json:"plan,omitzero"`
}

type recommendationJSON struct {
	Kind        string      `json:"kind"`
	Namespace   string      `json:"namespace,omitzero"`
	Workload    string      `json:"workload"`
	Container   string      `json:"container"`
	Source      string      `json:"source,omitzero"`
	Usage       api.Usage   `json:"usage"`
	Data        dataJSON    `json:"data"`
	Current     api.Size    `json:"current"`
	Recommended *api.Size   `json:"recommended,omitzero"`
	QoS         qosJSON     `json:"qos,omitzero"`
	Autoscalers []shiftJSON `json:"autoscalers,omitzero"`
	Command     string      `json:"command,omitzero"`
	Notes       []string    `json:"notes"`
}

type dataJSON struct {
	Seconds  int64 `json:"seconds"`
	Replicas int   `json:"replicas"`
	ByName   bool  `json:"matchedByName"`
}

type qosJSON struct {
	Current     string `json:"current"`
	Recommended string `json:"recommended"`
}

type shiftJSON struct {
	Name        string         `json:"name"`
	Resource    model.Resource `json:"resource"`
	Target      int            `json:"target"`
	SameScaling int            `json:"sameScalingTarget"`
}

type effectJSON struct {
	// Fits is absent where nothing is refused and there are no nodes to try.
	Fits      *bool          `json:"fits,omitzero"`
	Freed     freedJSON      `json:"freed"`
	Workloads []workloadJSON `json:"workloads,omitzero"`
	Worse     []worseJSON    `json:"worse"`
}

type freedJSON struct {
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

type worseJSON struct {
	workloadIdentity
	Reason string `json:"reason"`
}

// WriteJSON writes the Rightsize document.
func (r *Rightsizing) WriteJSON(w io.Writer) error {
	until := r.Window.Until.UTC().Truncate(time.Second)
	document := rightsizeDocument{
		header: headerOf("Rightsize"), From: until.Add(-r.Window.Length), Until: until, judgementJSON: judgementJSONOf(r.judgement),
	}
	for _, workload := range r.Workloads {
		for _, a := range workload.Advice {
			document.Recommendations = append(document.Recommendations, recommendationOf(workload, a))
		}
	}
	if e := &r.Impact; e.After != nil {
		effect := &effectJSON{Freed: freedJSON{float64(e.CPU.Freed()) / 1000, e.Memory.Freed()}}
		if e.HasNodes || r.harms() {
			effect.Fits = new(!r.harms() && !r.resized.anyTrouble())
		}
		for i := 0; e.HasNodes && i < len(r.resized.entries); i++ {
			effect.Workloads = append(effect.Workloads, r.resized.entries[i].json())
		}
		for _, worse := range r.worse.entries {
			effect.Worse = append(effect.Worse, worseJSON{identityOf(worse.Workload), cmp.Or(worse.Rejection, worse.message, worse.deadlock(), worse.status(e.After.Trials))})
		}
		document.Plan = effect
	}
	return writeJSON(w, &document)
}

func recommendationOf(w *rightsize.Workload, a *rightsize.ContainerAdvice) recommendationJSON {
	out := recommendationJSON{
		Kind: w.Workload.Kind, Namespace: w.Workload.Namespace, Workload: w.Workload.Name, Container: a.Container, Source: w.Workload.Source.String(),
		Usage: a.Usage, Data: dataJSON{int64(a.Covered / time.Second), a.Replicas, w.MatchedByName}, Current: a.Current, Recommended: a.Recommended,
		QoS: qosJSON{w.QoS, w.NewQoS}, Command: w.Command, Notes: notesOf(w, a),
	}
	for _, scaler := range w.Scaling() {
		// The requests that it goes by are never changed, so neither is the target.
		out.Autoscalers = append(out.Autoscalers, shiftJSON{scaler.Name, scaler.Resource, scaler.Utilization, scaler.Utilization})
	}
	return out
}
