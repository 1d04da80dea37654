package report

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

type rolloutJSON struct {
	State        string          `json:"state"`
	Previous     nodeCounts      `json:"previous"`
	Deadlock     string          `json:"deadlock,omitzero"`
	MinAvailable int             `json:"minAvailable"`
	PeakReplicas int             `json:"peakReplicas"`
	Surge        quantities      `json:"surge,omitzero"`
	Free         quantities      `json:"free,omitzero"`
	QuotaPeaks   []quotaPeakJSON `json:"quotaPeaks,omitzero"`
	Skew         []skewJSON      `json:"skew,omitzero"`
}

type quotaPeakJSON struct {
	Quota    string `json:"quota"`
	Resource string `json:"resource"`
	Used     string `json:"used"`
	Hard     string `json:"hard"`
}

type skewJSON struct {
	Key  string `json:"key"`
	Skew int    `json:"skew"`
}

type displacedJSON struct {
	Namespace      string          `json:"namespace,omitzero"`
	Workload       string          `json:"workload"`
	Name           string          `json:"name,omitzero"`
	Node           string          `json:"node"`
	Cause          sim.Cause       `json:"cause"`
	Fate           sim.Replacement `json:"fate"`
	BreaksBudget   bool            `json:"breaksBudget,omitzero"`
	VolumeStranded bool            `json:"volumeStranded,omitzero"`
	Replaceable    bool            `json:"replaceable,omitzero"`
}

type scaleUpJSON struct {
	Pool string `json:"pool"`
	Add  int    `json:"add"`
	Left int    `json:"left"`
}

func (e *entry) rolloutJSON() *rolloutJSON {
	r := e.Rollout
	if r == nil {
		return nil
	}
	out := &rolloutJSON{
		State: "complete", Previous: r.Previous, Deadlock: e.deadlock(), MinAvailable: r.MinAvailable, PeakReplicas: r.Peak,
		Surge: quantitiesOf(r.Surge), Free: quantitiesOf(r.Free),
	}
	if r.Stuck {
		out.State = "stuck"
	}
	for _, peak := range r.Quotas {
		out.QuotaPeaks = append(out.QuotaPeaks, quotaPeakJSON{peak.Quota, peak.Name, peak.Resource.Format(peak.Used), peak.Resource.Format(peak.Hard)})
	}
	for _, skew := range r.Skews {
		out.Skew = append(out.Skew, skewJSON(skew))
	}
	return out
}

func quantitiesOf(resources model.Resources) (all quantities) {
	for _, amount := range resources {
		all = append(all, model.Quantity{Resource: model.Resource(amount.Resource.Name()), Text: amount.Resource.Format(amount.Value)})
	}
	return all
}

func displacedOf(displacements []sim.Displacement) (all []displacedJSON) {
	for _, d := range displacements {
		all = append(all, displacedJSON{d.Workload.Namespace, d.Workload.Name, d.Name, d.Node, d.Cause, d.Replacement, d.BreaksBudget, d.VolumeUnreachable, d.Replaceable})
	}
	return all
}
