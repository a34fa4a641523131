//go:build kafka

package workers_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// This test runs alone, since moving the coordinator may repeat a round.
func TestABurstOfTopicsCausesFewRebalancesAndOnlyInItsOwnFlow(t *testing.T) {
	// The other flow has the same source, and so the same watcher.
	wanting := newFlow(t)
	other := harness.NewFlow(wanting.Source, harness.Start(t, harness.Options{}))
	other.SourceAlias = wanting.SourceAlias
	steady := wanting.Topic(t, "steady", 3)
	other.Topic(t, "steady", 3)
	load := wanting.Source.StartLoad(t, harness.Load{Topic: steady, Rate: 300})
	aliases := fmt.Sprintf("clusters=%s,%s,%s", wanting.SourceAlias, wanting.TargetAlias, other.TargetAlias)
	c := startCrew(t, wanting, other.File(t, append(wanting.Settings(), aliases)...), 3)
	bystanders := &crew{t: t, flow: other, lanes: 3, workers: c.workers}
	before, otherBefore := c.settle(), bystanders.settle()

	var topics []string
	var records []*kgo.Record
	for i := range 200 {
		topics = append(topics, fmt.Sprintf("%sburst-%d", wanting.Prefix, i))
		records = append(records, harness.Numbered(topics[i], 0, 2)...)
	}
	for some := range slices.Chunk(topics, 5) {
		created, err := wanting.Source.Admin.CreateTopics(context.Background(), 1, 1, nil, some...)
		harness.Check(t, err)
		harness.Check(t, created.Error())
	}
	wanting.Source.Produce(t, records...)
	c.lanes += len(topics)
	load.Stop(t)
	wanting.WaitCopy(t, append(topics, steady)...)

	if rounds := c.settle() - before; rounds > 3 {
		t.Errorf("%d rebalances", rounds)
	}
	if rounds := bystanders.settle() - otherBefore; rounds > 0 {
		t.Errorf("%d rebalances in a flow that wants none of the topics", rounds)
	}
}
