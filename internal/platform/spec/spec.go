// Package spec holds what a replica needs in order to run, whichever orchestrator's
// files described it. Values only.
package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Set is all that some files ask to have running.
type Set struct {
	// Pods has an entry for each workload that can run.
	Pods map[*model.Workload]*Pod
	// NotProvided names what the files ask for and one machine does not give.
	NotProvided []string
}

// Pod is one replica of a workload. It may hold secrets, so it is never stored.
type Pod struct {
	// Fingerprint stands for all that replaces a replica when it changes. Placement
	// stands for a Swarm service's constraints, which replace only those that break them.
	Fingerprint, Placement string
	Labels, Annotations    map[string]string

	QoS string
	// Resources are those of the replica as a whole.
	Resources
	// Containers are in the order in which they start.
	Containers  []Container
	Volumes     []Volume
	HostNetwork bool
	Restart     Restart
	Grace       time.Duration
	// Job is set if replicas are counted until enough have succeeded.
	Job *Job
	// SwarmJob is set for a task of a replicated or global job.
	SwarmJob bool
}

// IsJob reports whether its workload is meant to end.
func (p *Pod) IsJob() bool { return p.Job != nil || p.SwarmJob }

// Revision is a digest of the fingerprint, which shows nothing of it.
func (p *Pod) Revision(salt string) string { return Digest([]string{salt, p.Fingerprint}) }

// Digest hashes a value as JSON with no empty fields, so that a new field changes no digest.
func Digest[T any](value T) string {
	// Only plain values are passed in, and those always encode.
	text, _ := json.Marshal(value, json.Deterministic(true), json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true),
		jsonv1.FormatDurationAsNano(true))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// Role says when a container runs.
type Role string

// An Init container must succeed before the next starts. A Sidecar must only have
// started, and runs for as long as the Main ones do.
const (
	Main    Role = ""
	Init    Role = "init"
	Sidecar Role = "sidecar"
)

// Container is one program of a replica.
type Container struct {
	Name, Image string
	Role        Role
	// Command replaces the image's entrypoint, and Args its arguments.
	Command, Args []string
	// Expands is set if $(NAME) in those, and in Env, stands for a variable.
	Expands   bool
	Env       []Variable
	Dir, User string
	Resources
	PIDs    int64
	Ulimits []Ulimit
	Ports   []Port
	Mounts  []Mount

	ReadOnly, InitProcess bool
	CapAdd, CapDrop       []string
	NoNewPrivileges       bool
	NeverPull             bool
	StopSignal            string

	Startup, Liveness, Readiness *Probe
	// Obstacle, if set, is why it cannot start, such as a Secret that the files lack.
	Obstacle string
}

// Variable is one entry of the environment. Its value is Value, or else the replica's Field.
type Variable struct {
	Name, Value string
	Field       Field
	// Literal values are not searched for $(NAME).
	Literal bool
}

// Field is a fact about a replica that is known only once it is placed.
type Field string

// The fields.
const (
	ReplicaName Field = "name"
	ReplicaID   Field = "id"
	NodeName    Field = "node"
	Ordinal     Field = "ordinal"
)

// Ulimit is one of setrlimit's limits, by Docker's name for it. -1 is no limit.
type Ulimit struct {
	Name       string
	Soft, Hard int64
}

// Port is one of a container's that is published on the machine. A Host of 0 is any free one.
type Port struct {
	Container, Host  int
	Protocol, HostIP string
}

// VolumeKind says where a volume's files are.
type VolumeKind uint8

const (
	// Scratch is on disk, and InMemory is not. Both go with their replica.
	Scratch VolumeKind = iota
	InMemory
	// HostPath is a file or folder of the machine.
	HostPath
	// Claim is a folder that outlives its replicas. An OwnClaim is one for each ordinal.
	Claim
	OwnClaim
	// Named is a volume of the Docker Engine, anonymous if it has no Source. Tmpfs is one container's own.
	Named
	Tmpfs
)

// Volume is storage that a replica's containers may mount.
type Volume struct {
	Name   string
	Kind   VolumeKind
	Source string
	// Create makes a HostPath that is missing, as a folder.
	Create    bool
	SizeLimit int64
	// Files are put in an InMemory volume at the start.
	Files []File
	// Shared is set if a Named volume has the same files on every node, as over NFS.
	// It is kept out of digests, which would otherwise differ from those that earlier releases stored.
	Shared bool `json:"-"`
}

// OnNode reports whether a volume outlives its replicas, and stays on their node.
func (v Volume) OnNode() bool { return v.Kind == Named && v.Source != "" && !v.Shared }

// File is a key of a ConfigMap or Secret.
type File struct {
	Path    string
	Content []byte
	Mode    fs.FileMode
}

// Mount puts a volume, or a part of it, in a container.
type Mount struct {
	Volume, Target, SubPath string
	ReadOnly                bool
}

// Probe is a check of a running container. With no Exec it connects to Port, and with a Scheme asks for Path there.
type Probe struct {
	Exec               []string
	Scheme, Host, Path string
	Port               int
	Headers            [][2]string

	Delay, Period, Timeout time.Duration
	// Lenient is how long after the start failures do not count, until the first success.
	Lenient             time.Duration
	Successes, Failures int
	// Health marks a Docker health check, which is also the test of readiness.
	Health bool
}

// Condition says which exits a container is restarted after.
type Condition uint8

// The conditions.
const (
	Always Condition = iota
	OnFailure
	Never
)

// Restart is a replica's restart policy.
type Restart struct {
	On Condition
	// Delay, if set, is Swarm's fixed wait, in place of the kubelet's growing one.
	Delay *time.Duration
	// Attempts, if above 0, bounds the restarts within Window, or ever.
	Attempts int
	Window   time.Duration
}

// Job says when a Kubernetes Job is done.
type Job struct {
	// Completions of -1 means that one success ends it.
	Completions, Parallelism, BackoffLimit int
	Indexed                                bool
}

var unsafeInNames = regexp.MustCompile(`[^a-z0-9-]`)

// SafeName turns any name into one that a file, a cgroup or a slice can have. Different names stay different.
func SafeName(name string) string {
	const longest = 80
	safe := unsafeInNames.ReplaceAllString(name, "-")
	if safe == name && len(name) <= longest && name != "" {
		return name
	}
	return safe[:min(len(safe), longest-9)] + "-" + Digest(name)[:8]
}
