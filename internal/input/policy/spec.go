package policy

// Spec is a Policy as it is written. The tags are its reference.
type Spec struct {
	Capacity string       `json:"capacity,omitempty" jsonschema:"reserved (the default), or advisory: requests then rank nodes, but never exclude one."`
	Tenants  []TenantSpec `json:"tenants,omitempty" jsonschema:"A tenant's workloads run only on nodes whose tenant label is its name, and nobody else's run there."`
	Shared   SharedSpec   `json:"shared,omitzero" jsonschema:"Names that belong to no tenant, though they resemble a tenant's. Such a name is refused until it is listed here or under a tenant."`
	Labels   LabelsSpec   `json:"labels,omitzero" jsonschema:"The node labels that the four words stand for."`
}

// TenantSpec is one tenant of a Spec.
type TenantSpec struct {
	Name       string    `json:"name" jsonschema:"The value of its nodes' tenant label."`
	Namespaces []string  `json:"namespaces,omitempty" jsonschema:"Its Kubernetes namespaces."`
	Stacks     []string  `json:"stacks,omitempty" jsonschema:"Its Swarm stacks."`
	Residency  Residency `json:"residency,omitzero" jsonschema:"Where its workloads may run."`
}

// SharedSpec lists what belongs to no tenant.
type SharedSpec struct {
	Namespaces []string `json:"namespaces,omitempty" jsonschema:"Kubernetes namespaces."`
	Stacks     []string `json:"stacks,omitempty" jsonschema:"Swarm stacks."`
}

// LabelsSpec overrides the default label keys.
type LabelsSpec struct {
	Tenant  string `json:"tenant,omitempty" jsonschema:"Default: node-restriction.kubernetes.io/tenant, and on Swarm tenant."`
	Country string `json:"country,omitempty" jsonschema:"Default: node-restriction.kubernetes.io/country, and on Swarm country."`
	Region  string `json:"region,omitempty" jsonschema:"Default: topology.kubernetes.io/region, and on Swarm region."`
	Zone    string `json:"zone,omitempty" jsonschema:"Default: topology.kubernetes.io/zone, and on Swarm zone."`
}

// The values of Spec.Capacity.
const (
	Reserved = "reserved"
	Advisory = "advisory"
)
