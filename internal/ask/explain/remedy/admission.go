package remedy

import (
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// admissionProposals lists what could cure a refusal that has nothing to do with requests.
func admissionProposals(w *model.Workload, refused *model.Template) []Proposal {
	switch refused.RefusedBy {
	case model.ByAccount:
		return []Proposal{fixed(oneEdit(
			model.Edit{Kind: model.EditCreateAccount, Workload: w, Account: refused.MissingAccount},
			english.Sentence("create the ServiceAccount %s", refused.MissingAccount),
			"nothing, but a new account has only the roles that are bound to its name",
		))}
	case model.ByPodSecurity:
		return []Proposal{fixed(oneEdit(
			model.Edit{Kind: model.EditHarden, Workload: w},
			"Add the security settings that the restricted level requires and the manifest leaves out.",
			"root, and all capabilities: check that its images run without them",
		))}
	case model.ByValidation, model.ByLimitRange, model.ByQuota, model.ByCluster:
		// The only edits that berth has for these change requests.
	}
	return nil
}

// rejectionProposals lists what could help replicas that admission refuses. A quota is raised for so many of them.
func rejectionProposals(outcome *sim.Outcome, replicas int) (all []Proposal) {
	w, template := outcome.Whole().Workload, outcome.Template()
	all = admissionProposals(w, template)
	if _, kinds := explain.ChangeBehindRefusal(outcome); kinds != nil {
		all = append(all, fixed(restore(w, kinds)))
	}
	shortage := outcome.Whole().Shortage
	all = append(all, quotaProposals(outcome.Whole(), shortage, replicas)...)
	for _, resource := range []model.Resource{model.CPU, model.Memory} {
		// The replicas that the quota does admit show what it has room for.
		request := template.Shape.Requests.Of(resource)
		to := resource.RoundDown(request / int64(max(outcome.Desired, 1)) * int64(outcome.Placed))
		if template.Rejection == "" && to >= max(request/10, 1) && isShortOf(shortage, resource) {
			all = append(all, lower(w, resource, request, to, false))
		}
	}
	return append(all, noSurgeProposals(outcome)...)
}
