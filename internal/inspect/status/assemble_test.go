package status

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
)

func reporting(id string, d detail) summary {
	return summary{Worker: Worker{ID: id, Host: id, Joined: true}, Detail: &d}
}

func TestReportsOfSeveralWorkersMakeOneFlow(t *testing.T) {
	dead := problem.Problem{Kind: problem.Unreachable, Cause: "A is down", Remedy: "start it"}
	e := viewInput{now: epoch, viewer: &detail{}, workers: []summary{
		reporting("one", detail{Problems: []problem.Problem{dead}, Topics: []topicReport{
			{Topic: "calm", Lanes: []laneReport{{Partition: 0, Offset: 5, Lag: 4, State: Copying}}},
			{Topic: "stuck", Lanes: []laneReport{{Partition: 0, State: Blocked, Problem: 1, Lag: 7, Waited: 9}}},
		}}),
		reporting("two", detail{Problems: []problem.Problem{dead}, Jobs: map[string]problem.Problem{"topic discovery": dead}, Topics: []topicReport{
			{Topic: "calm", Lanes: []laneReport{{Partition: 0, Offset: 9}}}, // it has just taken the lane over
			{Topic: "stuck", Lanes: []laneReport{{Partition: 1, State: Blocked, Problem: 1, Lag: 1, Waited: 2, Warning: 44}}},
		}}),
	}}
	flow := e.assemble(AllLanes)
	if flow.State != Blocked || flow.Healthy || flow.LagRecords != 8 || flow.LagSeconds != 9 || !reflect.DeepEqual(flow.LaneStates, map[State]int{Blocked: 2, Idle: 1}) {
		t.Errorf("the flow is %+v", flow.Overview)
	}
	if flow.Topics[0].Topic != "stuck" || flow.Topics[1].Lanes[0].Worker != "two" {
		t.Errorf("the topics are %+v", flow.Topics)
	}
	want := []Finding{{Kind: dead.Kind, Cause: dead.Cause, Remedy: dead.Remedy, Jobs: []string{"topic discovery"}, Lanes: 2, Topics: []string{"stuck"}}}
	if !reflect.DeepEqual(flow.Problems, want) {
		t.Errorf("the problems are %+v", flow.Problems)
	}
}

func TestOnlyMissingRecordsAreGaps(t *testing.T) {
	lane := journal.Lane{Topic: "orders"}
	e := viewInput{viewer: &detail{}, losses: []journal.Loss{
		{Lane: lane, Reason: journal.SourceRecreated, First: 0, Last: -1, Written: 1},
		{Lane: lane, Reason: journal.Skipped, First: 99, Last: 99, Written: 2},
		{Lane: lane, Reason: journal.Deleted, First: 99, Last: 149, Written: 3},
		{Lane: lane, Reason: journal.SourceTruncated, First: 150, Last: 160, Written: 4},
		{Lane: lane, Reason: journal.Refused, First: 200, Last: 200, Written: 5},
	}}
	flow := e.assemble(nil)
	if want := []Gap{{"orders", 0, 99, 149}, {"orders", 0, 200, 200}}; !reflect.DeepEqual(flow.Gaps, want) || flow.LostRecords != 52 {
		t.Errorf("%d records are lost in %v", flow.LostRecords, flow.Gaps)
	}
	if len(flow.Events) != 5 || flow.Events[1].Reason != "source-truncated" {
		t.Errorf("the events are %+v", flow.Events)
	}
}

func TestASummaryIsCutToItsLimitAndKeepsWhatIsBlocked(t *testing.T) {
	const limit = 20_000
	d := detail{Problems: []problem.Problem{{Cause: "no"}}, Groups: &groupsReport{}}
	for i := range 1000 {
		d.Topics = append(d.Topics, topicReport{Topic: fmt.Sprint("topic-", i), Lanes: make([]laneReport, 10)})
		d.Groups.Groups = append(d.Groups.Groups, groupReport{GroupSync: GroupSync{Group: strings.Repeat("g", 200)}})
	}
	d.Topics[900].Lanes[3] = laneReport{State: Blocked, Problem: 1}

	text := d.encode(limit)
	var cut detail
	if err := json.Unmarshal(text, &cut); err != nil || len(text) > limit {
		t.Fatalf("%d bytes: %v", len(text), err)
	}
	if !cut.Cut || cut.Topics[0].Topic != "topic-900" || len(cut.Groups.Groups) == 0 || len(cut.Problems) != 1 || len(d.Topics) != 1000 {
		t.Errorf("kept %+v and %+v", cut.Topics[0], cut.Groups)
	}
}

func TestStoredSummary(t *testing.T) {
	p := lastSummary{
		rawSummary: []byte(`{"v":1,"worker":{"id":"w","leader":true},"busy":true,"later":1}`),
		rawDetail:  []byte(`{"topics":[{"topic":"a","target":"A.a","lanes":[{"p":2,"state":"copying","at":7,"behind":3,"lag":2,"waited":1.5,"rr":9}]}]}`),
	}
	p.decode("topic")
	want := laneReport{Partition: 2, State: Copying, Offset: 7, Behind: 3, Lag: 2, Waited: 1.5, RecordRate: 9}
	if p.err != nil || !p.Worker.Leader || p.Detail.Topics[0].Lanes[0] != want {
		t.Errorf("decoded %+v", p)
	}
	p.rawSummary = []byte(`{"v":2,"worker":[]}`)
	p.decode("topic")
	if p.err == nil || !strings.Contains(p.err.Error(), "upgrade") {
		t.Errorf("a newer version gives %v", p.err)
	}
}

func TestNamesAndMessagesStayTextOnATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\tb\nc"
	e := viewInput{now: epoch, viewer: &detail{
		Groups: &groupsReport{Groups: []groupReport{{GroupSync: GroupSync{Group: hostile, Notes: []string{hostile}}}}},
		Jobs:   map[string]problem.Problem{hostile: {Cause: hostile, Remedy: hostile}},
	}}
	text := Report{Flows: []Flow{e.assemble(nil)}}.Text(false)
	if strings.ContainsAny(text, "\x1b\t") || strings.Count(text, `a\x1b[2J\tb\nc`) != 5 {
		t.Errorf("the text is %q", text)
	}
}

func TestAJobsWarningReachesOtherViewersAndLeavesTheFlowHealthy(t *testing.T) {
	log := problem.NewLog(slog.New(slog.DiscardHandler))
	m := NewMonitor(Settings{Flow: &flow.Flow{File: &config.File{}}, Problems: log})
	seen := func() Flow {
		m.conclude(epoch, nil)
		p := lastSummary{rawDetail: m.self.Detail.encode(maxSummaryBytes)}
		p.decode("topic")
		e := viewInput{viewer: &detail{}, workers: []summary{reporting("one", *p.Detail), reporting("two", *p.Detail)}}
		return e.assemble(nil)
	}
	for i := range 1000 {
		log.Warn(fmt.Sprint("configs ", i), problem.Problem{Kind: problem.CopyConfig, Cause: fmt.Sprint("topic ", i)})
	}
	log.Warn("quota", problem.Problem{Kind: problem.Quota, Cause: "slow"})
	flow := seen()
	if !flow.Healthy || len(flow.Warnings) != maxWarningsOfAKind+2 || flow.Warnings[maxWarningsOfAKind].Cause != "slow" {
		t.Errorf("the flow is %+v", flow.Overview)
	}
	log.Forget("quota")
	if flow = seen(); len(flow.Warnings) != maxWarningsOfAKind+1 {
		t.Errorf("after one has ended, the warnings are %+v", flow.Warnings)
	}
}
