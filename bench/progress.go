package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

// endOffsets returns the ends of topics that have the same number of partitions. It costs the
// broker one request, where the harness's own takes three.
func endOffsets(t harness.T, c *harness.Cluster, partitions int, topics ...string) map[string][]int64 {
	request := kmsg.NewPtrListOffsetsRequest()
	for _, topic := range topics {
		wanted := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for partition := range int32(partitions) {
			wanted.Partitions = append(wanted.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: -1})
		}
		request.Topics = append(request.Topics, wanted)
	}
	response, err := request.RequestWith(context.Background(), c.Client.Broker(int(c.Brokers[0].ID)))
	harness.Check(t, err)
	ends := map[string][]int64{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			harness.Check(t, kerr.ErrorForCode(partition.ErrorCode))
			ends[topic.Topic] = append(ends[topic.Topic], partition.Offset)
		}
	}
	return ends
}

// sample is the state of a copy at one moment.
type sample struct {
	at             time.Time
	records        int64
	cpu, brokerCPU time.Duration
}

// watch follows the copy of one topic.
type watch struct {
	rig          *rig
	copier       *harness.Process
	topic        string // on the target
	partitions   int
	perPartition int64  // records in a complete partition
	began        sample // the last look that found nothing yet
}

// reach returns the first sample in which the copy has at least goal records.
func (w *watch) reach(t harness.T, goal int64) sample {
	for progressed := (sample{at: time.Now()}); ; {
		var now sample
		for _, end := range endOffsets(t, w.rig.target, w.partitions, w.topic)[w.topic] {
			now.records += min(end, w.perPartition)
		}
		now.at = time.Now()
		requireLive(t, w.copier, progressed.at)
		switch {
		case now.records >= goal:
			now.cpu, now.brokerCPU = cpuTime(t, w.copier), w.rig.brokerCPU(t)
			return now
		case now.records == 0 || w.began.at.IsZero():
			w.began = now
		case now.records > progressed.records:
			progressed = now
		}
		time.Sleep(pause(w.began, now, goal))
	}
}

// pause says how long to wait before the next look at a copy that is bound for goal: half of the
// time it will need at its pace so far. So looks are rare, but close together where it matters.
func pause(began, now sample, goal int64) time.Duration {
	if now.records == began.records {
		return 10 * time.Millisecond
	}
	needs := float64(now.at.Sub(began.at)) * float64(goal-now.records) / float64(now.records-began.records)
	return min(max(time.Duration(needs/2), time.Millisecond), 200*time.Millisecond)
}

// requireLive ends the run if a copier has exited, or has made no progress since a moment long ago.
func requireLive(t harness.T, p *harness.Process, progressed time.Time) {
	if !p.Running() {
		t.Fatalf("the copier exited")
	}
	if time.Since(progressed) > harness.Patience {
		t.Fatalf("the copy stays incomplete after %s", harness.Patience)
	}
}
