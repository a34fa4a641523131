package monitor_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/test/harness"
)

// waitCopied waits until the history at a route adds up to so many records.
func waitCopied(t *testing.T, w *harness.Worker, route string, records float64) (series api.TopicSeries) {
	t.Helper()
	harness.Eventually(t, route, func() error {
		code, text := w.Get(t, route+"/record-rate")
		if code != http.StatusOK {
			return fmt.Errorf("%d %s", code, text)
		}
		if series = decode[api.TopicSeries](t, text); series.Sum < records-0.1 || series.Sum > records+0.1 {
			return fmt.Errorf("it adds up to %v", series.Sum)
		}
		return nil
	})
	return series
}

func inMeta(t *testing.T, f *harness.Flow, topic string) bool {
	records := f.Target.Read(t, config.MetaTopic, harness.Uncommitted)[0]
	return len(records) > 0 && slices.ContainsFunc(decode[struct {
		Topics []struct{ Source, Target string }
	}](t, string(records[len(records)-1].Value)).Topics,
		func(names struct{ Source, Target string }) bool {
			return names.Source == topic && names.Target == topic
		})
}

func TestATopicComesAndGoesOnASameNameFlow(t *testing.T) {
	f := fakeFlow(t)
	f.SameName = true
	f.Topic(t, "first", 1)
	file := f.File(t, noHeartbeats)
	w := harness.StartWorker(t, file)
	served(t, w).until(t, "the flow", upToDate)
	edit := func(flag, pattern string) { harness.Kferry(t, "topics", "--config", file, flag, pattern).OK(t) }

	const added, denied = "late-orders", "late-secrets"
	for _, topic := range []string{added, denied} {
		f.Source.CreateTopic(t, topic, 2)
		f.Source.Produce(t, harness.Numbered(topic, 1, 75)...)
	}
	edit("--add-blacklist", denied)
	edit("--add", "late-.*")
	f.WaitCopy(t, added)

	upstream := fmt.Sprintf("/v2/topic-metrics/%s/%s/", f.SourceAlias, f.TargetAlias)
	downstream := fmt.Sprintf("/v2/topic-metrics/%s/", f.TargetAlias)
	for _, route := range []string{upstream, downstream} {
		if got := waitCopied(t, w, route+added, 75); got.TargetTopic != added || !slices.Equal(got.Sources, []api.TopicSource{{Source: f.SourceAlias, Topic: added}}) {
			t.Errorf("%s is about %s from %v", route, got.TargetTopic, got.Sources)
		}
		if bytes := get[api.TopicSeries](t, w, route+added+"/byte-rate"); bytes.Sum < 75 {
			t.Errorf("%s counts %v bytes", route, bytes.Sum)
		}
		if code, _ := w.Get(t, route+denied+"/record-rate"); code != http.StatusNotFound {
			t.Errorf("%s answers %d for a denied topic", route, code)
		}
	}
	page := get[status.Report](t, w, "/v2/status?topic="+added).Flows[0].Topics
	if len(page) != 1 || len(page[0].Lanes) != 2 || *page[0].Lanes[1].Offset != 75 || page[0].LagRecords != 0 {
		t.Errorf("the topic's page is drawn from %+v", page)
	}
	harness.Until(t, "the topic in "+config.MetaTopic, func() bool { return inMeta(t, f, added) })
	if inMeta(t, f, denied) || slices.Contains(f.Target.Topics(t), denied) {
		t.Error("the denied topic has reached the target")
	}

	edit("--remove", "late-.*")
	for _, view := range []viewer{served(t, w), command(t, file)} {
		view.until(t, "the topic to go", func(flow status.Flow) bool { return flow.TopicCount == 1 })
	}
	if remote := get[api.RemoteTopics](t, w, "/v2/remote-topics/"+f.SourceAlias+"/"+f.TargetAlias); len(remote.Topics) != 1 {
		t.Errorf("the remote topics are %v", remote.Topics)
	}
	if code, _ := w.Get(t, downstream+added+"/record-rate"); code != http.StatusNotFound || total(t, w, "/metrics", "kferry_records_total") != 0 {
		t.Errorf("a topic that is no longer copied answers %d, or is still counted", code)
	}
}

func TestAnAggregatedTopicAddsUpItsSources(t *testing.T) {
	f := fakeFlow(t)
	other := harness.NewFlow(harness.Start(t, harness.Options{Fake: true}), f.Target)
	f.SameName, other.SameName, other.Prefix, other.TargetAlias = true, true, f.Prefix, f.TargetAlias
	topic := f.Topic(t, "orders", 1)
	other.Topic(t, "orders", 1)
	f.Source.Produce(t, harness.Numbered(topic, 0, 30)...)
	other.Source.Produce(t, harness.Numbered(topic, 0, 12)...)
	w := f.Start(t, append(other.Settings(), noHeartbeats, "clusters="+f.SourceAlias+","+other.SourceAlias+","+f.TargetAlias)...)

	if got := waitCopied(t, w, "/v2/topic-metrics/"+f.TargetAlias+"/"+topic, 42); len(got.Sources) != 2 {
		t.Errorf("the sources are %v", got.Sources)
	}
	waitCopied(t, w, "/v2/topic-metrics/"+other.SourceAlias+"/"+f.TargetAlias+"/"+topic, 12)
}

func TestPausedLanesAndGroupsShowWithAndWithoutAWorker(t *testing.T) {
	f := fakeFlow(t)
	topic, group := f.Topic(t, "orders", 1), f.Prefix+"billing"
	f.Source.Produce(t, harness.Numbered(topic, 0, 50)...)
	f.Source.Commit(t, group, kadm.Offset{Topic: topic, At: 20, LeaderEpoch: -1})
	file := f.File(t, noHeartbeats, "emit.checkpoints.interval.seconds=1")
	w := harness.StartWorker(t, file)
	stands := func(flow status.Flow, want readiness.Readiness) bool {
		return len(flow.Groups) == 1 && flow.Groups[0].Group == group && flow.Groups[0].Readiness == want && flow.CheckpointAgeSeconds != nil
	}
	command(t, file).until(t, "the group", func(flow status.Flow) bool { return stands(flow, readiness.Ready) && flow.Groups[0].LagRecords == 30 })

	harness.Kferry(t, "pause", "--config", file).OK(t)
	served(t, w).until(t, "the pause", func(flow status.Flow) bool { return flow.State == status.Paused })
	f.Source.Begin(t, harness.Numbered(topic, 0, 8)...).Commit(t)
	paused := func(flow status.Flow) bool {
		return stands(flow, readiness.NotReady) && flow.Groups[0].Stranded == 8 && flow.Topics[0].State == status.Paused && flow.LagRecords == 8
	}
	if flow := command(t, file).until(t, "the lag of a paused lane", paused); !flow.Healthy {
		t.Errorf("a pause is a problem: %+v", flow.Problems)
	}
	if latency := get[api.FlowSeries](t, w, "/v2/cluster-metrics/"+f.SourceAlias+"/"+f.TargetAlias+"/checkpoint-latency-ms"); len(latency.Samples) == 0 {
		t.Error("there is no checkpoint latency")
	}
	w.Stop(t)
	if flow := command(t, file)(); !paused(flow) {
		t.Errorf("with no worker: %+v", flow)
	}
}
