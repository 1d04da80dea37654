package admit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// Usage is what objects other than pods take of each figure that a quota can cap. Storage is in bytes.
type Usage map[corev1.ResourceName]int64

// Add adds another usage some number of times, which may be negative.
func (u Usage) Add(other Usage, times int64) {
	for name, amount := range other {
		u[name] = min(u[name]+amount*times, model.MaxAmount)
	}
}

// ResourceOf names the objects of a kind as the API server's messages do, as in replicasets.apps.
func ResourceOf(kind schema.GroupKind) string {
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return plural.GroupResource().String()
}

// countedWithoutPrefix can be capped by their plain names too.
var countedWithoutPrefix = []string{
	"configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "secrets", "services",
}

// CountUsage is what one object of a kind takes by existing.
func CountUsage(kind schema.GroupKind) Usage {
	name := ResourceOf(kind)
	usage := Usage{corev1.ResourceName("count/" + name): 1}
	if slices.Contains(countedWithoutPrefix, name) {
		usage[corev1.ResourceName(name)] = 1
	}
	return usage
}

// ClaimUsage is what a claim of some storage class takes.
func ClaimUsage(claim *corev1.PersistentVolumeClaimSpec, class string) Usage {
	usage := CountUsage(schema.GroupKind{Kind: "PersistentVolumeClaim"})
	bytes := manifest.Amount(corev1.ResourceStorage, claim.Resources.Requests[corev1.ResourceStorage])
	usage[corev1.ResourceRequestsStorage] = bytes
	if class != "" {
		prefix := corev1.ResourceName(class + ".storageclass.storage.k8s.io/")
		usage[prefix+corev1.ResourcePersistentVolumeClaims] = 1
		usage[prefix+corev1.ResourceRequestsStorage] = bytes
	}
	return usage
}

// ServiceUsage is what a Service takes besides its count, and nil if that is nothing.
func ServiceUsage(service *corev1.ServiceSpec) Usage {
	nodePorts := int64(len(service.Ports))
	switch service.Type {
	case corev1.ServiceTypeNodePort:
		return Usage{corev1.ResourceServicesNodePorts: nodePorts}
	case corev1.ServiceTypeLoadBalancer:
		if allocate := service.AllocateLoadBalancerNodePorts; allocate != nil && !*allocate {
			unassigned := func(p corev1.ServicePort) bool { return p.NodePort == 0 }
			nodePorts = int64(len(slices.DeleteFunc(slices.Clone(service.Ports), unassigned)))
		}
		return Usage{corev1.ResourceServicesNodePorts: nodePorts, corev1.ResourceServicesLoadBalancers: 1}
	}
	return nil
}

// CapsObjects reports whether a quota caps anything but pods. berth assumes that one with scopes does not.
func CapsObjects(quota *corev1.ResourceQuota) bool {
	return len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil &&
		slices.ContainsFunc(names(quota.Spec.Hard), func(name corev1.ResourceName) bool {
			_, ofPods := cappedResource(name)
			return !ofPods
		})
}

// ObjectLedger follows the objects of one namespace against its quotas.
type ObjectLedger struct {
	// Quotas are those in force, by name.
	Quotas []*corev1.ResourceQuota
	Used   Usage
}

// Enforce puts a quota in force, in place of any of its name.
func (l *ObjectLedger) Enforce(quota *corev1.ResourceQuota) {
	l.Quotas = slices.DeleteFunc(l.Quotas, func(other *corev1.ResourceQuota) bool { return other.Name == quota.Name })
	if CapsObjects(quota) {
		l.Quotas = append(l.Quotas, quota)
	}
	slices.SortFunc(l.Quotas, func(a, b *corev1.ResourceQuota) int { return strings.Compare(a.Name, b.Name) })
}

// Take charges for an object and returns "", or else words the server's refusal of it.
func (l *ObjectLedger) Take(usage Usage) (refusal string) {
	shortage := l.Shortage(usage)
	if shortage == nil {
		l.Used.Add(usage, 1)
		return ""
	}
	var requested, used, limited []string
	for _, limit := range shortage.Limits {
		name := corev1.ResourceName(limit.Name)
		requested = append(requested, limit.Name+"="+formatUsage(name, limit.Wanted))
		used = append(used, limit.Name+"="+formatUsage(name, limit.Used))
		limited = append(limited, limit.Name+"="+limit.Written)
	}
	return budget.QuotaExceeded(shortage.Quota, requested, used, limited)
}

// Shortage returns what the first quota that has no room for an object lacks, or nil.
func (l *ObjectLedger) Shortage(usage Usage) *model.QuotaShortage {
	for _, quota := range l.Quotas {
		var short []model.ShortLimit
		for _, name := range names(quota.Spec.Hard) {
			if limit := l.limit(quota, name); usage[name] > 0 && limit.Used+usage[name] > limit.Hard {
				short = append(short, model.ShortLimit{QuotaLimit: limit, Wanted: usage[name]})
			}
		}
		if short != nil {
			return &model.QuotaShortage{Quota: quota.Name, Limits: short}
		}
	}
	return nil
}

func (l *ObjectLedger) limit(quota *corev1.ResourceQuota, name corev1.ResourceName) model.QuotaLimit {
	hard := quota.Spec.Hard[name]
	return model.QuotaLimit{
		Name: string(name), Resource: unitOf(name), Hard: manifest.Amount(name, hard), Used: l.Used[name], Written: hard.String(),
	}
}

// OnClaims returns the limits of a quota that claims are charged to, with their use so far.
func (l *ObjectLedger) OnClaims(quota *corev1.ResourceQuota, at model.Source) model.Quota {
	limits := model.Quota{Namespace: quota.Namespace, Name: quota.Name, Source: at}
	for _, name := range names(quota.Spec.Hard) {
		if unitOf(name).InBytes() || strings.HasSuffix(string(name), string(corev1.ResourcePersistentVolumeClaims)) {
			limits.Limits = append(limits.Limits, l.limit(quota, name))
		}
	}
	return limits
}

// unitOf returns the resource in whose units a figure of a quota is written.
func unitOf(name corev1.ResourceName) model.Resource {
	if strings.HasSuffix(string(name), string(corev1.ResourceRequestsStorage)) {
		return model.EphemeralStorage
	}
	return model.Pods
}

func formatUsage(name corev1.ResourceName, amount int64) string {
	if unitOf(name).InBytes() && amount%1024 == 0 {
		return resource.NewQuantity(amount, resource.BinarySI).String()
	}
	return resource.NewQuantity(amount, resource.DecimalSI).String()
}

// CheckClaim words a LimitRange's refusal of a claim, or returns "".
func (s *Server) CheckClaim(namespace string, claim *corev1.PersistentVolumeClaimSpec) string {
	size := claim.Resources.Requests.Storage()
	for _, lr := range s.LimitRanges[namespace] {
		for _, item := range lr.items {
			least := stated(item.Min, corev1.ResourceStorage)
			most := stated(item.Max, corev1.ResourceStorage)
			switch {
			case item.Type != corev1.LimitTypePersistentVolumeClaim:
			case least != nil && size.Cmp(*least) < 0:
				return fmt.Sprintf("minimum storage usage per %s is %s, but request is %s (LimitRange %s, %s)",
					item.Type, least, size, lr.name, lr.source)
			case most != nil && size.Cmp(*most) > 0:
				return fmt.Sprintf("maximum storage usage per %s is %s, but request is %s (LimitRange %s, %s)",
					item.Type, most, size, lr.name, lr.source)
			}
		}
	}
	return ""
}
