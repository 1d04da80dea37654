package engine

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// portKey names the holders of a port on one address, or on any at all.
type portKey struct {
	protocol   string
	port       int32
	ip         string
	anyAddress bool
}

func (c *Cluster) portHolders(k portKey) *nodeset.Counts {
	holders := c.ports[k]
	if holders == nil {
		holders = &nodeset.Counts{}
		c.ports[k] = holders
	}
	return holders
}

func (c *Cluster) portCounts(shape *model.Shape) []*nodeset.Counts {
	var held []*nodeset.Counts
	for _, p := range shape.Ports {
		held = append(held,
			c.portHolders(portKey{protocol: p.Protocol, port: p.Port, ip: p.IP}),
			c.portHolders(portKey{protocol: p.Protocol, port: p.Port, anyAddress: true}))
	}
	return held
}

func (cs *compiledShape) compilePorts() {
	for i := range cs.shape.Ports {
		p := &cs.shape.Ports[i]
		kind := model.RuleHostPort
		if p.Published {
			kind = model.RulePublishedPort
		}
		peers := []portKey{{protocol: p.Protocol, port: p.Port, anyAddress: true}}
		if p.IP != "" {
			peers = []portKey{{protocol: p.Protocol, port: p.Port, ip: p.IP}, {protocol: p.Protocol, port: p.Port}}
		}
		for _, rival := range peers {
			cs.peerChecks = append(cs.peerChecks, &peerLimit{
				peers:   cs.count(cs.cluster.portHolders(rival), model.NodeName),
				refusal: model.Refusal{Kind: kind, Port: p, Source: p.Source},
			})
		}
	}
}
