//go:build integration

package integration

import (
	"testing"

	"github.com/berth-scheduler/berth/integration/rig/browser"
)

func TestHTMLPlaysAnUpgradeOnTheMap(t *testing.T) {
	tab := browser.OpenFile(t, berthHTML(t, 0, "drain", "berth/pool=data", "--upgrade", "--trials", "1", "-f", "../examples/shop"))
	tab.Shows("h1", "All 3 nodes can be upgraded")
	tab.Has(".node", 9)
	tab.Click(`[data-key="step Next"]`)
	tab.Shows("#step", "Step 1 of 3: data-1", "→ data-1-new")
	tab.Has(".node", 10)
	tab.Shows(`[data-key="node data-1"]`, "removed")
	tab.Shows(`[data-key="node data-1-new"]`, "new +1", "79% of 3.92")
	tab.Click(`[data-step="3"]`)
	tab.Reload()
	tab.Shows("#step", "Step 3 of 3: data-3")
	tab.Has(`[data-key="node data-1"]`, 0)
	tab.Resize(400, 800)
	tab.FitsWindow()
}
