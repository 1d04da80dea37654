//go:build integration

package schedule

import (
	"fmt"
	"testing"
)

func TestApartListsAreEnforced(t *testing.T) {
	c := newCluster(t)
	c.addNode("only", "4")
	c.start(passThrough)
	c.addPod("standby", "100m", withBlock("apart: [db]"))
	c.awaitRefusal("standby", "no workload named db")

	// Once db exists the standby may run, and then it keeps db's pod off its node.
	const db = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {schedulerName: berth, containers: [{name: c, image: i}]}}}}`
	c.apply(fmt.Sprintf(db, 0))
	c.awaitBound("standby", "only")
	c.apply(fmt.Sprintf(db, 1))
	c.awaitCounts("db", 0, 1)
	c.addNode("second", "4")
	c.awaitBound("db-0", "second")
}
