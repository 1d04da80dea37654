package spec

// The QoS classes.
const (
	Guaranteed = "Guaranteed"
	Burstable  = "Burstable"
	BestEffort = "BestEffort"
)

// Amounts are CPU in millicores, and memory and local storage in bytes. Zero means none.
type Amounts struct {
	CPU     int64 `json:"cpu,omitzero"`
	Memory  int64 `json:"memory,omitzero"`
	Storage int64 `json:"storage,omitzero"`
}

// Resources are the requests and limits of a container or of a whole replica.
type Resources struct {
	Requests Amounts `json:"requests,omitzero"`
	Limits   Amounts `json:"limits,omitzero"`
}

// QoS is the class of a replica that has one container with these resources.
func (r Resources) QoS() string {
	requests, limits := r.Requests, r.Limits
	switch {
	case requests.CPU+requests.Memory+limits.CPU+limits.Memory == 0:
		return BestEffort
	case limits.CPU > 0 && limits.Memory > 0 && requests.CPU == limits.CPU && requests.Memory == limits.Memory:
		return Guaranteed
	}
	return Burstable
}

// OOMScoreAdj is the kubelet's rule for whom the kernel kills first when a node runs out of memory.
func OOMScoreAdj(qos string, memoryRequest, nodeMemory int64) int {
	switch qos {
	case Guaranteed:
		return -997
	case BestEffort:
		return 1000
	}
	nodeMemory = max(nodeMemory, 1)
	// Held below 2^53, a request can be multiplied by 1000.
	return int(min(max(1000-1000*min(memoryRequest, nodeMemory, 1<<53)/nodeMemory, 3), 999))
}
