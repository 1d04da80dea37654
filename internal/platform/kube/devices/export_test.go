package devices

import "github.com/berth-scheduler/berth/internal/core/model"

// Forgetful is the slow twin of an Allocator: it asks the library every time.
type Forgetful struct{ *Allocator }

func (f Forgetful) Try(query model.DeviceQuery) model.DeviceVerdict {
	f.catalog.searches.answers = nil
	return f.Allocator.Try(query)
}

func (f Forgetful) Allocate(query model.DeviceQuery) []*model.DeviceAllocation {
	f.catalog.searches.answers = nil
	return f.Allocator.Allocate(query)
}
