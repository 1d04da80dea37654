package model

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Operator compares a value with a requirement's values.
type Operator string

// Kubernetes' operators. Gt and Lt compare integers.
const (
	In           Operator = "In"
	NotIn        Operator = "NotIn"
	Exists       Operator = "Exists"
	DoesNotExist Operator = "DoesNotExist"
	Gt           Operator = "Gt"
	Lt           Operator = "Lt"
)

// Swarm's operators take one value. Is and IsNot ignore letter case, and take an
// absent value for the empty one. Within and Outside test an IP address against
// another or against a CIDR block; one that is malformed fails both.
const (
	Is      Operator = "=="
	IsNot   Operator = "!="
	Within  Operator = "within"
	Outside Operator = "outside"
)

// Requirement is one test of one attribute of a node, or one label of a replica.
type Requirement struct {
	Attribute
	Operator Operator
	Values   []string
}

// Equal reports whether two requirements are written alike.
func (r Requirement) Equal(other Requirement) bool {
	return r.Attribute == other.Attribute && r.Operator == other.Operator && slices.Equal(r.Values, other.Values)
}

// Accepts reports whether a value, or its absence, meets the requirement.
func (r Requirement) Accepts(value string, present bool) bool {
	switch r.Operator {
	case In:
		return present && slices.Contains(r.Values, value)
	case NotIn:
		return !present || !slices.Contains(r.Values, value)
	case Exists:
		return present
	case DoesNotExist:
		return !present
	case Gt, Lt:
		return present && len(r.Values) == 1 && r.acceptsNumber(value)
	case Is, IsNot:
		return strings.EqualFold(value, r.Values[0]) == (r.Operator == Is)
	case Within, Outside:
		block, valid := AddressBlock(r.Values[0])
		address, _ := netip.ParseAddr(value)
		return valid && block.Contains(address.Unmap()) == (r.Operator == Within)
	}
	return false
}

// implies knows only the plain cases, and is false in the others.
func (r Requirement) implies(other Requirement) bool {
	switch {
	case r.Attribute != other.Attribute:
		return false
	case r.Operator == In || r.Operator == Is:
		return !slices.ContainsFunc(r.Values, func(value string) bool { return !other.Accepts(value, true) })
	}
	return r.Operator == other.Operator && slices.Equal(r.Values, other.Values)
}

// AddressBlock parses a CIDR block, or one IP address as a block of its own.
func AddressBlock(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), true
	}
	block, err := netip.ParsePrefix(text)
	return block, err == nil
}

func (r Requirement) acceptsNumber(value string) bool {
	have, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return false
	}
	bound, err := strconv.ParseInt(r.Values[0], 10, 64)
	return err == nil && (r.Operator == Gt && have > bound || r.Operator == Lt && have < bound)
}

// AttributeName names what the requirement tests, for a reader.
func (r Requirement) AttributeName() string {
	if r.Scope == InName {
		return "name"
	}
	if r.Scope == InLabels && (r.Operator == Is || r.Operator == IsNot) {
		return "node.labels." + r.Key
	}
	return r.Key
}

// String uses the syntax of kubectl's --selector, or of a Swarm constraint.
func (r Requirement) String() string {
	key, values := r.AttributeName(), strings.Join(r.Values, ",")
	switch {
	case r.Operator == Exists:
		return key
	case r.Operator == DoesNotExist:
		return "!" + key
	case r.Operator == Is || r.Operator == Within:
		return key + "==" + values
	case r.Operator == IsNot || r.Operator == Outside:
		return key + "!=" + values
	case r.Operator == Gt:
		return key + ">" + values
	case r.Operator == Lt:
		return key + "<" + values
	case r.Operator == In && len(r.Values) == 1:
		return key + "=" + values
	case r.Operator == NotIn && len(r.Values) == 1:
		return key + "!=" + values
	}
	return key + " " + strings.ToLower(string(r.Operator)) + " (" + values + ")"
}

// Term holds when all its requirements do, so an empty one always holds.
type Term []Requirement

// MatchesNode reports whether the node meets every requirement.
func (t Term) MatchesNode(node *Node) bool {
	for _, r := range t {
		if !r.Accepts(node.Get(r.Attribute)) {
			return false
		}
	}
	return true
}

// MatchesLabels reports whether the labels meet every requirement.
func (t Term) MatchesLabels(labels map[string]string) bool {
	for _, r := range t {
		if value, present := labels[r.Key]; !r.Accepts(value, present) {
			return false
		}
	}
	return true
}

func (t Term) String() string {
	parts := make([]string, len(t))
	for i, r := range t {
		parts[i] = r.String()
	}
	return strings.Join(parts, ",")
}

// Peers selects replicas. The zero value has no namespace, so it selects none.
type Peers struct {
	AnyNamespace bool
	Namespaces   []string
	Labels       Term
}

// Include reports whether a replica with this namespace and labels is selected.
func (p Peers) Include(namespace string, labels map[string]string) bool {
	return (p.AnyNamespace || slices.Contains(p.Namespaces, namespace)) && p.Labels.MatchesLabels(labels)
}

// Equal reports whether two selectors are written alike.
func (p Peers) Equal(other Peers) bool {
	return p.AnyNamespace == other.AnyNamespace && slices.Equal(p.Namespaces, other.Namespaces) &&
		slices.EqualFunc(p.Labels, other.Labels, Requirement.Equal)
}

// And selects the replicas that both p and other select.
func (p Peers) And(other Peers) Peers {
	both := Peers{AnyNamespace: p.AnyNamespace && other.AnyNamespace, Labels: slices.Concat(p.Labels, other.Labels)}
	switch {
	case p.AnyNamespace:
		both.Namespaces = other.Namespaces
	case other.AnyNamespace:
		both.Namespaces = p.Namespaces
	default:
		for _, namespace := range p.Namespaces {
			if slices.Contains(other.Namespaces, namespace) {
				both.Namespaces = append(both.Namespaces, namespace)
			}
		}
	}
	return both
}
