//go:build browser

package monitor_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/internal/inspect/status"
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

func TestTheDashboardGivesTheVerdictWithAPausedLaneAndALostSource(t *testing.T) {
	f := fakeFlow(t)
	topic, group := f.Topic(t, "orders", 1), f.Prefix+"billing"
	f.Fill(t, topic, 100)
	f.Source.Commit(t, group, kadm.Offset{Topic: topic, At: 20})
	file := f.File(t, noHeartbeats, "emit.checkpoints.interval.seconds=1")
	w := harness.StartWorker(t, file)
	served(t, w).until(t, "the group", func(flow status.Flow) bool { return len(flow.Groups) == 1 })
	page := harness.OpenPage(t, "http://"+w.Addr+"/#/groups")
	waitRow := func(move, reread, skipped, stranded string) {
		t.Helper()
		page.WaitText(t, "tbody tr", strings.Join([]string{move, reread, skipped, stranded, ""}, "\t"))
	}
	waitRow("ready", "0", "0", "0")
	page.WaitCount(t, ".badge.copying", 1)

	harness.Kferry(t, "pause", "--config", file).OK(t)
	served(t, w).until(t, "the pause", func(flow status.Flow) bool { return flow.State == status.Paused })
	f.Fill(t, topic, 5000)
	f.Target.DeleteRecords(t, f.Remote(topic), 0, 90)
	waitRow("not ready", "0", "70", "5,000")
	page.WaitCount(t, ".badge.copying", 0)
	page.WaitText(t, "main", "0 of 1 group", "would skip 70 records", "kferry resume")
	page.Screenshot(t, "paused")

	f.Source.Kill()
	waitRow("not ready", "0", "70", "≥ 5,000")
	page.WaitText(t, ".findings", "cannot be asked", "kferry failover")
	page.Visit(t, "#/")
	page.WaitText(t, ".tiles", "≥ 5,000", "Not ready")
	page.WaitText(t, `[data-metric="replication-records-lag"] figcaption`, "unknown")
	page.Screenshot(t, "lost-source")
	page.RequireNoErrors(t)
}
