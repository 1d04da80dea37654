package berth

import (
	"cmp"
	"context"
	"errors"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/compile"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/load"
	"github.com/berth-scheduler/berth/internal/text/distinct"
)

// The defaults of [CompileOptions].
const (
	DefaultSchedulerName   = object.OwnScheduler
	DefaultAdminGroup      = "berth:node-admins"
	DefaultExemptNamespace = "kube-system"
)

// CompileOptions say what [Compile] writes. The zero value compiles the files.
type CompileOptions struct {
	// SchedulerName is the name under which berth schedules, and so can start gangs.
	SchedulerName string
	// Assume accepts gaps as assumptions, each as ID or ID:NAMESPACE/NAME.
	Assume []string
	// Admission asks instead for ValidatingAdmissionPolicies that make a Kubernetes cluster enforce the Policy.
	Admission bool
	// AdminGroups may change nodes' tenant and country labels and taints. Nil means the default.
	AdminGroups []string
	// ExemptNamespaces have pods that need not be compiled. Nil means the default.
	ExemptNamespaces []string
}

func (o CompileOptions) guard() compile.AdmissionPolicies {
	guard := compile.AdmissionPolicies{Scheduler: cmp.Or(o.SchedulerName, DefaultSchedulerName), Groups: o.AdminGroups, Exempt: o.ExemptNamespaces}
	if guard.Groups == nil {
		guard.Groups = []string{DefaultAdminGroup}
	}
	if guard.Exempt == nil {
		guard.Exempt = []string{DefaultExemptNamespace}
	}
	return guard
}

// Compile returns in.Desired with each placement block, and what the Policy asks, written as the platform's own rules.
func Compile(ctx context.Context, in Input, o CompileOptions) (*api.Compiled, error) {
	if len(in.Current) > 0 {
		return nil, errors.New("compiling reads no cluster; give any nodes among the desired sources")
	}
	accepted, err := verdict.ParseAcceptances(o.Assume)
	if err != nil {
		return nil, err
	}
	resolved, err := in.resolve()
	if err != nil {
		return nil, err
	}
	var compiled load.Compiled
	if o.Admission {
		compiled, err = load.CompileAdmission(ctx, resolved, o.guard())
	} else {
		compiled, err = load.Compile(ctx, resolved, o.guard().Scheduler)
	}
	if err != nil {
		return nil, err
	}
	return judgeCompiled(compiled, accepted), nil
}

func judgeCompiled(c load.Compiled, accepted verdict.Acceptances) *api.Compiled {
	judgement := verdict.Judge(verdict.Facts{Problems: make([]verdict.Problem, len(c.Refusals)), Notes: c.Notes}, accepted)
	var failures distinct.Messages
	for _, refusal := range c.Refusals {
		failures.Add(refusal.Error())
	}
	for _, remark := range judgement.Notes {
		switch {
		case remark.Effect == note.Gap:
			failures.Addf("%s. Nothing is printed; --assume %s assumes that %s", remark.Message, remark.ID, remark.Assumed)
		case len(remark.Others) > 0:
			c.Warnings.Addf("%s (and %d more like it)", remark.Message, len(remark.Others))
		default:
			c.Warnings.Add(remark.Message)
		}
	}
	answer := &api.Compiled{Verdict: judgement.Verdict, Warnings: c.Warnings.List, Errors: failures.List}
	if judgement.Verdict == api.OK {
		answer.Documents = c.Text
	}
	return answer
}
