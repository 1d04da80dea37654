package devices

import (
	"crypto/sha256"
	"maps"
	"regexp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
)

// A real driver gives each device a UUID or an address, so no two nodes have the same pools. Few claims look at those.
// The key of a search therefore has the text of only those attributes that its claims may read.

// attributeText is the value of one device's string attribute.
type attributeText struct{ bareName, value string }

// takeDigests sets the digests of a node's own pool, and its texts.
func (p *pool) takeDigests() {
	var nameless resourcev1.ResourceSliceList
	blank := new("")
	for _, slice := range p.slices {
		spec := slice.Spec
		spec.NodeName, spec.Pool.Name, spec.Pool.Generation, spec.Devices = nil, "", 0, slices.Clone(spec.Devices)
		for i := range spec.Devices {
			attributes := maps.Clone(spec.Devices[i].Attributes)
			for _, name := range slices.Sorted(maps.Keys(attributes)) {
				if attribute := attributes[name]; attribute.StringValue != nil {
					p.texts = append(p.texts, attributeText{bareName(string(name)), *attribute.StringValue})
					attribute.StringValue = blank
					attributes[name] = attribute
				}
			}
			spec.Devices[i].Attributes = attributes
		}
		nameless.Items = append(nameless.Items, resourcev1.ResourceSlice{Spec: spec})
	}
	encoded, _ := nameless.Marshal() // what has been decoded can be encoded
	p.digestWithoutTexts = sha256.Sum256(encoded)
	p.digest = p.digestFor(attributeReads{all: true})
}

// digestFor is equal for two nodes' pools if they differ only in their names, and in texts that are not read.
func (p *pool) digestFor(reads attributeReads) [sha256.Size]byte {
	key := append(make(mapkey.Key, 0, 512), p.digestWithoutTexts[:]...)
	for _, text := range p.texts {
		if reads.all || slices.Contains(reads.bareNames, text.bareName) {
			key = key.Text(text.value)
		}
	}
	return sha256.Sum256(key)
}

// attributeReads says which attributes may bear on a search. all is set if that cannot be told.
type attributeReads struct {
	bareNames []string
	all       bool
}

var (
	mentionsDevice = regexp.MustCompile(`\bdevice\b`)
	// plainUse matches a use of the variable that shows which attribute it reads, if any. What follows must not make that a call.
	plainUse = regexp.MustCompile(`^device\.(?:(?:driver|capacity|allowMultipleAllocations)\b|` +
		`attributes\[(?:"[\w.-]*"|'[\w.-]*')\]\.\??(\w+)\b\s*(?:$|[).,=!<>&|?]|in\b))`)
)

func (r *attributeReads) addSelectors(selectors []resourcev1.DeviceSelector) {
	for _, selector := range selectors {
		expression := expressionOf(selector)
		for _, at := range mentionsDevice.FindAllStringIndex(expression, -1) {
			if use := plainUse.FindStringSubmatch(expression[at[0]:]); use == nil {
				r.all = true
			} else if use[1] != "" {
				r.bareNames = append(r.bareNames, use[1])
			}
		}
	}
}

// addClaim goes by a claim's selectors, those of its classes, and its constraints.
func (r *attributeReads) addClaim(spec *resourcev1.ResourceClaimSpec, classes classList) {
	for _, request := range requestsOf(spec) {
		r.addSelectors(request.Selectors)
		if class := classes[request.DeviceClassName]; class != nil {
			r.addSelectors(class.Spec.Selectors)
		}
	}
	for _, constraint := range spec.Devices.Constraints {
		for _, name := range []*resourcev1.FullyQualifiedName{constraint.MatchAttribute, constraint.DistinctAttribute} {
			if name != nil {
				r.bareNames = append(r.bareNames, bareName(string(*name)))
			}
		}
	}
}
