package note

// The notes on Docker Swarm.
var (
	ClusterVolume = define(Kind{
		ID: "cluster-volume", Effect: Gap,
		When:    "A task that needs a node mounts a cluster volume.",
		Assumed: "every node can mount the volume",
	})
	NotCompilable = define(Kind{
		ID: "not-compilable", Effect: Gap,
		When:    "A task is placed under a rule that Swarm has no way to express.",
		Assumed: "something else enforces the rule",
	})
	SchedulerMayHang = define(Kind{
		ID: "scheduler-may-hang", Effect: Gap,
		When:    "A spread over uneven groups can send an older engine's scheduler into an endless loop.",
		Assumed: "the scheduler does not hang",
	})
	PluginsUnknown = define(Kind{
		ID: "plugins-unknown", Effect: Assumption,
		When: "berth assumes that nodes which list no plugins have the one that a task needs.",
	})
	ImagePlatforms = define(Kind{
		ID: "image-platforms", Effect: Assumption,
		When: "The swarm has several platforms, and berth assumes that an image runs on all of them.",
	})
	UpdateContinues = define(Kind{
		ID: "update-continues", Effect: Assumption,
		When: "berth assumes that a deploy which changes nothing but perhaps labels leaves the update in progress alone.",
	})
	LikelyRollout = define(Kind{
		ID: "likely-rollout", Effect: Info,
		When: "A deploy may replace tasks that seem up to date, as when their image's tag is `latest`, and that rollout would go wrong. " +
			"The plan shows it.",
	})
	PartialSnapshot = define(Kind{
		ID: "partial-snapshot", Effect: Assumption,
		When: "An older snapshot records only part of a service's specification. berth assumes that the rest is as the stack has it.",
	})
	WaitsForVolume = define(Kind{
		ID: "waits-for-volume", Effect: Info,
		When: "A task waits, and only one node has the data of its local volume.",
	})
	ExternalVolume = define(Kind{
		ID: "external-volume", Effect: Assumption,
		When: "No task shows which node has an external volume. berth assumes that it is wherever the service lands.",
	})
	LastTry = define(Kind{
		ID: "last-try", Effect: Assumption,
		When: "After an update Swarm tries a waiting task once more. berth assumes that there is room at that moment.",
	})
	TaskGivenUp = define(Kind{
		ID: "task-given-up", Effect: Info,
		When: "Swarm no longer tries to place a task.",
	})
	RestartAttempts = define(Kind{
		ID: "restart-attempts", Effect: Assumption,
		When: "Only the leader knows how many of its `max_attempts` a task has used. berth assumes that some are left.",
	})
	JobTasksEnded = define(Kind{
		ID: "job-tasks-ended", Effect: Assumption,
		When: "A job has failed tasks. berth assumes that Swarm does not run them again.",
	})
	TasksCompleted = define(Kind{
		ID: "tasks-completed", Effect: Info,
		When: "Some tasks of a service have run to completion, and are not counted.",
	})
	TasksFailing = define(Kind{
		ID: "tasks-failing", Effect: Assumption,
		When: "Tasks of the spec that a service is updated to fail now, and berth assumes that new ones fail too.",
	})
	TasksFailedBefore = define(Kind{
		ID: "tasks-failed-before", Effect: Assumption,
		When: "Tasks of the spec that a service is updated to have failed before. berth assumes that new ones start.",
	})
	RuleTrap = define(Kind{
		ID: "rule-trap", Effect: Info,
		When: "A constraint or a spread does not do what it seems to.",
	})
	StrayBlock = define(Kind{
		ID: "stray-block", Effect: Info,
		When: "An `x-placement` at the top of a stack file applies to no service.",
	})
	UnnamedStack = define(Kind{
		ID: "unnamed-stack", Effect: Info,
		When: "The stack has no `--stack` name, where one would matter.",
	})
	UnsetVariable = define(Kind{
		ID: "unset-variable", Effect: Info,
		When: "A variable under `deploy` is not set, so it is empty.",
	})
	TaintsIgnored = define(Kind{
		ID: "taints-ignored", Effect: Info,
		When: "Swarm has no taints, so a NodePool's are ignored.",
	})
)
