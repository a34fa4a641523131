package pump

import (
	"container/list"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/topicid"
)

// session mirrors the broker's fetch session, so that a request names only the partitions that changed.
type session struct {
	id, epoch int32
	members   map[wireName]*member
	order     list.List // of members. Without a session, those served go to the back, as a broker does within one

	changed   []*member
	forgotten map[wireName]bool
	byID      bool // the broker's version names topics by id alone
}

type wireName struct {
	topic     string
	id        topicid.ID
	partition int32
}

type member struct {
	name    wireName
	turn    *turn
	offset  int64
	bytes   int
	backlog bool
	place   *list.Element
	changed bool
}

func (s *session) nameOf(topic string, id topicid.ID, partition int32) wireName {
	if s.byID {
		return wireName{id: id, partition: partition}
	}
	return wireName{topic: topic, partition: partition}
}

// memberOf returns nil for a partition that has left.
func (s *session) memberOf(part kafka.FetchPart) *member {
	return s.members[s.nameOf(part.Topic, part.TopicID, part.Partition)]
}

// follow brings the session in line with a turn's plan.
func (s *session) follow(t *turn, plan fetchPlan) {
	name := s.nameOf(t.source.Topic, t.source.TopicID, t.source.Index)
	m := s.members[name]
	known := m != nil || s.forgotten[name] // to the broker
	switch {
	case !plan.wanted:
		if m != nil && m.turn == t {
			delete(s.members, name)
			s.order.Remove(m.place)
			if s.forgotten == nil {
				s.forgotten = map[wireName]bool{}
			}
			s.forgotten[name] = true
		}
		return
	case m == nil:
		m = &member{name: name}
		s.members[name], m.place = m, s.order.PushBack(m)
	case m.turn == t && m.offset == plan.offset:
		m.backlog = plan.backlog
		return
	default:
		s.order.MoveToBack(m.place)
	}
	if known && m.turn != t && plan.unheard {
		// The broker says nothing of a partition that it knows from an earlier turn until that changes.
		s.restart()
	}
	m.turn, m.offset, m.bytes, m.backlog = t, plan.offset, plan.bytes, plan.backlog
	if !m.changed {
		m.changed, s.changed = true, append(s.changed, m)
	}
}

// hasBacklog reports whether the source is known to have more for some member.
func (s *session) hasBacklog() bool {
	for _, m := range s.members {
		if m.backlog {
			return true
		}
	}
	return false
}

// wantedBytes returns how much the members can take in one fetch, up to a limit.
func (s *session) wantedBytes(limit int64) (bytes int64) {
	for _, m := range s.members {
		if bytes += int64(m.bytes); bytes >= limit {
			return limit
		}
	}
	return bytes
}

// fill adds the session's part to a request.
func (s *session) fill(req *kmsg.FetchRequest) {
	req.SessionID, req.SessionEpoch = s.id, s.epoch
	add := func(m *member) {
		source := m.turn.source
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != source.Topic || req.Topics[n-1].TopicID != source.TopicID {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: source.Topic, TopicID: source.TopicID})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = source.Index, source.Epoch, m.offset, int32(m.bytes)
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	for _, m := range s.changed {
		m.changed = false
		if s.epoch > 0 && s.members[m.name] == m {
			add(m)
		}
	}
	if s.epoch == 0 {
		for e := s.order.Front(); e != nil; e = e.Next() {
			add(e.Value.(*member))
		}
	} else {
		for name := range s.forgotten {
			if s.members[name] == nil {
				req.ForgottenTopics = append(req.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: name.topic, TopicID: name.id, Partitions: []int32{name.partition}})
			}
		}
	}
	clear(s.changed)
	s.changed, s.forgotten = s.changed[:0], nil
}

// advance takes the session id of a response. Zero means that the broker keeps no session.
func (s *session) advance(id int32) {
	s.id = id
	if id == 0 {
		s.epoch = 0
	} else if s.epoch++; s.epoch < 0 {
		s.epoch = 1
	}
}

// restart makes the next request a full one, which also closes the old session.
func (s *session) restart() { s.epoch = 0 }
