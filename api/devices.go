package api

// DeviceUse counts the devices of one class in one pool. A device of several classes counts in each.
type DeviceUse struct {
	// Class is empty for the devices of Driver that no class selects.
	Class  string `json:"class,omitzero"`
	Driver string `json:"driver,omitzero"`
	// Pool is a pool of nodes. With Network it is the driver's own pool, whose devices several nodes reach.
	Pool    string `json:"pool"`
	Network bool   `json:"network,omitzero"`
	// Total is the sum of the next four.
	Total int `json:"total"`
	InUse int `json:"inUse"`
	Free  int `json:"free"`
	// Stranded devices would be free, but their node has too little CPU, memory or pod slots left for a replica that claims them.
	Stranded int `json:"stranded"`
	// Unavailable devices are tainted, are on a closed node, or are partitions of hardware that is in use.
	Unavailable int      `json:"unavailable"`
	StrandedOn  []string `json:"strandedOn,omitzero"`
	// Partitions is set if taking a free device can rule out others. Shareable is set if one in use may serve more claims.
	Partitions bool `json:"partitions,omitzero"`
	Shareable  bool `json:"shareable,omitzero"`
}
