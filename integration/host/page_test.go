//go:build integration

package host

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/berth-scheduler/berth/integration/rig/browser"
)

func TestThePageUpdatesInPlace(t *testing.T) {
	b := processBox(t)
	// It fails twice, and then runs and is ready.
	flaky := fmt.Sprintf("echo >>%s; [ $(wc -l <%[1]s) -gt 2 ] || exit 3; %s", b.path("starts"), idle)
	b.write("files/nodes.yaml", pool(1, "cpu: 200m, memory: 128Mi"))
	b.write("files/flaky.yaml", deployment("flaky", 1, container("app", flaky, ""), ""))
	b.write("files/big.yaml", deployment("big", 1, container("app", idle, "resources: {requests: {cpu: 8}}"), ""))
	u := b.up()
	u.await("a first plan", func(s *status) bool { return len(s.Workloads) == 2 })

	tab := browser.Open(t, u.address+"#map")
	tab.Await("h1", "1 waiting")
	tab.Press("/", "big", kb.Enter)
	tab.Click(".card summary")
	tab.Value(`window.loadedOnce = true`)
	const place = `[document.activeElement.tagName, document.activeElement.getBoundingClientRect().top]`
	before := tab.Value(place)

	b.edit("files/big.yaml", "replicas: 1", "replicas: 2")
	tab.Await("h1", "2 waiting")
	tab.Shows("#panel", "default/big", "2 waiting")
	tab.Expect(`[window.loadedOnce, document.getElementById("search").value, document.querySelector(".card details").open]`, "true,big,true")
	tab.Expect(place, before)
	tab.Has("#use tbody tr", 0)
	tab.Click(".node")
	b.edit("files/nodes.yaml", "count: 1", "count: 2")
	tab.Await("#zones", "node-2")
	tab.Shows(":focus[aria-pressed=true]", "node-1")

	b.edit("files/big.yaml", "replicas: 2", "replicas: 0")
	tab.Press("/", kb.Escape)
	tab.Await("#use", "Crash-looping")
	u.awaitReady("flaky", "")
	tab.Await("h1", "crash-looping")
	tab.Has(`h1 .good, #use .sign.good, #workload-rows tr:has([data-key$=flaky]) .sign.good`, 0)
	tab.Resize(375, 600)
	tab.FitsWindow()
	for _, complaint := range tab.TakeComplaints() {
		t.Error(complaint)
	}

	u.stop()
	tab.Await("#stale", "berth does not answer")
	tab.InView("#stale")
	tab.Has(".node", 2)
	tab.Expect(`document.title.startsWith("Stale")`, "true")

	address, err := url.Parse(u.address)
	must(t, err)
	b.edit("files/nodes.yaml", "count: 2", "count: 3")
	b.up("--listen", address.Host)
	tab.Await("#zones", "node-3")
	tab.Has("#stale", 0)
	tab.Expect("window.loadedOnce", "true")
	// Otherwise it would go on asking while the test's cleanup stops berth.
	tab.Close()
	for _, complaint := range tab.TakeComplaints() {
		if !strings.Contains(complaint, "Failed to load resource") {
			t.Error(complaint)
		}
	}
}
