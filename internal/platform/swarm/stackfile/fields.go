package stackfile

// Pointers into a stack file's service. Those that end in a slash take an index.
const (
	ConstraintsField  = "/deploy/placement/constraints/"
	PreferencesField  = "/deploy/placement/preferences/"
	CapField          = "/deploy/placement/max_replicas_per_node"
	ReservationsField = "/deploy/resources/reservations"
	LimitsField       = "/deploy/resources/limits"
	UpdateField       = "/deploy/update_config"
	ModeField         = "/deploy/mode"
	ReplicasField     = "/deploy/replicas"
	PortsField        = "/ports"
	VolumesField      = "/volumes"
	LabelsField       = "/deploy/labels"
	BlockField        = "/" + blockKey
)

// Labels that docker stack deploy gives a service: its stack's name, and its image as the stack names it.
const (
	StackLabel = "com.docker.stack.namespace"
	imageLabel = "com.docker.stack.image"
)

// berth's own extensions to a stack file.
const (
	blockKey = "x-placement"
	// IgnoreKey lists the findings that a service silences. IgnoreLabel does the same, and the swarm keeps it.
	IgnoreKey   = "x-berth-ignore"
	IgnoreLabel = "berth/ignore"
)
