package explain

import (
	"github.com/berth-scheduler/berth/internal/core/model"
)

// admissionProposals lists what could cure a refusal that has nothing to do with requests.
func admissionProposals(w *model.Workload, refused *model.Template) []proposal {
	switch refused.RefusedBy {
	case model.ByAccount:
		return []proposal{fixed(remedy{
			[]model.Edit{{Kind: model.EditCreateAccount, Workload: w, Account: refused.MissingAccount}},
			sentence("create the ServiceAccount %s", refused.MissingAccount),
			"nothing, but a new account has only the roles that are bound to its name",
		})}
	case model.ByPodSecurity:
		return []proposal{fixed(remedy{
			[]model.Edit{{Kind: model.EditHarden, Workload: w}},
			"Add the security settings that the restricted level requires and the manifest leaves out.",
			"root, and all capabilities: check that its images run without them",
		})}
	}
	return nil
}
