package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// amount returns a quantity in millicores or bytes, and 0 for what is absent.
func amount(q model.Quantity) int64 { return model.Resource(q.Resource.Name()).Parse(q.Text) }

// quantityOf returns the request or limit for a resource. Its text is empty if there is none.
func quantityOf(list []model.Quantity, resource model.Resource) model.Quantity {
	if i := slices.IndexFunc(list, func(q model.Quantity) bool { return q.Resource == resource }); i >= 0 {
		return list[i]
	}
	return model.Quantity{Resource: resource}
}

// whereWritten returns the place of a request or a limit, or none if the author gave none.
func whereWritten(own model.AuthoredContainer, side model.ResourceSide, resource model.Resource) model.Source {
	list := own.Requests
	if side == model.InLimits {
		list = own.Limits
	}
	if !slices.ContainsFunc(list, func(q model.Quantity) bool { return q.Resource == resource }) {
		return model.Source{}
	}
	return own.Locate(side, resource)
}

// hasPods reports whether replicas are pods, which have named containers, a QoS class and a kubelet.
func (s *workloadChecker) hasPods() bool { return !s.scenario.Behaviour.SingleContainer }

func (s *workloadChecker) checkResources() {
	s.checkSizes("the pod", s.authored.Shared)
	for _, c := range s.template.Containers {
		if c.Injected {
			continue
		}
		var own model.AuthoredContainer
		if i := slices.IndexFunc(s.authored.Containers, func(own model.AuthoredContainer) bool { return own.Name == c.Name }); i >= 0 {
			own = s.authored.Containers[i]
		}
		name := "it"
		if s.hasPods() {
			name = "container " + c.Name
			s.checkSizes(name, own)
			s.checkCopiedLimits(name, own)
		}
		if !c.Init {
			s.checkRequests(name, c, own)
			s.checkLimits(name, c, own)
		}
	}
	if s.template.Shape.Requests.Of(model.EphemeralStorage) == 0 {
		for _, volume := range s.authored.Scratch {
			s.report(scratchNotRequested, volume.Source,
				"the emptyDir %s is on the node's disk, and no container requests ephemeral-storage.", volume.Name)
		}
	}
	if s.hasPods() {
		f := s.report(qosClass, model.Source{}, "its QoS class is %s.", s.template.QoS)
		f.Consequence = qosConsequences[s.template.QoS]
		if s.template.QoS == sizing.Guaranteed {
			f.Remedy = "Nothing is needed."
		}
	}
}

var qosConsequences = map[string]string{
	sizing.BestEffort: "When a node runs out of memory the kernel kills it first, " +
		"and any use is above its request, so it is evicted early too.",
	sizing.Burstable: "When a node runs out of memory the kernel kills it after BestEffort pods, " +
		"and it is evicted early only while above its request.",
	sizing.Guaranteed: "When a node runs out of memory it is among the last to be killed or evicted.",
}

// smallestSize is 1Mi. A size under it has surely lost its unit.
const smallestSize = 1 << 20

var numberWithoutUnit = regexp.MustCompile(`^([0-9.]+)m?$`)

func (s *workloadChecker) checkSizes(name string, own model.AuthoredContainer) {
	check := func(side model.ResourceSide, noun string, list []model.Quantity) {
		for _, q := range list {
			if bytes := amount(q); !q.Resource.InBytes() || bytes == 0 || bytes >= smallestSize {
				continue
			}
			number := numberWithoutUnit.FindStringSubmatch(q.Text)
			if number == nil {
				continue
			}
			value, _ := quantity.Parse(q.Text)
			f := s.report(sizeWithoutUnit, own.Locate(side, q.Resource), "%s has a %s %s of %s, which is %g bytes.",
				name, q.Resource, noun, q.Text, float64(value.Scaled(1000, model.MaxAmount))/1000)
			f.Remedy = "Did you mean " + number[1] + "Mi?"
		}
	}
	check(model.InRequests, s.Workload.Words().Request(), own.Requests)
	check(model.InLimits, "limit", own.Limits)
}

func (s *workloadChecker) checkCopiedLimits(name string, own model.AuthoredContainer) {
	for _, resource := range []model.Resource{model.CPU, model.Memory} {
		if limit := quantityOf(own.Limits, resource); limit.Text != "" && quantityOf(own.Requests, resource).Text == "" {
			s.report(limitBecomesRequest, own.Locate(model.InLimits, resource),
				"%s has a %s limit of %s and no request, so the limit becomes its request.", name, resource, limit.Text)
		}
	}
}

func (s *workloadChecker) checkRequests(name string, c model.Container, own model.AuthoredContainer) {
	shared := slices.Concat(s.authored.Shared.Requests, s.authored.Shared.Limits)
	check := func(resource model.Resource, noun string, kind *Kind) {
		switch {
		case amount(quantityOf(c.Requests, resource)) > 0 || quantityOf(shared, resource).Text != "":
		case s.hasPods():
			s.report(kind, own.Source(), "%s requests no %s.", name, noun)
		case amount(quantityOf(c.Limits, resource)) > 0:
			s.report(kind, own.Source(), "it has a %s limit but no reservation, and on Swarm a limit reserves nothing.", noun)
		default:
			s.report(kind, own.Source(), "it reserves no %s.", noun)
		}
	}
	check(model.CPU, "CPU", noCPURequest)
	check(model.Memory, "memory", noMemoryRequest)
}

func (s *workloadChecker) checkLimits(name string, c model.Container, own model.AuthoredContainer) {
	request, limit := quantityOf(c.Requests, model.Memory), quantityOf(c.Limits, model.Memory)
	// A request that lacks its unit has been reported as that.
	if amount(request) >= smallestSize && 2*amount(request) < amount(limit) {
		verb := "requests"
		if !s.hasPods() {
			verb = "reserves"
		}
		s.report(memoryFarUnderLimit, cmp.Or(whereWritten(own, model.InRequests, model.Memory), own.Source()),
			"%s %s %s of memory and may use %s.", name, verb, request.Text, limit.Text)
	}
	const core = 1000
	limit = quantityOf(c.Limits, model.CPU)
	if millis := amount(limit); millis > 0 && millis < core {
		at, origin := whereWritten(own, model.InLimits, model.CPU), ""
		if at.File == "" {
			at, origin = own.Source(), ", from a LimitRange"
		}
		s.report(cpuLimitThrottles, at, "%s has a CPU limit of %s%s.", name, limit.Text, origin).Consequence = fmt.Sprintf(
			"One busy thread is paused for %d ms of every 100, even on an idle machine.", 100-max(millis/10, 1))
	}
}

// checkEvictionOrder names the workload with the lowest priority among those that can
// exceed their memory request, and of equals the one that requests least.
func checkEvictionOrder(checked []*workloadChecker) {
	exposed := slices.DeleteFunc(slices.Clone(checked), func(s *workloadChecker) bool {
		return !s.hasPods() || s.template.Shape.Priority >= model.CriticalPriority || s.template.QoS == sizing.Guaranteed ||
			!slices.ContainsFunc(s.template.Containers, func(c model.Container) bool {
				limit := amount(quantityOf(c.Limits, model.Memory))
				return !c.Init && (limit == 0 || limit > amount(quantityOf(c.Requests, model.Memory)))
			})
	})
	if len(exposed) == 0 || len(checked) < 2 {
		return
	}
	first := slices.MinFunc(exposed, func(a, b *workloadChecker) int {
		x, y := a.template.Shape, b.template.Shape
		return cmp.Or(cmp.Compare(x.Priority, y.Priority), cmp.Compare(x.Requests.Of(model.Memory), y.Requests.Of(model.Memory)))
	})
	first.report(evictedFirst, model.Source{},
		"of these workloads it is the likeliest to be evicted first: at priority %d, it can use more memory than it requests.",
		first.template.Shape.Priority)
}
