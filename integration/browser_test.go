//go:build integration

package integration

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
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/berth-scheduler/berth/integration/rig"
)

// reportTab is a report open in Chromium. Its test fails if the page makes any
// request or writes anything to the console.
type reportTab struct {
	t   *testing.T
	ctx context.Context

	mutex      sync.Mutex
	complaints []string
}

// berthHTML runs berth with -o html, and expects an exit status.
func berthHTML(t *testing.T, status int, args ...string) string {
	t.Helper()
	return invocation{}.run(t, append(args, "-o", "html")...).expect(t, status).stdout
}

func openReport(t *testing.T, page string) *reportTab {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; .ci/tools installs it", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser's own services must reach nothing either.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stopBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)

	tab := &reportTab{t: t, ctx: ctx}
	address := (&url.URL{Scheme: "file", Path: rig.WriteFile(t, "report.html", page)}).String()
	if err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address {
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
		for _, complaint := range tab.takeComplaints() {
			t.Error(complaint)
		}
	})
	tab.do(chromedp.Navigate(address))
	return tab
}

func (tab *reportTab) complain(what string) {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	tab.complaints = append(tab.complaints, what)
}

func (tab *reportTab) takeComplaints() (taken []string) {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	taken, tab.complaints = tab.complaints, nil
	return taken
}

func (tab *reportTab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	if err := chromedp.Do(tab.ctx, steps...); err != nil {
		tab.t.Fatal(err)
	}
}

// press sends each key's character with its keydown, as a keyboard does.
// chromedp.KeyEvent sends it apart, where preventDefault cannot stop it.
func (tab *reportTab) press(keys ...string) {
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

func (tab *reportTab) value(expression string) string {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (tab *reportTab) expect(expression, want string) {
	tab.t.Helper()
	if got := tab.value(expression); got != want {
		tab.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// shows checks the text that a reader can see in the first element that a selector finds.
func (tab *reportTab) shows(selector string, wanted ...string) {
	tab.t.Helper()
	text := tab.value(fmt.Sprintf("document.querySelector(%q).innerText", selector))
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			tab.t.Errorf("%s does not show %q:\n%.2000s", selector, want, text)
		}
	}
}

func (tab *reportTab) has(selector string, want int) {
	tab.t.Helper()
	tab.expect(fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).length", selector), fmt.Sprint(want))
}

func (tab *reportTab) emulate(media, scheme string) {
	tab.t.Helper()
	if _, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}); err != nil {
		tab.t.Fatal(err)
	}
}
