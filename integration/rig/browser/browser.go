//go:build integration

// Package browser opens berth's pages in Chromium. All the tests of a package share one browser, with a tab each.
package browser

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/berth-scheduler/berth/integration/rig"
)

// stop is nil until the browser has started.
var stop func()

var start = sync.OnceValues(func() (context.Context, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("%w; .ci/tools installs it", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser's own services must reach nothing either.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeFirstTab := chromedp.NewContext(allocator)
	stop = func() {
		closeFirstTab()
		stopAllocator()
	}
	return ctx, chromedp.Do(ctx)
})

// Stop ends the browser, if any test has started it.
func Stop() {
	if stop != nil {
		stop()
	}
}

// Tab is one open page. Its test fails if the page asks for anything but itself, or writes to the console.
type Tab struct {
	// Close ends the tab before the test does.
	Close context.CancelFunc

	t   *testing.T
	ctx context.Context

	mutex      sync.Mutex
	complaints []string
}

// OpenFile shows a page from a file.
func OpenFile(t *testing.T, content string) *Tab {
	t.Helper()
	return Open(t, (&url.URL{Scheme: "file", Path: rig.WriteFile(t, "report.html", content)}).String())
}

// hurry has a live page's wait between updates last a fiftieth as long.
const hurry = `{ const wait = setTimeout; window.setTimeout = (action, delay) => wait(action, delay / 50); }`

// Open shows the page at an address.
func Open(t *testing.T, address string) *Tab {
	t.Helper()
	shared, err := start()
	if err != nil {
		t.Fatal(err)
	}
	ctx, closeTab := chromedp.NewContext(shared)
	t.Cleanup(closeTab)
	tab := &Tab{t: t, ctx: ctx, Close: closeTab}
	own, _, _ := strings.Cut(address, "#")
	if err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != own {
				tab.complain("request for " + e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			tab.complain(fmt.Sprintf("exception %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		case *runtime.EventConsoleAPICalled:
			tab.complain(fmt.Sprint("console ", e.Type))
		case *log.EventEntryAdded:
			tab.complain("log " + e.Entry.Text)
		}
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, complaint := range tab.TakeComplaints() {
			t.Error(complaint)
		}
	})
	script := page.AddScriptToEvaluateOnNewDocumentParams{Source: hurry}
	if _, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, script); err != nil {
		t.Fatal(err)
	}
	tab.Resize(1280, 800)
	tab.do(chromedp.Navigate(address))
	return tab
}

func (tab *Tab) complain(what string) {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	tab.complaints = append(tab.complaints, what)
}

// TakeComplaints returns the requests and console messages so far, which then do not fail the test.
func (tab *Tab) TakeComplaints() (taken []string) {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	taken, tab.complaints = tab.complaints, nil
	return taken
}

func (tab *Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	if err := chromedp.Do(tab.ctx, steps...); err != nil {
		tab.t.Fatal(err)
	}
}

// Press sends each key's character with its keydown, as a keyboard does.
// chromedp.KeyEvent sends it apart, where preventDefault cannot stop it.
func (tab *Tab) Press(keys ...string) {
	tab.t.Helper()
	for _, key := range strings.Join(keys, "") {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			if _, err := chromedp.Call(tab.ctx, input.DispatchKeyEvent, event); err != nil {
				tab.t.Fatal(err)
			}
		}
	}
}

// Value evaluates an expression in the page.
func (tab *Tab) Value(expression string) string {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Expect checks the value of an expression.
func (tab *Tab) Expect(expression, want string) {
	tab.t.Helper()
	if got := tab.Value(expression); got != want {
		tab.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// Shows checks the text that a reader can see in the first element that a selector finds.
func (tab *Tab) Shows(selector string, wanted ...string) {
	tab.t.Helper()
	text := tab.Text(selector)
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			tab.t.Errorf("%s does not show %q:\n%.2000s", selector, want, text)
		}
	}
}

// Has checks how many elements that a selector finds are visible.
func (tab *Tab) Has(selector string, want int) {
	tab.t.Helper()
	tab.Expect(fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).length", selector), fmt.Sprint(want))
}

// Emulate sets the medium and the colour scheme.
func (tab *Tab) Emulate(media, scheme string) {
	tab.t.Helper()
	if _, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}); err != nil {
		tab.t.Fatal(err)
	}
}

// Click clicks the first element that a selector finds, with the mouse, once it has been scrolled to the middle of the window.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Value(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center"})`, selector))
	tab.do(chromedp.Click(chromedp.CSS(selector)))
}

// Resize sets the size of the window.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	tab.do(chromedp.EmulateViewport(width, height))
}

// Reload loads the address afresh.
func (tab *Tab) Reload() {
	tab.t.Helper()
	tab.do(chromedp.Reload())
}

// Text returns what a reader sees in the first element that a selector finds.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return tab.Value(fmt.Sprintf("document.querySelector(%q)?.innerText", selector))
}

// Await waits until an element shows some text.
func (tab *Tab) Await(selector, want string) {
	tab.t.Helper()
	rig.Eventually(tab.t, selector+" to show "+want, func() error { return rig.Mentions(tab.Text(selector), want) })
}

// InView checks that an element is in the window, and that nothing covers its middle.
func (tab *Tab) InView(selector string) {
	tab.t.Helper()
	seen := tab.Value(fmt.Sprintf(`(element => {
		const box = element.getBoundingClientRect();
		return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	})(document.querySelector(%q))`, selector))
	if seen != "true" {
		tab.t.Errorf("%s is not in view", selector)
	}
}

// FitsWindow checks that nothing is wider than the window, and that no plain word in a table is broken across lines.
func (tab *Tab) FitsWindow() {
	tab.t.Helper()
	tab.Expect(`[document.documentElement, ...document.querySelectorAll("section")]
		.filter(e => e.scrollWidth > e.clientWidth + 8).map(e => e.id || e.tagName)`, "")
	tab.Expect(`[...document.querySelectorAll("th, td")].flatMap(cell => {
		const broken = [], texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
		for (let text; text = texts.nextNode();) {
			for (const word of text.data.matchAll(/(?<!\S)[A-Za-z]{2,15}(?!\S)/g)) {
				range.setStart(text, word.index);
				range.setEnd(text, word.index + word[0].length);
				if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
			}
		}
		return broken;
	})`, "")
}
