package check

var suddenScaleDown = define(Kind{"sudden-scale-down", Error, onPlacement, false,
	"Applying a file resets a count that was set by hand or by an autoscaler, or the file no longer sets `replicas`.",
	"The replicas beyond the new count are deleted at once, whatever the rollout's limits and the disruption budgets.",
	"Write the present count in the file. To leave it to an autoscaler, take replicas out of the file and, before applying that, " +
		"run kubectl apply set-last-applied -f on it; with Helm or server-side apply, let the autoscaler change the count once first."})

func (s *workloadChecker) checkScaleDown() {
	if fall := s.Workload.SuddenScaleDown; fall != nil && !s.template.RejectedWhole {
		s.report(suddenScaleDown, fall.Source, "Applying its file cuts it %s.", fall.Problem)
	}
}
