package phrase

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// DeviceNames returns what a table calls the class and the pool of some devices.
func DeviceNames(use api.DeviceUse) (class, pool string) {
	class, pool = use.Class, use.Pool
	if class == "" {
		class = "none (" + use.Driver + ")"
	}
	if use.Network {
		pool += " (network)"
	}
	return class, pool
}

// scarcestDevices returns a clause on the class of which the smallest share is free, or "" if there is no class.
func scarcestDevices(uses []api.DeviceUse) string {
	var classes []api.DeviceUse
	for _, use := range uses {
		if use.Class == "" {
			continue
		}
		if len(classes) == 0 || classes[len(classes)-1].Class != use.Class {
			classes = append(classes, api.DeviceUse{Class: use.Class})
		}
		sum := &classes[len(classes)-1]
		sum.Free, sum.Total = sum.Free+use.Free, sum.Total+use.Total
	}
	if classes == nil {
		return ""
	}
	scarcest := slices.MinFunc(classes, func(a, b api.DeviceUse) int { return a.Free*b.Total - b.Free*a.Total })
	return number(scarcest.Free) + " of " + count(scarcest.Total, "device") + " of class " + scarcest.Class + " free"
}

// DeviceRemarks accounts for the devices that are neither in use nor free, and says where a count is not the whole story.
func DeviceRemarks(use api.DeviceUse) string {
	var remarks []string
	switch {
	case len(use.StrandedOn) > 0:
		remarks = append(remarks, "too little CPU, memory or pod slots left on "+english.Abridge(use.StrandedOn, 3))
	case use.Stranded > 0:
		remarks = append(remarks, "no node that reaches them has room")
	}
	if use.Unavailable > 0 {
		why := " tainted or on closed nodes"
		if use.Partitions {
			why = " tainted, on closed nodes, or overlapping one in use"
		}
		remarks = append(remarks, english.Number(use.Unavailable)+why)
	}
	if use.Partitions && use.Free > 1 {
		remarks = append(remarks, "the free partitions may overlap")
	}
	if use.Shareable && use.InUse > 0 {
		remarks = append(remarks, "those in use may serve more claims")
	}
	return strings.Join(remarks, "; ")
}
