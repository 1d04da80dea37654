package read

import (
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// keepChecked is keepObject for a kind whose objects are completed and checked before they are kept.
// check may change only the own fields of one of the cluster's.
func keepChecked[T any, P object.Pointer[T]](r documentReader, in *store.Ordered[object.Ref, store.Entry[T]], check func(P) error) error {
	value, err := decodeObject[T, P](r)
	if err == nil {
		err = check(value)
	}
	if err == nil {
		r.markDevicesInUse()
		keepDecoded(r, in, value)
	}
	return err
}

// markDevicesInUse takes one of the cluster's objects as proof that its pods may claim devices, whatever its version.
func (r documentReader) markDevicesInUse() {
	if r.origin == store.FromCluster {
		r.store.Versions.MarkInUse(release.DynamicResourceAllocation, "")
	}
}

// passOverOlderDeviceForm keeps only an object's name. A pod whose devices may depend on the rest gets a note.
func (r documentReader) passOverOlderDeviceForm(kind string) {
	r.markDevicesInUse()
	r.store.OlderDeviceAPI = r.doc.APIVersion
	if r.origin == store.FromCluster && kind != object.ResourceClaimTemplate {
		r.store.OlderDeviceKind = kind
	}
	r.recordObject()
}

// refuseMistake refuses a file's object for the mistake that validate finds in the spec at this pointer, if any.
func (r documentReader) refuseMistake(spec string, validate func() *devices.Mistake) {
	if r.origin != store.FromFile {
		return
	}
	if mistake := validate(); mistake != nil {
		r.refuse(r.errorAt(spec+mistake.Pointer, "%s", mistake.Cause).Error())
	}
}

func (r documentReader) addDeviceClass() error {
	return keepChecked(r, &r.store.DeviceClasses, func(class *resourcev1.DeviceClass) error {
		if past := devices.ClassPastLimit(&class.Spec); past != nil {
			return r.errorAt("/spec"+past.Pointer, "%s", past.Cause)
		}
		release.WalkDeviceClass(&class.Spec, r.gatedFieldVisitor("/spec", nil))
		r.refuseMistake("/spec", func() *devices.Mistake { return devices.ValidateClass(&class.Spec) })
		return nil
	})
}

func (r documentReader) addResourceSlice() error {
	return keepChecked(r, &r.store.ResourceSlices, func(slice *resourcev1.ResourceSlice) error {
		release.WalkResourceSlice(&slice.Spec, r.gatedFieldVisitor("/spec", nil))
		r.refuseMistake("/spec", func() *devices.Mistake { return devices.ValidateSlice(&slice.Spec) })
		return nil
	})
}

func (r documentReader) addResourceClaim() error {
	return keepChecked(r, &r.store.ResourceClaims, func(claim *resourcev1.ResourceClaim) error {
		return r.checkDeviceClaim("/spec", &claim.Spec)
	})
}

func (r documentReader) addResourceClaimTemplate() error {
	return keepChecked(r, &r.store.ResourceClaimTemplates, func(template *resourcev1.ResourceClaimTemplate) error {
		return r.checkDeviceClaim("/spec/spec", &template.Spec.Spec)
	})
}

func (r documentReader) checkDeviceClaim(pointer string, spec *resourcev1.ResourceClaimSpec) error {
	if past := devices.ClaimPastLimit(spec); past != nil {
		return r.errorAt(pointer+past.Pointer, "%s", past.Cause)
	}
	*spec = devices.WithDefaults(*spec)
	release.WalkDeviceClaim(spec, r.gatedFieldVisitor(pointer, nil))
	r.refuseMistake(pointer, func() *devices.Mistake { return devices.ValidateClaim(spec) })
	return nil
}

func (r documentReader) addDeviceTaintRule() error {
	visit := r.gatedFieldVisitor("/spec", nil)
	visit(release.DRADeviceTaintRules, "/taint")
	if r.origin == store.FromCluster {
		visit(release.DRADeviceTaints, "/taint")
	}
	return keepObject(r, &r.store.DeviceTaintRules)
}
