package model

// Behaviour says how an orchestrator's decisions differ from another's, or from its own in another release.
type Behaviour struct {
	// OrdinalUpdate is the order of a Numbered workload's rolling update.
	OrdinalUpdate OrdinalUpdate
}

// OrdinalUpdate is the order in which a StatefulSet replaces its outdated replicas.
type OrdinalUpdate uint8

const (
	// UpdateUnavailableFirst replaces all the unavailable ones, and then others as UpdateWithinLimit does.
	UpdateUnavailableFirst OrdinalUpdate = iota
	// UpdateWithinLimit goes from the highest ordinal down, while fewer replicas are unavailable than the rollout allows.
	UpdateWithinLimit
	// UpdateOneByOne goes from the highest ordinal down, and waits only for the replicas that it has passed.
	// Unavailable replicas of lower ordinals do not hold it back.
	UpdateOneByOne
)

// Version is the release of the orchestrator that a scenario is planned for.
type Version struct {
	Platform, Number string
	Source           VersionSource
}

// VersionSource is how a version is known. The values are a promise to users.
type VersionSource string

// The sources.
const (
	VersionOfServer  VersionSource = "server"
	VersionOfKubelet VersionSource = "kubelet"
	VersionOfPool    VersionSource = "pool"
	VersionAssumed   VersionSource = "assumed"
)

func (v Version) String() string {
	how := map[VersionSource]string{
		VersionOfServer: "the API server's version", VersionOfKubelet: "the newest kubelet's version",
		VersionOfPool: "a NodePool's version", VersionAssumed: "assumed",
	}[v.Source]
	return v.Platform + " " + v.Number + " (" + how + ")"
}
