package handover

import (
	"context"
	"errors"

	"github.com/kferry/kferry/internal/journal"
)

// Release prepares for lanes of deleted topics to leave the journal, and returns the topics that have to stay. Only
// the journal shows that an offset of MirrorMaker 2's is not about a later topic of the same name, until a handback
// has replaced it. Those that kferry has handed back go to 0 here, as the next handback would have set them.
func (t *Takeover) Release(ctx context.Context, lanes []journal.Lane) (staying map[string]bool, err error) {
	sighting := t.latest.Load()
	if sighting == nil {
		return nil, errors.New("MirrorMaker 2's offsets have not been read yet")
	} else if sighting.err != nil || sighting.hidden != nil {
		return nil, sighting.err
	}
	staying = map[string]bool{}
	var handedBack []HandbackPartition
	t.Flow.Journal.View(func(state *journal.State) {
		for _, lane := range lanes {
			key, last := t.offsetKey(lane), state.Handback(lane.Topic, lane.Partition)
			if sighting.positions[key] > 0 {
				staying[lane.Topic] = true
			} else if last.Next > 0 {
				handedBack = append(handedBack, HandbackPartition{Before: last.Next, key: key})
			}
		}
	})
	for _, topic := range t.offsetsTopics() {
		if len(handedBack) > 0 && err == nil {
			err = t.storeOffsets(ctx, topic, handedBack)
		}
	}
	return staying, err
}
