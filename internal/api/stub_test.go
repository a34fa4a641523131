package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// hostile is markup, a broken label and a terminal escape in one.
const hostile = "<img src=x onerror=\"document.title='taken'\">\"}\n\x1b[2J"

// stub is a flow that stays as it is, and has no history.
type stub struct{ status.Flow }

func (s stub) Clusters() (string, string)              { return s.Source, s.Target }
func (s stub) Track(string, status.Query) status.Track { return nil }
func (s stub) Ready() bool                             { return s.Healthy }

func (s stub) View(lanes status.Lanes) status.Flow {
	s.Flow.Topics = slices.Clone(s.Flow.Topics)
	for i, topic := range s.Flow.Topics {
		if lanes == nil || !lanes(topic.Topic, topic.TargetTopic) {
			s.Flow.Topics[i].Lanes = nil
		}
	}
	return s.Flow
}

func (s stub) Topics() (names []status.Names) {
	for _, topic := range s.Flow.Topics {
		names = append(names, status.Names{Topic: topic.Topic, TargetTopic: topic.TargetTopic})
	}
	return names
}

func (s stub) Copied() []status.Copied {
	return []status.Copied{{Topic: s.Flow.Topics[0].Topic, Partitions: map[int32]status.Totals{0: {Records: 5, Batches: 1, LatencyMillis: 250}, 1: {Records: 7}}}}
}

func ready() readiness.Standing {
	return readiness.Standing{CanMove: true, Readiness: readiness.Ready, StrandedKnown: true, Findings: []readiness.Finding{}}
}

func calmTopic(name, target string) status.Topic {
	idle := status.Progress{State: status.Idle, LagKnown: true, CatchUpSeconds: new(0.0)}
	return status.Topic{
		Topic: name, TargetTopic: target, Progress: idle, Partitions: 2, Move: ready(), LaneStates: map[status.State]int{status.Idle: 2},
		Lanes: []status.Lane{{Partition: 0, Progress: idle}, {Partition: 1, Progress: idle}},
	}
}

// calm returns a flow that copies a topic into "all".
func calm(source, target, topic string) stub {
	copied := calmTopic(topic, "all")
	return stub{status.Flow{
		Overview: status.Overview{
			Source: source, Target: target, Healthy: true, Progress: copied.Progress, TopicCount: 1, Move: ready(), LaneStates: copied.LaneStates,
			Problems: []status.Finding{}, Warnings: []status.Finding{}, Workers: []status.Worker{{ID: "w", Joined: true, Leader: true, Started: time.Now()}},
		},
		Topics: []status.Topic{copied}, Groups: []status.Group{}, Gaps: []status.Gap{}, Events: []status.Event{},
	}}
}

// troubled returns a flow with something in every field, and hostile text wherever Kafka allows it.
func troubled() stub {
	s := calm("A", "C", "orders")
	s.Schemas = &journal.SchemaCounts{Subjects: 2, Versions: 5, Lacking: 1}
	cause := &problem.Problem{Kind: problem.RecordRefused, Cause: "the broker says " + hostile, Remedy: "skip it with 'kferry skip --offset 7'"}
	s.Healthy, s.ByteLimit, s.LostRecords, s.CheckpointAgeSeconds = false, 1000, 50, new(3.0)
	s.Progress = status.Progress{State: status.Blocked, LagKnown: true, LagRecords: 12, LagSeconds: 30, RetentionSeconds: new(600.0)}
	s.LaneStates = map[status.State]int{status.Blocked: 1, status.Idle: 1}
	topic := &s.Flow.Topics[0]
	topic.Progress, topic.LaneStates, topic.LostRecords = s.Progress, s.LaneStates, 50
	topic.Lanes[1].Progress, topic.Lanes[1].Problem = s.Progress, cause
	s.Problems = []status.Finding{{Kind: cause.Kind, Cause: cause.Cause, Remedy: cause.Remedy, Lanes: 1, Topics: []string{"orders"}}}
	s.Warnings = []status.Finding{{Kind: problem.AtMinISR, Cause: "no replica to spare", Remedy: "bring one back"}}
	s.Move = readiness.Standing{Readiness: readiness.Replays, Reread: 4, Stranded: 12, StrandedKnown: true, Findings: []readiness.Finding{
		{Level: readiness.Cost, Kind: readiness.Reread, Subject: hostile, Records: 4, Cause: "group " + hostile + " would read 4 records again", Remedy: "allow for it"},
	}}
	topic.Move = s.Move
	s.Groups = []status.Group{{GroupSync: status.GroupSync{Group: hostile + "\xff", State: "checkpointed", LagRecords: 9}, Standing: s.Move}}
	s.Gaps = []status.Gap{{Topic: "orders", Partition: 1, First: 100, Last: 149}}
	s.Events = []status.Event{{Time: time.Now(), Reason: "deleted", Topic: "orders", Partition: 1, Message: "the source deleted offsets 100 to 149"}}
	return s
}

func serve(t *testing.T, flows ...api.Flow) *httptest.Server {
	server := httptest.NewServer(api.NewHandler(fixed(flows...), nil, nil))
	t.Cleanup(server.Close)
	return server
}

func send(t *testing.T, client *http.Client, method, url string, body io.Reader) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func get(t *testing.T, server *httptest.Server, path string) string {
	t.Helper()
	code, text := send(t, server.Client(), http.MethodGet, server.URL+path, nil)
	if code != http.StatusOK {
		t.Fatalf("GET %s: %d %s", path, code, text)
	}
	return text
}

func getJSON[Body any](t *testing.T, server *httptest.Server, path string) (body Body) {
	t.Helper()
	if err := json.Unmarshal([]byte(get(t, server, path)), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func fixed(flows ...api.Flow) api.Flows { return func() []api.Flow { return flows } }
