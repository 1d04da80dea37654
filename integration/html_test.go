//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/berth-scheduler/berth/integration/rig"
)

func shopAfterLosingAZone(t *testing.T) *reportTab {
	t.Helper()
	return openReport(t, berthHTML(t, 1, "plan", "-f", "../examples/shop", "--lose", "zone=eu-1a"))
}

func TestHTMLWorksByKeyboard(t *testing.T) {
	tab := shopAfterLosingAZone(t)
	tab.shows("h1", "21 of 25 replicas placed")
	tab.has(".node", 9)
	tab.has(".node.lost", 3)

	tab.press("/", "data-")
	tab.has(".node", 3)
	tab.shows("#found", "3 nodes, 0 workloads")
	tab.press(kb.Enter)
	tab.shows(":focus", "data-1")
	tab.press(kb.ArrowRight, kb.Enter)
	tab.shows(":focus[aria-pressed=true]", "data-2", "79% of 3.92")
	tab.expect("getComputedStyle(document.activeElement).outlineStyle", "solid")
	tab.shows("#panel", "data-2", "shop/db", "Refuses shop/web", "does not tolerate")
	tab.press(kb.Escape, kb.Escape)
	tab.shows("#panel", "6 live nodes")
	tab.has(".node", 9)

	// From the search, Tab reaches the measures and then the workloads.
	tab.press("/", "shop/web", kb.Tab, kb.ArrowRight)
	tab.has(".card", 1)
	tab.shows("#zones", "of 14Gi")
	tab.press(kb.Tab, kb.Enter)
	tab.shows("#panel", "shop/web", "4 of 6 placed, 2 waiting")
	tab.has(".bar .picked", 4)
	tab.press(kb.Tab)
	tab.has(".node:focus", 1)
}

func TestHTMLFollowsTheColourSchemeButPrintsLight(t *testing.T) {
	const dark = `getComputedStyle(document.body).backgroundColor.match(/\d+/g).every(channel => channel < 64)`
	tab := shopAfterLosingAZone(t)
	tab.emulate("screen", "light")
	tab.expect(dark, "false")
	tab.emulate("screen", "dark")
	tab.expect(dark, "true")
	tab.emulate("print", "dark")
	tab.expect(dark, "false")
	tab.has("#search", 0)
}

func TestHTMLRunsNoScriptButItsOwn(t *testing.T) {
	page := berthHTML(t, 0, "plan", "-f", "../examples/shop")
	tab := openReport(t, strings.Replace(page, "</body>", `<script>document.title = "foreign"</script></body>`, 1))
	tab.expect(`document.title.startsWith("berth plan")`, "true")
	if complaints := tab.takeComplaints(); !slices.ContainsFunc(complaints, func(c string) bool { return strings.Contains(c, "Content Security Policy") }) {
		t.Errorf("the browser reported no breach of the policy: %q", complaints)
	}
}

func TestHTMLKeepsMarkupAsText(t *testing.T) {
	const markup = `</script><!--<img src=x><blink>&amp;`
	cluster := rig.WriteFile(t, "cluster.yaml", strings.ReplaceAll(`
apiVersion: v1
kind: Node
metadata: {name: "node MARKUP", labels: {topology.kubernetes.io/zone: "zone MARKUP", note: "label MARKUP", berth/pool: "pool MARKUP"}}
spec: {taints: [{key: "taint MARKUP", effect: NoSchedule}]}
status: {allocatable: {cpu: 1, memory: 1Gi, pods: 10}}
---
apiVersion: v1
kind: Pod
metadata: {name: "waiting MARKUP"}
spec: {containers: [{name: app, image: app}]}
---
apiVersion: v1
kind: Pod
metadata: {name: "failing MARKUP"}
spec: {nodeName: "node MARKUP", containers: [{name: "container MARKUP", image: app}]}
status: {phase: Running, containerStatuses: [{name: "container MARKUP", restartCount: 1, lastState: {terminated: {exitCode: 1}}}]}
`, "MARKUP", markup))
	for _, command := range []string{"plan", "why", "capacity"} {
		t.Run(command, func(t *testing.T) {
			tab := openReport(t, berthHTML(t, 1, command, "-c", cluster))
			tab.do(chromedp.Click(chromedp.CSS(".node")))
			tab.shows("#panel", "node "+markup, "zone "+markup, "label "+markup, "taint "+markup, "failing "+markup)
			tab.shows("main", "waiting "+markup, "Container container "+markup)
			tab.expect(`document.querySelectorAll("img, blink").length`, "0")
			tab.expect("document.scripts.length", "2")
		})
	}
}

func TestHTMLShowsCapacity(t *testing.T) {
	tab := openReport(t, berthHTML(t, 1, "capacity", "-f", "../examples/shop", "--survive", "zone", "--fit", "web"))
	tab.shows("h1", "not survived")
	tab.shows("main", "Losing any one zone", "stranded", "Room for shop/web")
	tab.shows(".fills", "data", "general")
	tab.has(".node", 9)
}

func TestHTMLShowsASwarm(t *testing.T) {
	tab := openReport(t, berthHTML(t, 1, "plan", "-f", "../examples/swarm-lab"))
	tab.press("/", kb.Tab, kb.ArrowLeft)
	tab.shows("#caption", "replicas")
	tab.expect(`document.querySelector(".bar span").offsetWidth > 0 && !/NaN|Infinity|undefined/.test(document.body.innerText)`, "true")
}

func TestHTMLOfFiveThousandNodes(t *testing.T) {
	var inputs strings.Builder
	inputs.WriteString("{apiVersion: berth/v1, kind: NodePool, metadata: {name: big}, spec: {count: 5000, zones: [a, b, c], allocatable: {cpu: 16, memory: 64Gi}}}\n")
	for i := range 30 {
		fmt.Fprintf(&inputs, `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app%d}, spec: {replicas: 5000, selector: {matchLabels: {app: app%[1]d}},
  template: {metadata: {labels: {app: app%[1]d}}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 300m}}}]}}}}
`, i)
	}
	page := berthHTML(t, 0, "plan", "--trials", "1", "-f", rig.WriteFile(t, "big.yaml", inputs.String()))
	if len(page) > 3<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
	tab := openReport(t, page)
	tab.shows("h1", "150,000 replicas")
	tab.has("canvas", 3)
	tab.expect(`document.querySelectorAll("*").length < 3000`, "true")
	tab.do(chromedp.Click(chromedp.CSS("canvas")))
	tab.shows("#panel h3", "big-")
	tab.press("/", "big-4999")
	tab.shows("#found", "1 node,")
	tab.press(kb.Enter, kb.Enter)
	tab.shows("#panel", "big-4999", "default/app")
}
