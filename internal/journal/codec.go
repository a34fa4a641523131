package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Version is the newest format that this code reads.
const Version = 2

// Every value is a JSON object whose first field is the format version. That is the oldest which understands it,
// so that older workers refuse a journal only once they would misread it.
const (
	valuePrefix    = `{"kferry":1`
	version2Prefix = `{"kferry":2` // an older worker would continue a chain, and neither pad nor edit
)

// Record is one entry of the journal. Fields that are part of its key are left out of its value.
type Record interface {
	Key() string
	addTo(*State)
	removeFrom(*State)
}

// Removal is the tombstone of a record.
type Removal struct{ Record }

// Encode returns the bytes of a record. A Removal has a nil value.
func Encode(record Record) (key, value []byte, err error) {
	key = []byte(record.Key())
	if _, removed := record.(Removal); removed {
		return key, nil, nil
	}
	fields, err := json.Marshal(record)
	if err != nil {
		return nil, nil, fmt.Errorf("encoding journal record %s: %w", key, err)
	}
	prefix := valuePrefix
	if chain, ok := record.(Chain); ok && (chain.Identical || len(chain.Filter.Edits) > 0) {
		prefix = version2Prefix
	}
	value = append(make([]byte, 0, len(prefix)+len(fields)), prefix...)
	if len(fields) > len("{}") {
		value = append(value, ',')
	}
	return key, append(value, fields[1:]...), nil
}

// parseKey returns an empty record of the key's kind, with the key's fields set, or nil if the key is
// not one of ours.
func parseKey(key string) Record {
	var record Record
	switch r := (keyReader{key}); r.word() {
	case "identity":
		record = &Identity{}
	case "producer":
		record = &Producer{ID: r.number()}
	case "chain":
		record = &Chain{ChainID: r.chain()}
	case "point":
		record = &PointRecord{Chain: r.chain(), Point: Point{Position: Position{Sequence: r.number()}}}
	case "pending":
		record = &Pending{Chain: r.chain(), Sequence: r.number()}
	case "loss":
		record = &Loss{Lane: r.lane(), Reason: Reason(r.word()), First: r.number(), Last: r.number()}
	case "copy":
		record = &Copy{Topic: r.word()}
	case "access":
		record = &Access{Target: r.rest}
	case "subject":
		record = &Subject{Context: r.word()}
		record.(*Subject).Name = r.rest
	case "overrides":
		record = &Overrides{Topic: r.word()}
	case "demand":
		record = &Demand{Topic: r.word()}
	case "relay":
		record = &Relay{Target: r.rest}
	case "reservation":
		record = &Reservation{Topic: r.word(), Target: r.word()}
	case "delivery":
		record = r.delivery()
	case "bid":
		record = r.bid()
	case "handback":
		record = &Handback{Topic: r.word(), Partition: int32(r.number())}
	case "groups":
		record = &GroupsObserved{}
	case "move":
		record = parseMoveKey(&r)
	case "outlook":
		record = parseOutlookKey(&r)
	case "action":
		record = r.action()
	case "grant":
		record = &Grant{Rule: r.rule()}
	case "fence":
		record = &Fence{OnTarget: r.word() == "true", Rule: r.rule()}
	case "repair":
		record = parseRepairKey(&r)
	case "control":
		record = parseControlKey(&r)
	}
	if record == nil || record.Key() != key {
		return nil
	}
	return record
}

// versionOf returns a value's format version, or 0 if kferry did not write it.
func versionOf(value []byte) int {
	if rest, ok := bytes.CutPrefix(value, []byte(valuePrefix)); ok && len(rest) > 0 && (rest[0] == ',' || rest[0] == '}') {
		return 1
	}
	var envelope struct {
		Version int `json:"kferry"`
	}
	if json.Unmarshal(value, &envelope) != nil {
		return 0
	}
	return envelope.Version
}
