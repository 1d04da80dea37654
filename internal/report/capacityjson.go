package report

import (
	"io"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// The names below are a promise to users: add to them, and rename none.

type capacityDocument struct {
	header
	judgementJSON
	Total      groupJSON            `json:"total"`
	Pools      []groupJSON          `json:"pools"`
	By         string               `json:"by"`
	Groups     []groupJSON          `json:"groups"`
	Limits     []overcommitJSON     `json:"limits"`
	Quotas     []quotaUseJSON       `json:"quotas"`
	Skews      []spreadSkewJSON     `json:"skews"`
	Waiting    []shortageJSON       `json:"waiting"`
	LostNodes  []string             `json:"lostNodes,omitzero"`
	QuorumLost bool                 `json:"quorumLost,omitzero"`
	Surge      *heldSurgeJSON       `json:"surge,omitzero"`
	Fit        *growthJSON          `json:"fit,omitzero"`
	Failures   []lostDomainJSON     `json:"failures,omitzero"`
	Faults     []workloadFaultsJSON `json:"faults,omitempty"`
	Refused    []refusedJSON        `json:"refused,omitempty"`
}

type workloadFaultsJSON struct {
	workloadIdentity
	Faults []faultJSON `json:"faults"`
}

type groupJSON struct {
	Name        string     `json:"name,omitzero"`
	Nodes       int        `json:"nodes"`
	Closed      int        `json:"closed"`
	Allocatable quantities `json:"allocatable"`
	Requested   quantities `json:"requested"`
}

type overcommitJSON struct {
	Resource    string `json:"resource"`
	Limits      string `json:"limits"`
	Allocatable string `json:"allocatable"`
	Containers  int    `json:"containers"`
	Unlimited   int    `json:"unlimited"`
	NodesOver   int    `json:"nodesOver"`
}

type quotaUseJSON struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Resource  string `json:"resource"`
	Used      string `json:"used"`
	Hard      string `json:"hard"`
	Source    string `json:"source,omitzero"`
}

type spreadSkewJSON struct {
	workloadIdentity
	Key     string `json:"key"`
	Skew    int    `json:"skew"`
	Domains int    `json:"domains"`
	Fullest string `json:"fullest"`
	MaxSkew int    `json:"maxSkew,omitzero"`
}

type shortageJSON struct {
	workloadIdentity
	Pending     int             `json:"pending"`
	Rejected    int             `json:"rejected"`
	Held        int             `json:"held"`
	Lost        int             `json:"lost"`
	Fate        sim.Replacement `json:"fate,omitzero"`
	Replaceable int             `json:"replaceable,omitzero"`
	Message     string          `json:"message,omitzero"`
	Rejection   string          `json:"rejection,omitzero"`
	Volumes     []string        `json:"localVolumes,omitzero"`
}

type heldSurgeJSON struct {
	Workloads int            `json:"workloads"`
	Placed    int            `json:"placed"`
	Waiting   []shortageJSON `json:"waiting"`
}

type growthJSON struct {
	workloadIdentity
	Placed    int            `json:"placed"`
	More      int            `json:"more"`
	Unbounded bool           `json:"unbounded,omitzero"`
	RunsOut   []obstacleJSON `json:"runsOut"`
	Message   string         `json:"message,omitzero"`
	Rejection string         `json:"rejection,omitzero"`
}

type obstacleJSON struct {
	What  string `json:"what"`
	Nodes int    `json:"nodes"`
}

type lostDomainJSON struct {
	Lose           string             `json:"lose"`
	Survives       bool               `json:"survives"`
	Nodes          int                `json:"nodes"`
	Displaced      int                `json:"displaced"`
	Trials         int                `json:"trials"`
	SurvivedTrials int                `json:"survivedTrials"`
	QuorumLost     bool               `json:"quorumLost,omitzero"`
	Stranded       []shortageJSON     `json:"stranded"`
	Outages        []workloadIdentity `json:"outages"`
	Remedy         *remedyJSON        `json:"remedy,omitzero"`
}

type remedyJSON struct {
	Add      []additionJSON `json:"add"`
	Left     int            `json:"left"`
	Awaiting int            `json:"awaiting,omitzero"`
	Waited   int            `json:"waited,omitzero"`
	Generous bool           `json:"generous,omitzero"`
}

type additionJSON struct {
	Pool  string `json:"pool"`
	Zone  string `json:"zone,omitzero"`
	Like  string `json:"like"`
	Nodes int    `json:"nodes"`
}

// WriteJSON writes the whole result.
func (c *Capacity) WriteJSON(w io.Writer) error {
	r := c.result
	document := capacityDocument{
		header: headerOf("Capacity"), By: r.By, LostNodes: r.LostNodes, QuorumLost: r.QuorumLost, judgementJSON: judgementJSONOf(c.judgement),
		Total: groupJSONOf(r.Total), Pools: convertEach(r.Pools, groupJSONOf), Groups: convertEach(r.Groups, groupJSONOf),
		Waiting: convertEach(r.Waiting, shortageJSONOf), Refused: convertEach(c.planned.Scenario().Refused, refusedJSONOf),
	}
	for _, o := range c.planned.Outcomes {
		if len(o.Faults) > 0 {
			document.Faults = append(document.Faults, workloadFaultsJSON{identityOf(o.Workload), convertEach(o.Faults, faultJSONOf)})
		}
	}
	document.Limits = convertEach(r.Limits, func(o capacity.Overcommit) overcommitJSON {
		return overcommitJSON{o.Resource.Name(), o.Resource.Format(o.Limits), o.Resource.Format(o.Allocatable), o.Containers, o.Unlimited, o.NodesOver}
	})
	document.Quotas = convertEach(r.Quotas, func(q capacity.QuotaUse) quotaUseJSON {
		return quotaUseJSON{q.Namespace, q.Quota, q.Name, q.Resource.Format(q.Used), q.Resource.Format(q.Hard), q.Source.String()}
	})
	document.Skews = convertEach(r.Skews, func(s capacity.Skew) spreadSkewJSON {
		return spreadSkewJSON{identityOf(s.Workload), s.Key, s.Skew(), s.Domains, s.Fullest, s.MaxSkew}
	})
	if s := r.Surge; s != nil {
		document.Surge = &heldSurgeJSON{s.Workloads, s.Placed, convertEach(s.Short, shortageJSONOf)}
	}
	if f := r.Fit; f != nil {
		runsOut := convertEach(f.RunsOut, func(o capacity.Obstacle) obstacleJSON { return obstacleJSON(o) })
		document.Fit = &growthJSON{identityOf(f.Workload), f.Placed, f.More, f.Unbounded, runsOut, f.Message, f.Rejection}
	}
	for _, sweep := range r.Sweeps {
		for i := range sweep.Failures {
			document.Failures = append(document.Failures, lostDomainOf(&sweep.Failures[i], sweep.Trials))
		}
	}
	return writeJSON(w, &document)
}

func groupJSONOf(g capacity.Group) groupJSON {
	return groupJSON{g.Name, g.Nodes, g.Closed, quantitiesOf(g.Allocatable), quantitiesOf(g.Requested)}
}

func shortageJSONOf(s capacity.Shortage) shortageJSON {
	return shortageJSON{identityOf(s.Workload), s.Pending, s.Rejected, s.Held, s.Lost, s.Fate, s.Replaceable, s.Message, s.Rejection, volumeNames(s)}
}

func lostDomainOf(f *capacity.Failure, trials int) lostDomainJSON {
	failure := lostDomainJSON{
		Lose: f.Lose, Survives: f.Survives(), Nodes: f.Nodes, Displaced: f.Displaced, Trials: trials, SurvivedTrials: f.SurvivedTrials,
		QuorumLost: f.QuorumLost, Stranded: convertEach(f.Stranded, shortageJSONOf), Outages: convertEach(f.Outages, identityOf),
	}
	if r := f.Remedy; r != nil {
		failure.Remedy = &remedyJSON{convertEach(r.Add, func(a capacity.Addition) additionJSON { return additionJSON(a) }), r.Left, r.Awaiting, r.Waited, r.Generous}
	}
	return failure
}
