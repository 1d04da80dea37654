package report

import (
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// The names below are a promise to users: add to them, and rename none.

type planDocument struct {
	header
	judgementJSON
	Summary        summary             `json:"summary"`
	Workloads      []workloadJSON      `json:"workloads"`
	LostNodes      []string            `json:"lostNodes,omitzero"`
	QuorumLost     bool                `json:"quorumLost,omitzero"`
	ScaleUp        []scaleUpJSON       `json:"scaleUp,omitzero"`
	Overcommit     []overfilledJSON    `json:"overcommit,omitzero"`
	Refused        []refusedJSON       `json:"refused,omitempty"`
	NodeConditions []nodeConditionJSON `json:"nodeConditions,omitempty"`
}

type workloadIdentity struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

func identityOf(w *model.Workload) workloadIdentity {
	return workloadIdentity{w.Kind, w.Namespace, w.Name}
}

type workloadJSON struct {
	workloadIdentity
	Source      string          `json:"source,omitzero"`
	Desired     int             `json:"desired"`
	Placed      int             `json:"placed"`
	Pending     int             `json:"pending"`
	Rejected    int             `json:"rejected"`
	Held        int             `json:"held"`
	Kept        int             `json:"kept"`
	Lost        int             `json:"lost"`
	Nodes       nodeCounts      `json:"nodes"`
	Range       nodeRanges      `json:"range,omitzero"`
	RangeCause  string          `json:"rangeCause,omitzero"`
	Fit         sim.Fit         `json:"fit"`
	Halted      string          `json:"halted,omitzero"`
	Message     string          `json:"message,omitzero"`
	Rejection   string          `json:"rejection,omitzero"`
	QoS         string          `json:"qos,omitzero"`
	Containers  containers      `json:"containers,omitzero"`
	Alterations []string        `json:"alterations,omitzero"`
	Scaled      *rescaleJSON    `json:"scaled,omitzero"`
	Rollout     *rolloutJSON    `json:"rollout,omitzero"`
	Displaced   []displacedJSON `json:"displaced,omitzero"`
	Preempts    []displacedJSON `json:"preempts,omitzero"`
	Health      []ailmentJSON   `json:"health,omitzero"`
	Faults      []faultJSON     `json:"faults,omitempty"`
	diagnosisJSON
	Candidates []candidateJSON `json:"candidates,omitzero"`
}

// WriteJSON writes the Plan document.
func (r *Report) WriteJSON(w io.Writer) error { return writeJSON(w, new(r.document())) }

func (r *Report) document() planDocument {
	document := planDocument{
		header: headerOf("Plan"), Summary: r.summary,
		judgementJSON: judgementJSONOf(r.judgement), LostNodes: r.result.LostNodes,
		Refused: convertEach(r.refused, refusedJSONOf), NodeConditions: nodeConditions(r.result.Scenario().Nodes),
		QuorumLost: r.result.QuorumLost, Overcommit: overcommitsJSON(r.result),
	}
	for _, up := range r.result.ScaleUps {
		document.ScaleUp = append(document.ScaleUp, scaleUpJSON(up))
	}
	for i := range r.entries {
		document.Workloads = append(document.Workloads, r.entries[i].json())
	}
	return document
}

func (e *entry) json() workloadJSON {
	template := e.template()
	w := workloadJSON{
		workloadIdentity: identityOf(e.Workload), Source: e.Workload.Source.String(),
		Desired: e.Desired, Placed: e.Placed, Pending: e.Pending, Rejected: e.Rejected, Held: e.Held, Kept: e.Kept, Lost: e.Lost,
		diagnosisJSON: e.diagnosisJSON(), Scaled: (*rescaleJSON)(e.Workload.Rescale),
		Rollout: e.rolloutJSON(), Displaced: displacedOf(e.Displaced), Preempts: displacedOf(e.Victims),
		Nodes: e.nodes, Range: e.Range, RangeCause: e.RangeCause, Fit: e.Fit, Halted: e.halted(), Message: e.message, Rejection: e.Rejection,
		QoS: template.QoS, Containers: template.Containers, Health: e.healthJSON(),
		Alterations: slices.Concat(template.Alterations, template.RoutineAlterations), Faults: convertEach(e.Faults, faultJSONOf),
	}
	for _, c := range e.candidates {
		w.Candidates = append(w.Candidates, candidateOf(c))
	}
	return w
}

// These lists are written as JSON objects, in their own order.
type (
	nodeCounts []sim.NodeCount
	nodeRanges []sim.NodeRange
	containers []model.Container
	quantities []model.Quantity
	scores     model.Scores
)

func (n nodeCounts) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return writeObject(encoder, len(n), func(i int) string { return n[i].Name },
		func(i int) error { return encoder.WriteToken(jsontext.Int(int64(n[i].Replicas))) })
}

func (n nodeRanges) MarshalJSONTo(encoder *jsontext.Encoder) error {
	type bounds struct {
		Min int `json:"min"`
		Max int `json:"max"`
	}
	return writeObject(encoder, len(n), func(i int) string { return n[i].Name },
		func(i int) error { return json.MarshalEncode(encoder, bounds{n[i].Least, n[i].Most}) })
}

func (s *scores) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return writeObject(encoder, len(s), func(i int) string { return model.Scorer(i).String() },
		func(i int) error { return encoder.WriteToken(jsontext.Int(s[i])) })
}

func (q quantities) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return writeObject(encoder, len(q), func(i int) string { return string(q[i].Resource) },
		func(i int) error { return encoder.WriteToken(jsontext.String(q[i].Text)) })
}

func (c containers) MarshalJSONTo(encoder *jsontext.Encoder) error {
	type requirements struct {
		Requests quantities `json:"requests"`
		Limits   quantities `json:"limits"`
	}
	return writeObject(encoder, len(c), func(i int) string { return c[i].Name },
		func(i int) error { return json.MarshalEncode(encoder, requirements{c[i].Requests, c[i].Limits}) })
}
