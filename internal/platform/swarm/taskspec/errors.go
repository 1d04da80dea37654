package taskspec

import "regexp"

// The engine's own words in a task's error.
const (
	UnhealthyContainer = "dockerexec: unhealthy container"
	NoSuchImage        = "No such image"
	InvalidMount       = "invalid mount config"
	StartFailed        = "starting container failed"
	SandboxNotJoined   = "network sandbox join failed"
	ConstraintsNotMet  = "assigned node no longer meets constraints"
	VolumesNotMet      = "cannot fulfill requested CSI volume mounts"
	MissingPlugin      = "missing plugin"
)

// HarmlessError matches the scheduler's reason, an exit status, and how some errors begin. The rest can quote a command.
var HarmlessError = regexp.MustCompile(`^(no suitable node.*|task: non-zero exit \(\d+\)(: dockerexec: unhealthy container)?|` +
	UnhealthyContainer + `|` + NoSuchImage + `|` + InvalidMount + `|` + StartFailed + `|` + SandboxNotJoined +
	`|` + ConstraintsNotMet + `|` + globalTaskReason + `)`)

// globalTaskReason matches what the scheduler says of a global task that its node does not suit.
const globalTaskReason = `(insufficient resources|scheduling constraints not satisfied|` +
	`unsupported platform|host-mode port already in use|` +
	MissingPlugin + `|` + VolumesNotMet + `) on 1 node|1 node not available for new tasks`
