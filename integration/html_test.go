//go:build integration

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/integration/rig/browser"
)

// berthHTML runs berth with -o html, and expects an exit status.
func berthHTML(t *testing.T, status int, args ...string) string {
	t.Helper()
	return invocation{}.run(t, append(args, "-o", "html")...).expect(t, status).stdout
}

func shopAfterLosingAZone(t *testing.T) *browser.Tab {
	t.Helper()
	return browser.OpenFile(t, berthHTML(t, 1, "plan", "-f", "../examples/shop", "--lose", "zone=eu-1a"))
}

func TestHTMLWorksByKeyboard(t *testing.T) {
	tab := shopAfterLosingAZone(t)
	tab.Shows("h1", "21 of 25 replicas placed")
	tab.Shows("header", "Zone eu-1a is down")
	tab.Has(".node", 9)
	tab.Has(".node.lost", 3)

	tab.Press("/", "data-")
	tab.Has(".node", 3)
	tab.Shows("#found", "3 nodes, 0 workloads")
	tab.Press(kb.Enter)
	tab.Shows(":focus", "data-1")
	tab.Press(kb.ArrowRight, kb.Enter)
	tab.Shows(":focus[aria-pressed=true]", "data-2", "79% of 3.92")
	tab.Expect("getComputedStyle(document.activeElement).outlineStyle", "solid")
	tab.Shows("#panel", "data-2", "shop/db", "Refuses shop/web", "untolerated taint")
	tab.Press(kb.Escape, kb.Escape)
	tab.Shows("#panel", "6 live nodes")
	tab.Has(".node", 9)

	tab.Press("/", "shop/web", kb.Enter)
	tab.Has("#causes .card", 1)
	tab.Shows("#panel", "shop/web", "4 of 6 placed, 2 waiting")
	tab.Has(".bar .picked", 4)
	tab.Has("#legend .chip:focus", 1)
	tab.Press(kb.Tab)
	tab.Has(".node:focus", 1)
	tab.Value(`document.querySelector("#measure input").focus()`)
	tab.Press(kb.ArrowRight)
	tab.Shows("#zones", "of 14Gi")
}

func TestHTMLKeepsTheViewInTheAddress(t *testing.T) {
	tab := shopAfterLosingAZone(t)
	tab.Press("/", "web", kb.Enter)
	tab.Click(`[data-key="node general-2"]`)
	tab.Click("#measure label:nth-of-type(2)")
	tab.Reload()
	tab.Expect(`document.getElementById("search").value`, "web")
	tab.Shows(".chip[aria-pressed=true]", "shop/web")
	tab.Shows("#panel", "general-2", "Refuses shop/web")
	tab.Shows("#caption", "memory")

	// A link leads to its card even if the search hides that.
	tab.Click(".leads li:nth-child(2) a")
	tab.InView(".card.linked h3")
	tab.Reload()
	tab.InView(".card.linked h3")
}

func TestHTMLPromisesNoRoomThatANodeLacks(t *testing.T) {
	// The only node had room for the last replica when that was placed, and has none now.
	files := rig.WriteFile(t, "full.yaml", nodesOf(1, 2)+deploymentOf("web", 2, "1"))
	tab := browser.OpenFile(t, berthHTML(t, 0, "why", "web", "-f", files))
	tab.Click("#legend .chip")
	tab.Click(".node")
	tab.Shows("#panel", "When the last replica of default/web was placed", "may have no room")
	tab.Has("#panel .sign.good", 0)

	tab = browser.OpenFile(t, berthHTML(t, 0, "why", "mailer", "-f", "../examples/shop", "--lose", "general-1"))
	tab.Click("#legend .chip")
	tab.Click(".node.lost")
	tab.Shows("#panel", "This node is down")
	tab.Expect(`/room|passed/.test(document.getElementById("panel").innerText)`, "false")
}

func nodesOf(count, cores int) string {
	return fmt.Sprintf(`{apiVersion: berth/v1, kind: NodePool, metadata: {name: node},
  spec: {count: %d, allocatable: {cpu: %d, memory: 64Gi}}}
`, count, cores)
}

func deploymentOf(name string, replicas int, cpu string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %[3]s}}}]}}}}
`, name, replicas, cpu)
}

func TestHTMLSearchPutsTheWholeNameFirst(t *testing.T) {
	files := nodesOf(20, 16) + deploymentOf("app-0", 1, "100")
	for i := 1; i < 1000; i++ {
		// The higher numbers are the bigger, and so come first until there is a search.
		files += deploymentOf(fmt.Sprint("app-", i), 1, fmt.Sprint(1+i/10, "m"))
	}
	tab := browser.OpenFile(t, berthHTML(t, 1, "plan", "--trials", "1", "-f", rig.WriteFile(t, "many.yaml", files)))
	tab.Click(".node")
	tab.Press(kb.Escape, "/", "app-7")
	tab.Expect(`["#results .chip", "#legend .chip", "#workload-rows th"].map(s => document.querySelector(s).innerText.split(" ")[0])`,
		"default/app-7,default/app-7,default/app-7")
	tab.InView("#results .chip")
	tab.Has(".node", 1)

	tab.Click(".node")
	tab.Shows("#panel h3", "node-")
	tab.Click("#legend .chip")
	tab.Shows("#panel h3", "default/app-7")
	tab.Has(".node[aria-pressed=true]", 0)

	tab.Press(kb.Escape, "/", "app-0")
	tab.Has(".node", 20)
	tab.Press(kb.Enter)
	tab.Shows("#panel", "default/app-0", "None of its replicas has a node")
	tab.Has(".node .refusal", 20)
}

func TestHTMLOfAStuckRollout(t *testing.T) {
	tab := browser.OpenFile(t, berthHTML(t, 1, "plan", "-c", "../examples/rollout/cluster.yaml", "-f", "../examples/rollout/web.yaml"))
	tab.Shows(".card-head", "rollout stuck")
	tab.Shows(".card .stuck", "3 old replicas still serve")
	tab.InView(".card .stuck")

	const pod = "web-7c5f9d6b48-b9k2m"
	tab.Press("/", pod, kb.Enter)
	tab.Shows("#panel", "node-2", pod)
	tab.InView("#panel h3")
	tab.Has("#causes .card", 1)
}

func TestHTMLGivesEachFixItsLinesAndACommandThatWorks(t *testing.T) {
	for example, flags := range map[string][]string{"shop": {"--lose", "zone=eu-1a"}, "swarm-lab": {"--stack", "lab"}} {
		t.Run(example, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "it's $(false) here")
			if err := os.CopyFS(folder, os.DirFS("../examples/"+example)); err != nil {
				t.Fatal(err)
			}
			tab := browser.OpenFile(t, berthHTML(t, 1, append([]string{"plan", "-f", folder}, flags...)...))
			tab.Expect(`[...document.querySelectorAll(".fix")].every(fix => fix.querySelector(".copy"))`, "true")
			tab.Click(".fix:has(.added) .copy")
			tab.Await(".fix:has(.added) .copy", "Copied")
			printed := filepath.Join(t.TempDir(), "fixed.yaml")
			rig.Shell(t, tab.Value("getSelection()")+" >"+printed, "PATH="+filepath.Dir(berthBinary))
			fixed, err := os.ReadFile(printed)
			if err != nil {
				t.Fatal(err)
			}
			added := tab.Value(`[...document.querySelector(".diff:has(.added)").querySelectorAll(".added")]
				.map(line => line.textContent).join("")`)
			for line := range strings.Lines(added) {
				rig.ExpectMentions(t, string(fixed), strings.Trim(line, "+- \n"))
			}
		})
	}
}

func TestHTMLGivesASharedCauseOneCard(t *testing.T) {
	files := nodesOf(1, 2) + deploymentOf("a-huge-one", 1, "100")
	for i := range 10 {
		files += deploymentOf(fmt.Sprint("app-", i), 1, "1")
	}
	path := rig.WriteFile(t, "full.yaml", files)
	tab := browser.OpenFile(t, berthHTML(t, 1, "plan", "--trials", "1", "-f", path))
	tab.Has("#causes .card", 2)
	tab.Shows("#causes .card", "8 workloads with one cause", "8 waiting")
	tab.Has("#causes .card:first-of-type .fix", 1)
	added := filepath.Join(t.TempDir(), "added.yaml")
	rig.Shell(t, tab.Text(".fix .shell")+" >"+added, "PATH="+filepath.Dir(berthBinary))
	if left := berthPlan(t, "-f", path, "-f", added).Summary.Pending; left != 1 {
		t.Errorf("with the card's fix %d replicas wait, want only the huge one", left)
	}

	tab.Click("#causes summary")
	tab.Click(".members button")
	tab.Click("#panel a")
	tab.Shows(".card.linked", "8 workloads with one cause")
}

func TestHTMLOfADiff(t *testing.T) {
	nodes := rig.WriteFile(t, "nodes.yaml", nodesOf(2, 4))
	before := rig.WriteFile(t, "before.yaml", deploymentOf("old", 2, "3"))
	after := rig.WriteFile(t, "after.yaml", deploymentOf("new", 3, "3"))
	tab := browser.OpenFile(t, berthHTML(t, 1, "diff", "-c", nodes, "--base", before, "-f", after))
	tab.Shows("h1", "The change leaves 1 workload worse off")
	tab.Shows("#changes", "default/new", "added", "2/3", "default/old", "removed", "cpu +3")
	tab.Has("#causes .card", 1)
	tab.Has(".node", 2)
}

func TestHTMLInANarrowWindow(t *testing.T) {
	tab := shopAfterLosingAZone(t)
	for _, width := range []int64{960, 375} {
		tab.Resize(width, 600)
		tab.FitsWindow()
		for _, pick := range []string{`[data-key="node data-1"]`, `[data-key="node general-6"]`, "#legend .chip"} {
			tab.Click(pick)
			tab.InView("#panel h3")
			tab.InView("#map [aria-pressed=true]")
			tab.Click("#panel .close")
		}
		tab.Click("#workload-rows button")
		tab.InView("#panel h3")
		tab.Press(kb.Escape)
	}
}

func TestHTMLFollowsTheColourSchemeButPrintsLight(t *testing.T) {
	const dark = `getComputedStyle(document.body).backgroundColor.match(/\d+/g).every(channel => channel < 64)`
	tab := shopAfterLosingAZone(t)
	tab.Emulate("screen", "light")
	tab.Expect(dark, "false")
	tab.Emulate("screen", "dark")
	tab.Expect(dark, "true")
	tab.Emulate("print", "dark")
	tab.Expect(dark, "false")
	tab.Has("#search", 0)
}

func TestHTMLRunsNoScriptButItsOwn(t *testing.T) {
	page := berthHTML(t, 0, "plan", "-f", "../examples/shop")
	tab := browser.OpenFile(t, strings.Replace(page, "</body>", `<script>document.title = "foreign"</script></body>`, 1))
	tab.Expect(`document.title.startsWith("berth plan")`, "true")
	if complaints := tab.TakeComplaints(); !slices.ContainsFunc(complaints, func(c string) bool { return strings.Contains(c, "Content Security Policy") }) {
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
			tab := browser.OpenFile(t, berthHTML(t, 1, command, "-c", cluster))
			tab.Click(".node")
			tab.Shows("#panel", "node "+markup, "zone "+markup, "label "+markup, "taint "+markup, "failing "+markup)
			tab.Shows("main", "waiting "+markup, "Container container "+markup)
			tab.Expect(`document.querySelectorAll("img, blink").length`, "0")
			tab.Expect("document.scripts.length", "2")
		})
	}
}

func TestHTMLOpensAFailureOnTheMap(t *testing.T) {
	tab := browser.OpenFile(t, berthHTML(t, 1, "capacity", "-f", "../examples/shop", "--survive", "zone", "--fit", "web"))
	tab.Shows("h1", "not survived")
	tab.Shows("main", "Losing any one zone", "stranded", "Room for shop/web")
	tab.Shows(".fills", "data", "general")
	tab.Shows("#quotas table", "shop/compute", "requests.cpu")
	tab.Has("#limits tbody tr", 2)
	tab.Has(".node.lost", 0)

	tab.Click(`[data-failure$="=eu-1b"] td`)
	for range 2 {
		tab.InView("#failure h3")
		tab.Shows("#failure", "If zone eu-1b is lost", "Adding", "--lose topology.kubernetes.io/zone=eu-1b")
		tab.Shows("#failure .stranded", "shop/db 1 lost", "nodes are available")
		tab.Shows("#failure .displaced", "shop/db ×1", "shop/web ×2")
		tab.Expect(`[...document.querySelectorAll(".node.lost b")].map(name => name.textContent)`, "data-2,general-2,general-5")
		tab.Reload()
	}
	tab.Resize(375, 600)
	tab.FitsWindow()
	tab.Press(kb.Escape)
	tab.Has(".node.lost", 0)
}

func TestHTMLShowsNoStrandedWorkloadAsFine(t *testing.T) {
	files := nodesOf(1, 1)
	for i := range 60 {
		files += deploymentOf(fmt.Sprint("app-", i), 1, "1m")
	}
	tab := browser.OpenFile(t, berthHTML(t, 1, "capacity", "--trials", "1", "--survive", "node", "-f", rig.WriteFile(t, "one.yaml", files)))
	tab.Click("[data-failure] button")
	tab.Shows("#failure .stranded", "and 10 more workloads")
	tab.Click("#more-workloads")
	tab.Has("#workload-rows .sign.bad", 60)
}

func TestHTMLCountsTheFailuresThatItLeavesOut(t *testing.T) {
	files := rig.WriteFile(t, "full.yaml", nodesOf(203, 1)+deploymentOf("web", 203, "1"))
	tab := browser.OpenFile(t, berthHTML(t, 1, "capacity", "--trials", "1", "--survive", "node", "-f", files))
	tab.Shows("#sweep-0", "leaves out 3 more failures, of which 3 are not survived")
	tab.Has("[data-failure]", 6)
	tab.Click("#sweep-0 .more")
	tab.Has("[data-failure]", 200)
}

func TestHTMLFiltersGroupsAndLinksFindings(t *testing.T) {
	tab := browser.OpenFile(t, berthHTML(t, 1, "check", "-f", "../examples/shop", "--lose", "zone=eu-1a"))
	const classes, last = `[id="note.qos-class"] li`, `[id="note.qos-class"] li:last-child`
	tab.Shows(".kinds", "qos-class 8")
	tab.Has(classes, 5)
	tab.Press("/", "qos-class shop/mailer")
	tab.Has(".found-list li", 1)
	tab.Press(kb.Escape)
	tab.Click("#severity label:has([value=error])")
	tab.Has(classes, 0)
	tab.Has(".severity", 1)

	// A link to a finding shows it, though it is folded away.
	link := tab.Value(fmt.Sprintf("document.querySelector(%q).href", last+" a"))
	tab = browser.Open(t, link)
	tab.InView(last + ".linked")
	tab.Resize(375, 600)
	tab.FitsWindow()
}

func TestHTMLShowsASwarm(t *testing.T) {
	tab := browser.OpenFile(t, berthHTML(t, 1, "plan", "-f", "../examples/swarm-lab"))
	tab.Click("#measure label:last-child")
	tab.Shows("#caption", "tasks")
	tab.Expect(`document.querySelector(".bar span").offsetWidth > 0 && !/NaN|Infinity|undefined/.test(document.body.innerText)`, "true")
}

func TestHTMLOfFiveThousandNodes(t *testing.T) {
	var inputs strings.Builder
	inputs.WriteString("{apiVersion: berth/v1, kind: NodePool, metadata: {name: big}, spec: {count: 5000, zones: [a, b, c], allocatable: {cpu: 16, memory: 64Gi}}}\n")
	for i := range 30 {
		inputs.WriteString(deploymentOf(fmt.Sprint("app", i), 5000, "300m"))
	}
	page := berthHTML(t, 0, "plan", "--trials", "1", "-f", rig.WriteFile(t, "big.yaml", inputs.String()))
	if len(page) > 3<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
	tab := browser.OpenFile(t, page)
	tab.Shows("h1", "150,000 replicas")
	tab.Has("canvas", 3)
	tab.Expect(`document.querySelectorAll("*").length < 3000`, "true")
	tab.Click("canvas")
	tab.Shows("#panel h3", "big-")
	tab.Press(kb.Escape, "/", "big-4999")
	tab.Shows("#found", "1 node,")
	tab.Press(kb.Enter)
	tab.Shows("#panel", "big-4999", "default/app")
}
