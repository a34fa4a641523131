package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func kindsOf(s Standing) (kinds string) {
	for _, f := range s.Findings {
		kinds += " " + string(f.Kind)
	}
	return strings.TrimSpace(kinds)
}

// calm is a group on a topic, and another of each that nothing concerns.
func calm() Facts {
	return Facts{
		Source: "A", Target: "B", Topics: []Topic{{Name: "orders", Target: "orders"}, {Name: "other", Target: "other"}},
		Groups: []Group{{Name: "billing", Readings: []Reading{{Topic: "orders"}}}, {Name: "bystander", Readings: []Reading{{Topic: "other"}}}},
	}
}

func TestTheVerdictOnAGroup(t *testing.T) {
	app := func(change func(*App)) func(*Facts) {
		return func(f *Facts) {
			f.Groups[0].App = &App{State: []StateTopic{{"billing-s-changelog", "billing-s-changelog"}}}
			change(f.Groups[0].App)
		}
	}
	for name, test := range map[string]struct {
		change func(*Facts)
		move   Move
		want   string // its word, its figures and its kinds
	}{
		"nothing":              {func(*Facts) {}, Switchover, "ready 0 0 0:"},
		"running":              {func(f *Facts) { f.Groups[0].Members, f.Topics[0].Writes = true, &Activity{} }, Switchover, "ready once stopped 0 0 0: members producers"},
		"records on their way": {func(f *Facts) { f.Topics[0].Uncopied, f.Topics[0].KeepingUp = 9, true }, Switchover, "ready once stopped 0 0 9: copy"},
		"a backlog":            {func(f *Facts) { f.Topics[0].Uncopied = 5000 }, Switchover, "not-ready 0 0 5,000: copy"},
		"a backlog that stays": {func(f *Facts) { f.Topics[0].Uncopied = 5000 }, ConsumersOnly, "ready 0 0 5,000:"},
		"a backlog of state":   {func(f *Facts) { f.Topics[0].Uncopied, f.Topics[0].IsState = 5, true }, ConsumersOnly, "not-ready 0 0 5: copy"},
		"a silent source":      {func(f *Facts) { f.Topics[0].Unsure = true }, Switchover, "not-ready 0 0 0+: copy"},
		"a lost source":        {func(f *Facts) { f.Topics[0].Uncopied, f.Topics[0].Unsure = 189, true }, Failover, "not-ready 0 0 189+: stranded"},
		"dropped copies":       {func(f *Facts) { f.Groups[0].Members, f.Groups[0].Readings[0].Missing = true, 70 }, Switchover, "not-ready 0 70 0: missing members"},
		"accepted":             {func(f *Facts) { f.Groups[0].Readings[0].Missing, f.Accepted = 70, []Kind{Missing} }, Switchover, "ready 0 70 0: missing"},
		"read twice":           {func(f *Facts) { f.Groups[0].Readings[0].Reread = 10 }, Switchover, "replays 10 0 0: reread"},
		"a wider copy":         {func(f *Facts) { f.Topics[0].Partitions, f.Topics[0].TargetPartitions = 3, 5 }, Switchover, "not-ready 0 0 0: partitions"},
		"a stuck target":       {func(f *Facts) { f.Topics[0].TargetTransaction = new(int32(0)) }, ConsumersOnly, "not-ready 0 0 0: transaction-on-target"},
		"its own rights": {
			func(f *Facts) {
				f.Shortfalls = []Shortfall{{Principal: "User:a", Rights: 2, Login: "SCRAM", Groups: []string{"billing"}}}
			}, Switchover, "not-ready 0 0 0: access login",
		},
		"a producer's rights": {func(f *Facts) {
			f.Shortfalls = []Shortfall{{Principal: "User:a", Rights: 2, Topics: []string{"orders"}}}
		}, Switchover, "ready 0 0 0:"},
		"renamed state":       {app(func(a *App) { a.State[0].Target = "A.billing-s-changelog" }), Switchover, "not-ready 0 0 0: state"},
		"state left out":      {app(func(a *App) { a.State[0].Target = "" }), Failover, "not-ready 0 0 0: state"},
		"state that is ahead": {app(func(a *App) { a.Recount = 40 }), Failover, "replays 40 0 0: recount"},
	} {
		facts := calm()
		facts.Move = test.move
		test.change(&facts)
		verdict := Judge(facts)
		g := verdict.Groups[0]
		if got := strings.TrimSpace(fmt.Sprintf("%s %s: %s", g.Word(), strings.Join(g.Figures(), " "), kindsOf(g.Standing))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if other := verdict.Groups[1]; !other.CanMove || len(other.Findings) > 0 || verdict.CanMove && !g.CanMove {
			t.Errorf("%s: another group has %+v, and the flow %+v", name, other, verdict.Standing)
		}
		for _, f := range verdict.Findings {
			if f.Cause == "" || f.Remedy == "" {
				t.Errorf("%s: a finding is %+v", name, f)
			}
		}
	}
}

func TestWhatCouldNotBeReadKeepsEverythingFromMoving(t *testing.T) {
	facts := calm()
	facts.Errors, facts.Accepted = []string{"no answer"}, Acceptable()
	verdict := Judge(facts)
	for _, subject := range slices.Concat(verdict.Groups, verdict.Topics) {
		if subject.CanMove {
			t.Errorf("%s can move", subject.Name)
		}
	}
}

func TestARhythmIsWaitedOut(t *testing.T) {
	for name, test := range map[string]struct {
		millis []int64
		now    int64
		want   time.Duration
	}{
		"every ten seconds": {[]int64{0, 10_000, 20_000}, 34_000, 10 * time.Second},
		"in bursts":         {[]int64{0, 50, 10_000, 10_400, 20_000, 20_001}, 21_000, 10 * time.Second},
		"and then silent":   {[]int64{0, 10_000, 20_000}, 35_000, 0},
		"only twice":        {[]int64{0, 10_000}, 11_000, 0},
		"unevenly":          {[]int64{0, 3000, 20_000}, 21_000, 0},
		"every hour":        {[]int64{0, 3_600_000, 7_200_000}, 7_200_001, 0},
	} {
		var times []time.Time
		for _, millis := range test.millis {
			times = append(times, time.UnixMilli(millis))
		}
		if got := cmp.Or(Due(times, time.UnixMilli(test.now)), &Activity{}).Every; got != test.want {
			t.Errorf("%s: it is due every %s, want %s", name, got, test.want)
		}
	}
}
