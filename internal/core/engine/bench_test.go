package engine

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func nodesOfThreeSizes(count int) (nodes []*model.Node) {
	for i := range count {
		name, scale := fmt.Sprint("n", i), i/3%3
		nodes = append(nodes, &model.Node{
			Name: name, Labels: map[string]string{model.HostnameLabel: name, model.ZoneLabel: strconv.Itoa(i % 3)},
			Allocatable: model.Resources{
				{Resource: model.Pods, Value: 110}, {Resource: model.CPU, Value: 15_900 << scale}, {Resource: model.Memory, Value: 61 << 30 << scale},
			},
		})
	}
	return nodes
}

// unlikeReplicas have the default spread of one owner, and each has its own labels and requests.
func unlikeReplicas(app string, first, count int64) (shapes []*model.Shape) {
	peers := model.Peers{AnyNamespace: true, Labels: model.Term{{Attribute: model.Label("app"), Operator: model.In, Values: []string{app}}}}
	spread := []model.Spread{
		{Key: model.HostnameLabel, MaxSkew: 3, Peers: peers, KeyOptional: true},
		{Key: model.ZoneLabel, MaxSkew: 5, Peers: peers, KeyOptional: true},
	}
	for serial := first; serial < first+count; serial++ {
		requests := model.Resources{
			{Resource: model.Pods, Value: 1}, {Resource: model.CPU, Value: 50 + serial*37%551},
			{Resource: model.Memory, Value: (128 + serial*101%1201) << 20},
		}
		shapes = append(shapes, &model.Shape{
			Labels: map[string]string{"app": app, "instance": fmt.Sprint(serial)}, Profile: defaultProfile, Spread: spread,
			Requests: requests, ScoringRequests: requests, IncomingScoringRequests: requests,
		})
	}
	return shapes
}

// BenchmarkUnlikeReplicas places 10,000 of them on 5,000 nodes.
func BenchmarkUnlikeReplicas(b *testing.B) {
	nodes := nodesOfThreeSizes(5000)
	var shapes []*model.Shape
	for app := range int64(100) {
		shapes = append(shapes, unlikeReplicas(fmt.Sprint(app), 100*app, 100)...)
	}
	for b.Loop() {
		c := New(nodes)
		for _, shape := range shapes {
			node, _ := c.Choose(shape)
			c.Place(shape, node)
		}
	}
}
