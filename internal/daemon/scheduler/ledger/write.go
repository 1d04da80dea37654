package ledger

import (
	"context"
	"encoding/json"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Writer is the part of the API server that holds claims.
type Writer interface {
	CreateDeviceClaim(context.Context, *resourcev1.ResourceClaim) error
	PatchDeviceClaim(ctx context.Context, name types.NamespacedName, patch []byte, subresource ...string) error
}

// Write is one request about one claim.
type Write struct {
	Send  func(context.Context, Writer) error
	claim *claim
}

// Fence is called once, with the first list of claims in the ledger. A claim that has the finalizer and no devices may be
// about to get some from a scheduler that has just been killed or deposed, so the finalizer is taken off.
func (l *Ledger) Fence() {
	for _, c := range l.claims {
		if c.seen != nil && c.seen.Status.Allocation == nil && c.hasFinalizer() {
			l.unfenced.Insert(c)
			l.changed.Insert(c.name)
		}
	}
}

func (l *Ledger) markFenced(c *claim) {
	if !l.unfenced.Has(c) {
		return
	}
	delete(l.unfenced, c)
	if len(l.unfenced) == 0 {
		for name := range l.claims {
			l.changed.Insert(name)
		}
	}
}

func (c *claim) hasFinalizer() bool { return slices.Contains(c.seen.Finalizers, resourcev1.Finalizer) }

// NextWrite returns what to send for a claim, or nil. The caller has first checked each of its uses, and ended those that fail.
// leaving reports whether a pod is known to have no node, and to be out of reach of any binding that has been sent.
func (l *Ledger) NextWrite(name types.NamespacedName, leaving func(Pod) bool) *Write {
	c := l.claims[name]
	switch {
	case c == nil || c.write != nil:
		return nil
	case c.seen == nil:
		c.write = c.create()
	case c.seen.Status.Allocation == nil:
		c.write = l.nextWithoutDevices(c, leaving)
	default:
		c.write = c.nextWithDevices(leaving)
	}
	return c.write
}

func (l *Ledger) nextWithoutDevices(c *claim, leaving func(Pod) bool) *Write {
	consumers := c.consumers(leaving)
	others := slices.DeleteFunc(slices.Clone(c.seen.Finalizers), func(finalizer string) bool { return finalizer == resourcev1.Finalizer })
	switch {
	case l.unfenced.Has(c), c.inDoubt && len(consumers) == 0:
		return c.patchFinalizers(others)
	case len(consumers) == 0, len(l.unfenced) > 0:
		return nil
	case !c.hasFinalizer():
		return c.patchFinalizers(append(others, resourcev1.Finalizer))
	}
	c.inDoubt = true
	return c.patchStatus(statusPatch{Allocation: &c.allocation.of.Status.Allocation, ReservedFor: consumers})
}

func (c *claim) nextWithDevices(leaving func(Pod) bool) *Write {
	consumers, before := c.consumers(leaving), c.seen.Status.ReservedFor
	// Kubernetes' own controller does the same when the last user is deleted. Without the finalizer, no scheduler chose the devices.
	lastUserLeaves := len(before) > 0 && c.hasFinalizer()
	switch {
	case len(consumers) == 0 && (lastUserLeaves || c.unwanted || leaving(OwnerOf(c.seen))):
		return c.patchStatus(statusPatch{Allocation: new(*resourcev1.AllocationResult), Devices: new([]resourcev1.AllocatedDeviceStatus)})
	case !slices.Equal(consumers, before):
		return c.patchStatus(statusPatch{ReservedFor: consumers})
	}
	return nil
}

func (c *claim) create() *Write {
	if c.allocation == nil {
		return nil
	}
	created := &resourcev1.ResourceClaim{ObjectMeta: c.allocation.of.ObjectMeta, Spec: c.allocation.of.Spec}
	created.Finalizers = []string{resourcev1.Finalizer}
	return &Write{claim: c, Send: func(ctx context.Context, api Writer) error { return api.CreateDeviceClaim(ctx, created) }}
}

// mergePatch is a JSON merge patch, in which a list replaces the claim's and null clears a field. Unlike an update, it
// keeps the fields that a newer server has.
type mergePatch struct {
	Metadata struct {
		UID        types.UID `json:"uid"`
		Version    string    `json:"resourceVersion"`
		Finalizers *[]string `json:"finalizers,omitzero"`
	} `json:"metadata"`
	Status *statusPatch `json:"status,omitzero"`
}

// statusPatch leaves a field alone if its pointer is nil, and clears it if that points to nil.
type statusPatch struct {
	Allocation  **resourcev1.AllocationResult               `json:"allocation,omitzero"`
	Devices     *[]resourcev1.AllocatedDeviceStatus         `json:"devices,omitzero"`
	ReservedFor []resourcev1.ResourceClaimConsumerReference `json:"reservedFor"`
}

func (c *claim) patchFinalizers(finalizers []string) *Write {
	var p mergePatch
	p.Metadata.Finalizers = &finalizers
	return c.patch(p)
}

func (c *claim) patchStatus(status statusPatch) *Write {
	return c.patch(mergePatch{Status: &status}, "status")
}

func (c *claim) patch(p mergePatch, subresource ...string) *Write {
	p.Metadata.UID, p.Metadata.Version = c.seen.UID, c.seen.ResourceVersion
	text, err := json.Marshal(p)
	if err != nil {
		panic("a patch of plain values does not encode: " + err.Error())
	}
	name := c.name
	return &Write{claim: c, Send: func(ctx context.Context, api Writer) error {
		return api.PatchDeviceClaim(ctx, name, text, subresource...)
	}}
}

// mostFenceFailures take a few seconds.
const mostFenceFailures = 6

// Failed follows a write that has failed, or got no answer. It returns the pods that waited for it, and how many
// writes have failed in a row. It returns neither if the claim has changed since.
func (l *Ledger) Failed(w *Write) (waiting []Pod, failures int) {
	c := w.claim
	if c.write != w {
		return nil, 0
	}
	c.failures++
	if c.failures >= mostFenceFailures {
		// One namespace's admission policy must not stop every allocation. Check still finds a device that two claims have.
		l.markFenced(c)
	}
	for use := range c.uses {
		if !c.isReservedFor(use.pod) {
			waiting = append(waiting, use.pod)
		}
	}
	return waiting, c.failures
}

// Retry lets another write follow one that has failed.
func (l *Ledger) Retry(w *Write) {
	if c := w.claim; c.write == w {
		c.write = nil
		l.changed.Insert(c.name)
	}
}
