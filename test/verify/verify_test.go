// Package verify_test checks `kferry verify` through the binary.
package verify_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func fakeFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{Fake: true})
	return harness.NewFlow(clusters[0], clusters[1])
}

func verify(t *testing.T, f *harness.Flow, args ...string) harness.Result {
	t.Helper()
	return harness.Kferry(t, append([]string{"verify", "--config", f.File(t)}, args...)...)
}

func expect(t *testing.T, result harness.Result, code int, words ...string) {
	t.Helper()
	for _, word := range words {
		if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, word) {
			t.Fatalf("want exit %d and %q, got exit %d:\n%s%s", code, word, result.Code, result.Stdout, result.Stderr)
		}
	}
}

func waitDrained(t *testing.T, f *harness.Flow, topic string) {
	t.Helper()
	harness.Eventually(t, "the copy to drain", func() error {
		if result := verify(t, f, "--topic", topic, "--strict"); result.Code != 0 {
			return errors.New(result.Stdout + result.Stderr)
		}
		return nil
	})
}

func TestALiveFlowWithOtherWritersHasNoDifference(t *testing.T) {
	f := fakeFlow(t)
	topic := f.Topic(t, "live", 3)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Transactional: true})
	worker := f.Start(t)
	f.Target.WaitSize(t, f.Remote(topic), 100)
	others := f.Target.StartLoad(t, harness.Load{Topic: f.Remote(topic), Rate: 100})
	for range 5 {
		load.WaitFor(t, 100)
		expect(t, verify(t, f), 0, "0 differences")
	}
	others.Stop(t)
	written := load.Stop(t)
	waitDrained(t, f, topic)
	worker.Kill() // so that the journal's last point is behind

	var report struct {
		Records, Differences, Incomplete int64
		Lanes                            []struct{ Topic string }
	}
	harness.Check(t, json.Unmarshal([]byte(verify(t, f, "--topic", topic, "--json").OK(t)), &report))
	if report.Records != written || report.Differences != 0 || report.Incomplete != 0 || len(report.Lanes) != 3 {
		t.Errorf("got %+v, want %d records in 3 lanes", report, written)
	}
}

func TestWhatCannotBeComparedIsListed(t *testing.T) {
	f := fakeFlow(t)
	topic := f.Topic(t, "trimmed", 2)
	f.Target.CreateTopic(t, f.Remote(topic), 2, "retention.bytes=1000000") // so the user chose to keep less
	f.Source.Produce(t, append(harness.Numbered(topic, 0, 100), harness.Numbered(topic, 1, 100)...)...)
	worker := f.Start(t)
	f.WaitCopy(t, topic)
	worker.Stop(t)

	f.Source.DeleteRecords(t, topic, 0, 30)
	f.Target.DeleteRecords(t, f.Remote(topic), 1, 40)
	f.Source.Produce(t, harness.Numbered(topic, 0, 5)...)
	late := f.Topic(t, "late", 1)
	f.Source.Produce(t, harness.Numbered(late, 0, 2)...)
	expect(t, verify(t, f), 0, "130 records equal",
		"partition 0, not compared: target offsets 0 to 29: retention has removed their originals",
		"partition 1, not compared: source offsets 0 to 39: retention has removed their copies",
		"source offsets 100 to 104: they are not known to be copied yet", "source offsets 0 to 1: they are not known to be copied yet")
	expect(t, verify(t, f, "--strict", "--json"), 1, `{"reason":"not-copied-yet","side":"source","first":100,"last":104}`)
}

func TestADeletedCopyIsMissing(t *testing.T) {
	f := fakeFlow(t)
	topic := f.Topic(t, "deleted", 1)
	f.Source.Produce(t, harness.Numbered(topic, 0, 10)...)
	worker := f.Start(t)
	f.WaitCopy(t, topic)
	worker.Stop(t)
	f.Target.DeleteTopic(t, f.Remote(topic))
	expect(t, verify(t, f), 1, "partition 0 DIFFERS: source offset 0 is missing")
}

func TestItSaysWhyItCannotRun(t *testing.T) {
	f := fakeFlow(t)
	topic := f.Topic(t, "orders", 1)
	f.Source.Produce(t, harness.Numbered(topic, 0, 1)...)
	expect(t, verify(t, f), 2, "no worker has run this flow")
	f.Start(t)
	f.WaitCopy(t, topic)
	expect(t, verify(t, f, "--topic", f.Remote(topic)), 2, "give the name that it has on the source")
	stranger := harness.Start(t, harness.Options{Fake: true})
	expect(t, harness.Kferry(t, "verify", "--config", f.File(t, f.SourceAlias+".bootstrap.servers="+stranger.Bootstrap())), 2, "has copied from cluster id")
}
