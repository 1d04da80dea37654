// Package cgroup puts processes under the kernel's limits and reads what they use,
// on cgroup v1 and v2. It works only beneath berth's own cgroup or one given to it.
package cgroup

// Period is the length of a CFS period, in microseconds.
const Period = 100_000

// Limits are what one cgroup enforces. Zero means none, and for Shares the kernel's default.
type Limits struct {
	Shares uint64
	// CPU is in millicores and Memory in bytes.
	CPU, Memory, PIDs int64
	// KillTogether has the OOM killer end every process or none. Only cgroup v2 can.
	KillTogether bool
}

// Shares turns a CPU request in millicores into a weight, as the kubelet does.
func Shares(millicores int64) uint64 {
	return uint64(min(max(min(millicores, 1<<20)*1024/1000, 2), 262144))
}

// Quota turns a CPU limit in millicores into microseconds of each Period. It is 0 for no limit.
func Quota(millicores int64) int64 {
	if millicores <= 0 {
		return 0
	}
	return max(min(millicores, 1<<30)*Period/1000, 1000)
}

// weight is the kubelet's conversion for cgroup v2. Unlike the curve that runtimes
// use, it keeps the ratio between two requests.
func weight(shares uint64) uint64 {
	if shares == 0 {
		return 0
	}
	return 1 + (shares-2)*9999/262142
}

// Sample is what a cgroup has used so far.
type Sample struct {
	CPUSeconds, ThrottledSeconds float64
	Periods, ThrottledPeriods    int64
	// WorkingSet is the memory in use, less the file cache that the kernel would drop first.
	WorkingSet, Cache int64
	// PeakCharged is the most memory ever in use, with all cache. It is 0 if the kernel does not say.
	PeakCharged int64
	OOMKills    int64
	PIDs        int64
}

// Reached reports whether the group can have run into a memory limit, as opposed to
// being the victim of a shortage further up.
func (s Sample) Reached(limit int64) bool {
	return limit > 0 && (s.PeakCharged == 0 || s.PeakCharged >= limit-limit/10)
}
