package pump

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/lane"
)

// firstMetadataWithIDs is the version of Metadata that came with topic ids, in Kafka 2.8.
const firstMetadataWithIDs = 10

var errRecreated = fmt.Errorf("%w: the source topic was re-created", lane.ErrRetry)

// recreationCheck tells a re-created topic from the old one on brokers before 3.1, which have topic ids but
// are fetched from by name. They would serve the new topic from the old one's offset.
type recreationCheck map[string]*topicSighting

type topicSighting struct {
	id  topicid.ID
	err error
}

func (f *fetcher) mayMeetRecreation() bool {
	return !f.session.byID && f.conn.Version(kmsg.Metadata.Int16()) >= firstMetadataWithIDs
}

// lookUp finds the id of each topic that a response has batches of. Only an id seen after the response
// proves anything: a topic can be deleted, created and filled between any two fetches.
func (f *fetcher) lookUp(ctx context.Context, parts []part) recreationCheck {
	if !f.mayMeetRecreation() {
		return nil
	}
	found := recreationCheck{}
	var lookups sync.WaitGroup
	for _, arrived := range parts {
		if len(arrived.RecordBatches) == 0 || found[arrived.Topic] != nil {
			continue
		}
		seen := &topicSighting{}
		found[arrived.Topic] = seen
		lookups.Go(func() {
			partitions, err := f.pump.Flow.From.Logs.Partitions(ctx, arrived.Topic)
			if seen.err = err; len(partitions) > 0 {
				seen.id = partitions[0].TopicID
			}
		})
	}
	lookups.Wait()
	return found
}

// check fails if what was just fetched for a turn may be another topic's.
func (n recreationCheck) check(t *turn) error {
	switch seen := n[t.source.Topic]; {
	case seen == nil:
		return nil
	case seen.err == nil && seen.id != t.source.TopicID:
		return errRecreated
	default:
		return seen.err
	}
}
