//go:build browser

package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestTheDashboardWithManyTopicsAndHostileNames(t *testing.T) {
	wide := calm("B", "C", "sales")
	for i := range 2000 {
		wide.Flow.Topics = append(wide.Flow.Topics, calmTopic(fmt.Sprint("events-", i), fmt.Sprint("B.events-", i)))
	}
	wide.TopicCount = len(wide.Flow.Topics)
	server := serve(t, wide, troubled(), calm("C", "A", "all"))
	markup, _, _ := strings.Cut(hostile, "\n")
	page := harness.OpenPage(t, server.URL)

	page.WaitText(t, "main", "1 lane is blocked", "The target refuses a record", "the broker says "+markup, "skip it", "bring one back", "offsets 100 to 149")
	page.WaitCount(t, ".map .cluster", 3)
	page.WaitCount(t, ".map .arrow.blocked", 1)
	page.Screenshot(t, "three-clusters")

	page.Click(t, `nav a[href="#/topics"]`)
	page.WaitText(t, "main", "2,003 topics", "1–50 of 2,003")
	page.WaitCount(t, "tbody tr", 50)
	page.WaitText(t, "tbody tr:first-child", "orders", "blocked")
	page.Click(t, `footer button:last-child`)
	page.WaitText(t, "footer", "51–100")
	page.Click(t, `th button[value="topic"]`)
	page.WaitText(t, "tbody tr:nth-child(4)", "events-2 ")
	page.Type(t, "input", "events-199")
	page.WaitCount(t, "tbody tr", 11)
	page.Screenshot(t, "topics")

	page.Click(t, `nav a[href="#/groups"]`)
	page.WaitText(t, "tbody", markup, "replays")
	page.Click(t, `nav a[href="#/workers"]`)
	page.WaitText(t, "main", "leader", "Gaps and events")

	page.Visit(t, "#/topic/C/all")
	page.WaitText(t, "main", "sales on B and orders on A", "the broker says "+markup)
	page.WaitText(t, ".card:nth-last-child(2) tbody tr:first-child", "blocked")
	page.WaitCount(t, "main img", 0)
	page.Screenshot(t, "aggregated-topic")
	page.Visit(t, "#/flow/A/C")
	page.WaitText(t, "main", "limited to 1 kB/s")
	page.Visit(t, "#/topic/C/gone")
	page.WaitText(t, "main", "No flow of this worker")
	page.RequireNoErrors(t)

	server.Close()
	page.WaitText(t, ".offline", "The worker does not answer")
}
