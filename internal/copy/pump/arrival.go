package pump

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
)

// oversizedBy is how far a batch may exceed what was asked for, before it has to wait for room.
const oversizedBy = 1 << 20

// arrival hands one fetch response to the lanes, part by part.
type arrival struct {
	*fetcher
	most     int64 // bytes that were asked for
	reserved int64 // of the budget, for what has not come yet

	next    *buffer // of the part that is being read
	waiting []part  // for the end of the response
	look    schemaLook
}

// part is a partition's part of a response, and the memory of its records, if it has any.
type part struct {
	kafka.FetchPart
	buffer *buffer
}

func (a *arrival) receive(ctx context.Context, call kafka.Call, sentAt, deadline time.Time) (*kmsg.FetchResponse, error) {
	resp, err := a.conn.ReceiveFetch(call, deadline, kafka.FetchSink{
		MostBytes: a.pump.Budget.largestBatch() + backlogBytes,
		Begin: func() {
			a.quickest = min(a.quickest, time.Since(sentAt))
			a.far.Store(a.quickest > farTrip)
		},
		Buffer: func(size int) ([]byte, error) { return a.makeRoom(ctx, size) },
		Take: func(read kafka.FetchPart) {
			arrived := part{read, a.next}
			// Lanes that are caught up go on together, or the first would take the request that all could have shared.
			if a.next = nil; a.route.track == caughtUpTrack || a.mayMeetRecreation() {
				a.waiting = append(a.waiting, arrived)
			} else {
				a.handOut(ctx, arrived, nil)
			}
		},
	})
	recreation := a.lookUp(ctx, a.waiting)
	for _, arrived := range a.waiting {
		a.handOut(ctx, arrived, recreation)
	}
	return resp, err
}

func (a *arrival) makeRoom(ctx context.Context, size int) ([]byte, error) {
	memory := a.pump.memory
	if int64(size) > a.most+oversizedBy {
		a.unreserve(a.reserved)
		if err := memory.admitOversized(ctx, int64(size)); err != nil {
			return nil, err
		}
		a.reserved = int64(size)
	}
	a.next = memory.hold(size)
	a.unreserve(min(int64(size), a.reserved))
	return a.next.bytes, nil
}

func (a *arrival) unreserve(bytes int64) {
	if bytes > 0 {
		a.pump.memory.add(-bytes)
		a.reserved -= bytes
	}
}

func (a *arrival) end() {
	a.pump.memory.letGo(a.next)
	a.unreserve(a.reserved)
}

func (a *arrival) handOut(ctx context.Context, arrived part, recreation recreationCheck) {
	f := fetched{buffer: arrived.buffer}
	defer f.letGo(a.pump.memory)
	m := a.session.memberOf(arrived.FetchPart)
	if m == nil {
		return
	}
	a.foundNothing = a.foundNothing && len(arrived.RecordBatches) == 0
	err := cmp.Or(kerr.ErrorForCode(arrived.ErrorCode), recreation.check(m.turn))
	switch replica := arrived.PreferredReadReplica; {
	case err != nil:
	case a.route.racked && replica >= 0 && replica != a.route.broker:
		m.turn.readFrom(replica)
	default:
		f.Fetch = logs.FetchOf(a.isolation, m.offset, &arrived.FetchResponseTopicPartition)
		if err = m.turn.awaitSchemas(ctx, f.Fetch, &a.look); err == nil {
			err = m.turn.offer(ctx, &f)
		}
	}
	if err != nil {
		m.turn.failSource(a.pump.explainFetch(err, m.turn))
	}
}
