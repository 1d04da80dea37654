package budget_test

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func count(n int) *model.Share   { return &model.Share{Value: n} }
func percent(n int) *model.Share { return &model.Share{Value: n, Percent: true} }

// owned is the pods of one owner that has all its replicas, some of them healthy.
func owned(scale, healthy int) budget.Pods {
	return budget.Pods{Selected: scale, Healthy: healthy, HealthyWhenRead: healthy, OwnersScale: scale}
}

func TestStatusOf(t *testing.T) {
	bare := budget.Pods{Selected: 3, Healthy: 3}
	job := budget.Pods{Selected: 3, Healthy: 3, OwnerLacksScale: true}
	unknownOwner := budget.Pods{Selected: 3, Healthy: 3, HealthyWhenRead: 3, OwnerLacksScale: true}
	lostOne := budget.Pods{Selected: 3, Healthy: 2, HealthyWhenRead: 3, OwnersScale: 3}
	gainedOne := budget.Pods{Selected: 4, Healthy: 2, HealthyWhenRead: 1, OwnersScale: 4}
	for name, c := range map[string]struct {
		budget           model.Budget
		pods             budget.Pods
		desired, allowed int
	}{
		"a minimum":                         {model.Budget{MinAvailable: count(2)}, owned(3, 3), 2, 1},
		"a minimum that is not met":         {model.Budget{MinAvailable: count(3)}, owned(3, 1), 3, 0},
		"half of 7 rounds up":               {model.Budget{MinAvailable: percent(50)}, owned(7, 7), 4, 3},
		"80% of 4 rounds up":                {model.Budget{MinAvailable: percent(80)}, owned(4, 4), 4, 0},
		"1% of 1 unavailable rounds up":     {model.Budget{MaxUnavailable: percent(1)}, owned(1, 1), 0, 1},
		"an unready pod uses the allowance": {model.Budget{MaxUnavailable: count(1)}, owned(3, 2), 2, 0},
		"more unavailable than there are":   {model.Budget{MaxUnavailable: count(5)}, owned(2, 2), 0, 2},
		"neither figure":                    {model.Budget{}, owned(3, 3), 0, 0},
		"bare pods have no scale":           {model.Budget{MaxUnavailable: count(1)}, bare, 0, 0},
		"bare pods under a minimum":         {model.Budget{MinAvailable: count(2)}, bare, 2, 1},
		"a Job under a maximum":             {model.Budget{MaxUnavailable: count(1)}, job, 0, 0},
		"a Job under a percentage":          {model.Budget{MinAvailable: percent(10)}, job, 0, 0},
		"a Job under a minimum":             {model.Budget{MinAvailable: count(2)}, job, 2, 1},
		"reported, less a pod lost since":   {model.Budget{MinAvailable: count(2), Allowed: new(4)}, lostOne, 2, 3},
		"reported, with a scale not shown":  {model.Budget{MaxUnavailable: count(1), Allowed: new(1)}, unknownOwner, 2, 1},
		"reported 0 outranks the count":     {model.Budget{MinAvailable: count(1), Allowed: new(0)}, owned(3, 3), 1, 0},
		"reported 0 hides a deficit":        {model.Budget{MinAvailable: count(3), Allowed: new(0)}, gainedOne, 3, 0},
	} {
		want := budget.Status{Healthy: c.pods.Healthy, DesiredHealthy: c.desired, Allowed: c.allowed}
		if got := budget.StatusOf(&c.budget, c.pods); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestEmptySelectorCoversAllForEvictionAndNoneForPreemption(t *testing.T) {
	empty := &model.Budget{Peers: model.Peers{Namespaces: []string{"shop"}}}
	notDB := &model.Budget{Peers: model.Peers{
		Namespaces: []string{"shop"},
		Labels:     model.Term{{Attribute: model.Label("app"), Operator: model.NotIn, Values: []string{"db"}}},
	}}
	web := &model.Shape{Namespace: "shop", Labels: map[string]string{"app": "web"}}
	for name, c := range map[string]struct {
		budget               *model.Budget
		pod                  *model.Shape
		eviction, preemption bool
	}{
		"an empty selector":    {empty, web, true, false},
		"another namespace":    {empty, &model.Shape{Namespace: "data"}, false, false},
		"a selector":           {notDB, web, true, true},
		"a pod without labels": {notDB, &model.Shape{Namespace: "shop"}, true, false},
	} {
		if budget.Covers(c.budget, c.pod) != c.eviction || budget.CoversForPreemption(c.budget, c.pod) != c.preemption {
			t.Errorf("%s: it should cover for eviction: %v, and for preemption: %v", name, c.eviction, c.preemption)
		}
	}
}

func TestEvict(t *testing.T) {
	const ready, unready, notRunning = budget.Ready, budget.Unready, budget.NotRunning
	const evicted, spent, several = budget.Evicted, budget.BudgetSpent, budget.SeveralBudgets
	type (
		budgets = []model.Budget
		pods    = []budget.PodState
		answers = []budget.Answer
	)
	one := model.Budget{MaxUnavailable: count(1)}
	lenient := model.Budget{MaxUnavailable: count(1), AlwaysEvictsUnready: true}
	for name, c := range map[string]struct {
		budgets budgets
		counted budget.Pods
		asked   pods
		want    answers
	}{
		"no budget":                  {nil, owned(2, 2), pods{ready, ready}, answers{evicted, evicted}},
		"one at a time":              {budgets{one}, owned(3, 3), pods{ready, ready, ready}, answers{evicted, spent, spent}},
		"a pending pod always goes":  {budgets{one, one}, owned(3, 0), pods{notRunning}, answers{evicted}},
		"two budgets":                {budgets{lenient, lenient}, owned(3, 2), pods{ready, unready}, answers{several, several}},
		"unready, the budget met":    {budgets{one}, owned(3, 2), pods{ready, unready}, answers{spent, evicted}},
		"unready costs nothing":      {budgets{{MaxUnavailable: count(2)}}, owned(4, 3), pods{unready, ready}, answers{evicted, evicted}},
		"unready, the budget broken": {budgets{one}, owned(3, 1), pods{unready}, answers{spent}},
		"one crashing replica":       {budgets{one}, owned(1, 0), pods{unready}, answers{spent}},
		"AlwaysAllow":                {budgets{lenient}, owned(3, 1), pods{unready, ready}, answers{evicted, spent}},
		"unready, none desired":      {budgets{{MinAvailable: count(0)}}, owned(2, 1), pods{unready, ready}, answers{evicted, spent}},
	} {
		var accounts []*budget.Account
		for i := range c.budgets {
			accounts = append(accounts, &budget.Account{Budget: &c.budgets[i], Status: budget.StatusOf(&c.budgets[i], c.counted)})
		}
		var got answers
		for _, pod := range c.asked {
			got = append(got, budget.Evict(pod, accounts))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestReportedStatusOnlyFalls(t *testing.T) {
	reported := budget.Status{Healthy: 5, Allowed: 2}
	for healthy, want := range map[int]int{7: 2, 5: 2, 4: 1, 1: 0} {
		if got := reported.WithHealthy(healthy).Allowed; got != want {
			t.Errorf("with %d healthy pods %d disruptions are allowed, want %d", healthy, got, want)
		}
	}
}

func TestLedger(t *testing.T) {
	quotas := []model.Quota{
		{Name: "count", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods, Hard: 10}}},
		{Name: "compute", Limits: []model.QuotaLimit{{Name: "cpu", Resource: model.CPU, Hard: 1000, Used: 200}}},
	}
	charges := []model.Charge{{Quota: 0, Amounts: []int64{1}}, {Quota: 1, Amounts: []int64{500}}}
	ledger := budget.NewLedger(quotas)
	if !ledger.Take(charges) || ledger.Take(charges) {
		t.Fatal("there is room for exactly one replica")
	}
	if used := ledger[0].Limits[0].Used; used != 1 {
		t.Errorf("the refused replica is charged to the other quota, which counts %d", used)
	}
	if got, want := ledger.Refusal(charges), "exceeded quota: compute, requested: cpu=500m, used: cpu=700m, limited: cpu=1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	ledger.Add(charges, 3)
	if !ledger.Take([]model.Charge{{Quota: 1, Amounts: []int64{0}}}) {
		t.Error("an overdrawn quota refuses a replica that asks nothing of it")
	}
	if quotas[1].Limits[0].Used != 200 {
		t.Error("the ledger wrote to the quotas that it was made from")
	}
}
