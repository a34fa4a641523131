//go:build browser

package monitor_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestTheDashboardFollowsTheDemo(t *testing.T) {
	demo := startDemo(t, "--duration", "10m", "--json")
	harness.Until(t, "the address", func() bool { return strings.Contains(demo.Stdout(), "\n") })
	first, _, _ := strings.Cut(demo.Stdout(), "\n")
	page := harness.OpenPage(t, decode[struct{ Dashboard string }](t, first).Dashboard)

	page.WaitText(t, "main", "1 lane is blocked", "A record is too large", "max.message.bytes", "east → west", "west → east", "analytics")
	page.WaitCount(t, ".map .arrow", 2)
	page.WaitCount(t, `[data-metric="record-rate"] .line`, 2)
	page.Screenshot(t, "overview")

	background := func() string { return page.Evaluate(t, "getComputedStyle(document.body).backgroundColor") }
	light := background()
	page.Prefer(t, "dark")
	if background() == light {
		t.Errorf("the dark theme has the background %s too", light)
	}
	page.Click(t, ".finding header a:last-of-type")
	page.WaitText(t, `main[data-page="topic"]`, "copied from invoices on east", "max.message.bytes", "not gaining")
	page.Click(t, `button[value="replication-seconds-lag"]`)
	page.WaitCount(t, `[data-metric="replication-seconds-lag"] .line`, 1)
	page.Screenshot(t, "topic-dark")

	page.Visit(t, "#/")
	page.WaitText(t, "h1", "Everything is up to date")
	page.Screenshot(t, "overview-dark")
	page.Click(t, ".theme")
	if background() != light {
		t.Error("the switch does not override the system's theme")
	}
	page.Click(t, `button[value="1440"]`)
	page.WaitCount(t, `button[value="1440"][aria-pressed="true"]`, 1)
	page.Resize(t, 400, 800)
	if page.Evaluate(t, "document.documentElement.scrollWidth > innerWidth") != "false" {
		t.Error("the page is wider than a phone")
	}
	page.Screenshot(t, "phone")
	page.RequireNoErrors(t)

	demo.Signal(syscall.SIGINT)
	output := demo.Wait(t).OK(t)
	requireEqualSides(t, output)
	requireText(t, output, `"event":"blocked"`, `"event":"recovered"`, "analytics")
}
