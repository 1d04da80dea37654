package api

// Usage is what one container was measured to use. CPU is in cores and memory in bytes.
type Usage struct {
	// CPUP90 and CPUP95 are percentiles of its CPU use.
	CPUP90 float64 `json:"cpuP90"`
	CPUP95 float64 `json:"cpuP95"`
	// CPUAtPercentile is its CPU use at the percentile from which the request is taken.
	CPUAtPercentile float64 `json:"cpuAtPercentile"`
	// MemoryPeak is its highest working set.
	MemoryPeak int64 `json:"memoryPeak"`
	// MemoryGrowth is what another window would add to the peak, if its memory keeps growing.
	MemoryGrowth int64 `json:"memoryGrowth,omitzero"`
	// ThrottledRatio is the share of CFS periods in which its CPU limit made it wait, from 0 to 1.
	ThrottledRatio float64 `json:"throttledRatio"`
	// OOMKills counts the times that the kernel killed it for lack of memory.
	OOMKills int `json:"oomKills"`
}

// Size is one container's requests and limits of CPU and memory.
type Size struct {
	Requests CPUAndMemory `json:"requests"`
	Limits   CPUAndMemory `json:"limits"`
}

// CPUAndMemory holds quantities as a Kubernetes manifest writes them, such as 250m and 64Mi. An empty one is not set.
type CPUAndMemory struct {
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
}

// Of returns the quantity of "cpu" or of "memory".
func (q CPUAndMemory) Of(resource string) string {
	if resource == "cpu" {
		return q.CPU
	}
	return q.Memory
}
