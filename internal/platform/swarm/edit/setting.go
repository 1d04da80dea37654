package edit

import (
	"strconv"

	"github.com/docker/cli/opts"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// setting is one of a service's four amounts, by its names in a stack's service, in the API's Spec and in `docker service update`.
type setting struct {
	inStack, inAPI, flag string
	resource             model.Resource
}

var (
	reservedCPU = setting{
		stackfile.ReservationsField + "/cpus", "/TaskTemplate/Resources/Reservations/NanoCPUs", "--reserve-cpu=", model.NanoCPU,
	}
	reservedMemory = setting{
		stackfile.ReservationsField + "/memory", "/TaskTemplate/Resources/Reservations/MemoryBytes", "--reserve-memory=", model.Memory,
	}
	cpuLimit    = setting{stackfile.LimitsField + "/cpus", "/TaskTemplate/Resources/Limits/NanoCPUs", "--limit-cpu=", model.NanoCPU}
	memoryLimit = setting{
		stackfile.LimitsField + "/memory", "/TaskTemplate/Resources/Limits/MemoryBytes", "--limit-memory=", model.Memory,
	}
)

// assignment gives a setting an amount, or with 0 none.
type assignment struct {
	setting
	amount int64
}

// text is the amount as Docker takes it, where M is 2^20.
func (s assignment) text() string {
	switch {
	case s.resource == model.NanoCPU:
		return s.resource.Format(s.amount)
	case s.amount%(1<<30) == 0:
		return strconv.FormatInt(s.amount>>30, 10) + "G"
	case s.amount%(1<<20) == 0:
		return strconv.FormatInt(s.amount>>20, 10) + "M"
	}
	return strconv.FormatInt(s.amount, 10)
}

func (s assignment) isWritten(text string) bool {
	if s.resource == model.NanoCPU {
		nanos, err := opts.ParseCPUs(text)
		return err == nil && nanos == s.amount
	}
	var size opts.MemBytes
	return size.Set(text) == nil && size.Value() == s.amount
}
