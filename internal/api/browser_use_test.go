//go:build browser

package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/test/harness"
)

// stage serves flows that a test can replace, with a spike in every series, and can fail or hold requests.
type stage struct {
	*httptest.Server
	handler atomic.Value
	failing atomic.Value // a part of the paths that fail
	hung    atomic.Bool
}

func newStage(t *testing.T, flows ...api.Flow) *stage {
	s := &stage{}
	s.show(flows...)
	s.failing.Store("nothing")
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.hung.Load():
			<-r.Context().Done()
		case strings.Contains(r.URL.Path, s.failing.Load().(string)):
			http.Error(w, "broken", http.StatusBadGateway)
		case strings.Contains(r.URL.Path, "-metrics/"):
			_ = json.NewEncoder(w).Encode(spikedSeries())
		default:
			s.handler.Load().(http.Handler).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *stage) show(flows ...api.Flow) { s.handler.Store(api.NewHandler(fixed(flows...), nil, nil)) }

// spikedSeries has a mean of 10 throughout, and a peak of 900 in its first step.
func spikedSeries() status.Series {
	series := status.Series{StepSeconds: 10}
	for step := range int64(7) {
		series.Samples = append(series.Samples, status.Sample{Time: time.Unix(1e9+10*step, 0), Stats: status.Stats{Avg: 10, Max: 10}})
	}
	series.Samples[0].Max = 900
	return series
}

func TestTheDashboardChartsEveryFlowAndItsPeaksByKeyboardAndTouch(t *testing.T) {
	flows := []api.Flow{troubled()}
	for i := range 6 {
		flows = append(flows, calm(fmt.Sprint("S", i), "C", "orders"))
	}
	page := harness.OpenPage(t, newStage(t, flows...).URL)
	const chart = `[data-metric="record-rate"]`
	page.WaitCount(t, chart+" .line", 7)
	page.WaitCount(t, chart+" .hue0.dash0 .line", 1)
	page.WaitTrue(t, `document.querySelector('`+chart+` svg').textContent.includes("1K/s")`)

	page.Evaluate(t, `document.querySelector('`+chart+`').focus()`)
	page.Press(t, kb.Home)
	page.WaitText(t, chart+" figcaption", "peak 900/s")
	page.Press(t, kb.Tab)
	page.WaitCount(t, ".pointer", 0)
	page.Evaluate(t, `document.querySelector(".command").focus()`)
	page.Press(t, kb.Enter)
	page.WaitTrue(t, `String(getSelection()) === "kferry skip --offset 7"`)

	page.Resize(t, 360, 700)
	page.Touch(t, chart)
	page.WaitCount(t, chart+" .pointer", 1)
	for fragment, columns := range map[string]string{"#/topics": "Topic,State,Lag", "#/groups": "Group,Move,Stranded", "#/workers": "Worker,Role,Lanes,Topic,What happened"} {
		page.Visit(t, fragment)
		page.WaitTrue(t, fmt.Sprintf(`String([...document.querySelectorAll("th")].filter(th => th.checkVisibility()).map(th => th.textContent)) === %q`, columns))
		page.WaitTrue(t, `[...document.querySelectorAll(".scroll")].every(table => table.scrollWidth <= table.clientWidth)`)
		page.Screenshot(t, "phone-"+fragment[2:])
	}
	page.RequireNoErrors(t)
}

func TestTheDashboardKeepsChoicesInItsAddress(t *testing.T) {
	back := calm("C", "A", "orders")
	back.Flow.Topics[0].TargetTopic = "C.orders"
	page := harness.OpenPage(t, newStage(t, troubled(), back, calm("B", "C", "sales")).URL)
	page.Click(t, `button[value="60"]`)
	page.Click(t, `button[value="byte-rate"]`)
	page.Click(t, `nav a[href^="#/topics"]`)
	page.Click(t, `th button[value="topic"]`)
	page.Type(t, "input", "orders")
	requireChoices := func() {
		page.WaitCount(t, `main[data-page="topics"] tbody tr`, 2)
		page.WaitText(t, "th[aria-sort]", "Topic")
		page.WaitTrue(t, `document.querySelector("input").value === "orders"`)
	}
	page.Reload(t)
	requireChoices()

	page.Click(t, `tbody a[href^="#/topic/C/all"]`)
	page.WaitCount(t, `button[value="60"][aria-pressed="true"], [data-metric="byte-rate"]`, 2)
	page.Click(t, ".heading p a")
	page.WaitText(t, ".heading", "C.orders", "The other direction: A → C")
	page.Evaluate(t, "history.go(-2)")
	requireChoices()

	for _, fragment := range []string{"#/topcis", "#/flow/A", "#/topic/C/%zz", "#/?lag=constructor", "#/topics?page=x"} {
		page.Visit(t, "#/workers")
		page.WaitText(t, "h1", "Workers")
		page.Visit(t, fragment)
		page.WaitText(t, "h1", "No such page")
	}
	page.RequireNoErrors(t)
}

func TestTheDashboardShowsTroubleAndKeepsItsPlace(t *testing.T) {
	first, second := calm("A", "C", "orders"), calm("B", "C", "sales")
	s := newStage(t, first, second)
	s.failing.Store("A/C/record-rate")
	page := harness.OpenPage(t, s.URL)
	page.WaitText(t, "h1", "Everything is up to date")
	page.WaitText(t, `[data-metric="record-rate"] figcaption`, "not loaded", "10/s")

	page.Evaluate(t, `document.querySelector('[data-key="Topics"] tbody a').focus()`)
	behind := calm("B", "C", "sales")
	behind.Progress = status.Progress{State: status.Copying, LagKnown: true, LagRecords: 5000, LagSeconds: 40}
	behind.Flow.Topics[0].Progress = behind.Progress
	s.show(first, behind)
	page.WaitText(t, "h1", "Falling behind")
	page.WaitCount(t, ".light.copying, .badge.copying:not(td:nth-child(4) *)", 0)
	page.WaitText(t, `[data-key="Topics"] tbody tr`, "sales", "falling behind")
	page.WaitTrue(t, `document.activeElement.textContent === "orders"`)

	s.failing.Store("status")
	page.WaitText(t, ".offline", "it answered 502")
	page.WaitText(t, "main", "5,000")
	s.failing.Store("nothing")
	page.WaitText(t, ".pulse", "Live")

	s.hung.Store(true)
	page.WaitText(t, ".offline", "it is late") // long before the request is given up
	page.WaitText(t, ".pulse", "No answer")
}
