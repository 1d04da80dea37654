package devices

import (
	"crypto/sha256"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
)

// selectionMemo holds what selectors make of devices, for reports. What it holds bears only on speed.
type selectionMemo struct {
	mutex   sync.Mutex
	answers map[selectionKey]selection
}

// selectionKey is the same for the like devices of like nodes.
type selectionKey struct {
	pool               [sha256.Size]byte
	device, expression string
}

type selection struct {
	selected bool
	err      error
}

// selects is evaluate, unless that has been asked about such a device before.
func (c *Catalog) selects(selector resourcev1.DeviceSelector, d reachedDevice) (bool, error) {
	m, key := &c.selections, selectionKey{d.pool.digest, d.Name, expressionOf(selector)}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	found, known := m.answers[key]
	if !known {
		if m.answers == nil || len(m.answers) == mostAnswers {
			m.answers = map[selectionKey]selection{}
		}
		found.selected, found.err = c.evaluate(selector, d)
		m.answers[key] = found
	}
	return found.selected, found.err
}

// passing returns the devices that pass every selector. One that fails selects nothing.
func (c *Catalog) passing(selectors []resourcev1.DeviceSelector, devices []reachedDevice) (passed []reachedDevice) {
next:
	for _, d := range devices {
		for _, selector := range selectors {
			if selected, _ := c.selects(selector, d); !selected {
				continue next
			}
		}
		passed = append(passed, d)
	}
	return passed
}

func (c *Catalog) ofClass(name string, devices []reachedDevice) []reachedDevice {
	if c.classes[name] == nil {
		return nil
	}
	return c.passing(c.classes[name].Spec.Selectors, devices)
}
