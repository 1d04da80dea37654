package devices

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
)

// Mistake is a field for which the API server would refuse an object, or berth an input.
type Mistake struct {
	// Pointer leads to it from the spec that was validated.
	Pointer, Cause string
}

func mistakeAt(pointer, format string, args ...any) *Mistake {
	return &Mistake{pointer, fmt.Sprintf(format, args...)}
}

// ValidateClass returns the first mistake, or nil.
func ValidateClass(spec *resourcev1.DeviceClassSpec) *Mistake {
	return validateSelectors("", spec.Selectors)
}

// ValidateClaim returns the first mistake of a spec that has its defaults, or nil.
func ValidateClaim(spec *resourcev1.ResourceClaimSpec) *Mistake {
	if len(spec.Devices.Requests) > resourcev1.DeviceRequestsMaxSize {
		return mistakeAt("/devices/requests", "must have at most %d items", resourcev1.DeviceRequestsMaxSize)
	}
	names := map[string]bool{}
	for i, given := range spec.Devices.Requests {
		switch at := fmt.Sprint("/devices/requests/", i); {
		case len(validation.IsDNS1123Label(given.Name)) > 0:
			return mistakeAt(at+"/name", "must be a name of lower-case letters, digits and dashes")
		case names[given.Name]:
			return mistakeAt(at+"/name", "a second request named %s", given.Name)
		case (given.Exactly == nil) == (len(given.FirstAvailable) == 0):
			return mistakeAt(at, "needs either exactly or firstAvailable, as in exactly: {deviceClassName: gpu.nvidia.com}")
		case len(given.FirstAvailable) > resourcev1.FirstAvailableDeviceRequestMaxSize:
			return mistakeAt(at+"/firstAvailable", "must have at most %d items", resourcev1.FirstAvailableDeviceRequestMaxSize)
		}
		names[given.Name] = true
	}
	for _, r := range requestsOf(spec) {
		if mistake := validateRequest(r); mistake != nil {
			return mistake
		}
		if _, own, isAlternative := strings.Cut(r.Name, "/"); isAlternative && (names[r.Name] || len(validation.IsDNS1123Label(own)) > 0) {
			return mistakeAt(r.pointer+"/name", "must be a name of lower-case letters, digits and dashes, that no other alternative has")
		}
		names[r.Name] = true
	}
	for i, config := range spec.Devices.Config {
		if mistake := validateNames(fmt.Sprint("/devices/config/", i), config.Requests, names); mistake != nil {
			return mistake
		}
	}
	for i, constraint := range spec.Devices.Constraints {
		if mistake := validateConstraint(fmt.Sprint("/devices/constraints/", i), constraint, names); mistake != nil {
			return mistake
		}
	}
	return nil
}

func validateRequest(r request) *Mistake {
	all := r.AllocationMode == resourcev1.DeviceAllocationModeAll
	switch {
	case r.DeviceClassName == "":
		return mistakeAt(r.pointer, "needs a deviceClassName")
	case !all && r.AllocationMode != resourcev1.DeviceAllocationModeExactCount:
		return mistakeAt(r.pointer+"/allocationMode", "must be ExactCount or All")
	case all && r.Count != 0:
		return mistakeAt(r.pointer+"/count", "must not be given when allocationMode is All")
	case r.Count < 0:
		return mistakeAt(r.pointer+"/count", "must be greater than zero")
	}
	return validateSelectors(r.pointer, r.Selectors)
}

// validateNames checks the requests to which a constraint or a driver's config applies.
func validateNames(at string, names []string, requests map[string]bool) *Mistake {
	for i, name := range names {
		if !requests[name] {
			return mistakeAt(fmt.Sprint(at, "/requests/", i), "the claim has no request named %.80q", name)
		}
	}
	return nil
}

func validateConstraint(at string, constraint resourcev1.DeviceConstraint, requests map[string]bool) *Mistake {
	if mistake := validateNames(at, constraint.Requests, requests); mistake != nil {
		return mistake
	}
	if (constraint.MatchAttribute == nil) == (constraint.DistinctAttribute == nil) {
		return mistakeAt(at, "needs either matchAttribute or distinctAttribute")
	}
	if !strings.Contains(string(*cmp.Or(constraint.MatchAttribute, constraint.DistinctAttribute)), "/") {
		return mistakeAt(at, "the attribute needs its domain, as in gpu.nvidia.com/productName")
	}
	return nil
}

func validateSelectors(within string, selectors []resourcev1.DeviceSelector) *Mistake {
	if len(selectors) > resourcev1.DeviceSelectorsMaxSize {
		return mistakeAt(within+"/selectors", "must have at most %d items", resourcev1.DeviceSelectorsMaxSize)
	}
	for i, selector := range selectors {
		if cause := checkExpression(expressionOf(selector)); cause != "" {
			return &Mistake{fmt.Sprintf("%s/selectors/%d/cel/expression", within, i), cause}
		}
	}
	return nil
}

// mostMaps bounds the maps that one expression builds. Each can double the size of a type, and the time to compile it.
const mostMaps = 10

func pastLimit(within string, selectors []resourcev1.DeviceSelector) *Mistake {
	for i, selector := range selectors {
		if expression := expressionOf(selector); strings.Count(expression, "{")+strings.Count(expression, "transformMap") > mostMaps {
			return mistakeAt(fmt.Sprintf("%s/selectors/%d/cel/expression", within, i),
				"has { or transformMap more than %d times, which is berth's limit", mostMaps)
		}
	}
	return nil
}

// ClassPastLimit returns the first expression that berth does not try to compile, or nil.
func ClassPastLimit(spec *resourcev1.DeviceClassSpec) *Mistake { return pastLimit("", spec.Selectors) }

// ClaimPastLimit is ClassPastLimit for a claim.
func ClaimPastLimit(spec *resourcev1.ResourceClaimSpec) (first *Mistake) {
	for _, r := range requestsOf(spec) {
		first = cmp.Or(first, pastLimit(r.pointer, r.Selectors))
	}
	return first
}

// checkedExpressions holds what is wrong with each recent expression. Files are read again for each fix that is tried.
var checkedExpressions = sync.OnceValue(func() *lru.Cache { return lru.New(mostExpressions) })

// checkExpression says why the API server would not take an expression, or returns "".
func checkExpression(expression string) string {
	switch {
	case expression == "":
		return "is required"
	case len(expression) > resourcev1.CELSelectorExpressionMaxLength:
		return fmt.Sprintf("may not be more than %d bytes", resourcev1.CELSelectorExpressionMaxLength)
	}
	if cause, known := checkedExpressions().Get(expression); known {
		return cause.(string)
	}
	cause := ""
	switch compiled := cel.GetCompiler(cel.Features{EnableConsumableCapacity: true}).CompileCELExpression(expression, cel.Options{}); {
	case compiled.Error != nil:
		// The other lines repeat the expression, and point into it.
		cause, _, _ = strings.Cut(compiled.Error.Detail, "\n")
		cause = strings.NewReplacer("ERROR: <input>:-1:0: ", "", "ERROR: <input>:", "at ").Replace(cause)
	case compiled.MaxCost > resourcev1.CELSelectorExpressionMaxCost:
		cause = fmt.Sprintf("too complex: its estimated cost is %d, and the limit is %d",
			compiled.MaxCost, resourcev1.CELSelectorExpressionMaxCost)
	}
	checkedExpressions().Add(expression, cause)
	return cause
}

// ValidateSlice returns the first of the mistakes that would leave its devices unused, or nil.
func ValidateSlice(spec *resourcev1.ResourceSliceSpec) *Mistake {
	reaches := 0
	for _, isSet := range []bool{
		ptr.Deref(spec.NodeName, "") != "", spec.NodeSelector != nil,
		ptr.Deref(spec.AllNodes, false), ptr.Deref(spec.PerDeviceNodeSelection, false),
	} {
		if isSet {
			reaches++
		}
	}
	switch {
	case spec.Driver == "":
		return mistakeAt("", "needs a driver")
	case spec.Pool.Name == "" || spec.Pool.ResourceSliceCount <= 0:
		return mistakeAt("/pool", "needs a name and a resourceSliceCount above 0")
	case reaches != 1:
		return mistakeAt("", "needs exactly one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection")
	case len(spec.Devices) > resourcev1.ResourceSliceMaxDevices:
		return mistakeAt("/devices", "must have at most %d items", resourcev1.ResourceSliceMaxDevices)
	}
	return nil
}
