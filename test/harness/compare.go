package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Compare returns nil if target is an exact copy of source, partition by partition. Otherwise it
// names the first record that was lost, duplicated, reordered or changed.
func Compare(source, target [][]*kgo.Record) error {
	if len(target) < len(source) {
		return fmt.Errorf("the source has %d partitions and the target %d", len(source), len(target))
	}
	for partition, copied := range target {
		var original []*kgo.Record
		if partition < len(source) {
			original = source[partition]
		}
		if err := ComparePartition(original, copied); err != nil {
			return fmt.Errorf("partition %d (%d records on the source, %d on the target): %w", partition, len(original), len(copied), err)
		}
	}
	return nil
}

// ComparePartition is Compare for one partition.
func ComparePartition(source, target []*kgo.Record) error {
	i := 0
	for i < len(source) && i < len(target) && Same(source[i], target[i]) {
		i++
	}
	find := func(wanted *kgo.Record, in []*kgo.Record) int {
		return slices.IndexFunc(in, func(r *kgo.Record) bool { return Same(r, wanted) })
	}
	if i == len(target) {
		if i == len(source) {
			return nil
		}
		return fmt.Errorf("lost: the target ends before source %s", Describe(source[i]))
	}
	if first := find(target[i], target[:i]); first >= 0 {
		return fmt.Errorf("duplicated: target %s is already at offset %d", Describe(target[i]), target[first].Offset)
	}
	if i == len(source) {
		return fmt.Errorf("foreign: target %s is not on the source", Describe(target[i]))
	}
	late, known := find(source[i], target[i:]), find(target[i], source[i:]) >= 0
	switch {
	case late >= 0 && known:
		return fmt.Errorf("reordered: source %s belongs at target offset %d but is at %d", Describe(source[i]), target[i].Offset, target[i+late].Offset)
	case late >= 0:
		return fmt.Errorf("foreign: target %s is not on the source", Describe(target[i]))
	case known:
		return fmt.Errorf("lost: source %s is not on the target", Describe(source[i]))
	default:
		return fmt.Errorf("changed: source %s became target %s", Describe(source[i]), Describe(target[i]))
	}
}

// Same reports whether two records have the same key, value, headers and timestamp. Null is not empty.
func Same(a, b *kgo.Record) bool {
	return sameBytes(a.Key, b.Key) && sameBytes(a.Value, b.Value) && a.Timestamp.UnixMilli() == b.Timestamp.UnixMilli() &&
		slices.EqualFunc(a.Headers, b.Headers, func(a, b kgo.RecordHeader) bool { return a.Key == b.Key && sameBytes(a.Value, b.Value) })
}

// Describe shows a record in a line.
func Describe(r *kgo.Record) string {
	var text strings.Builder
	fmt.Fprintf(&text, "offset %d (key %s, value %s, timestamp %d", r.Offset, quote(r.Key), quote(r.Value), r.Timestamp.UnixMilli())
	for _, header := range r.Headers {
		fmt.Fprintf(&text, ", header %q=%s", header.Key, quote(header.Value))
	}
	return text.String() + ")"
}

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && string(a) == string(b) }

func quote(data []byte) string {
	if data == nil {
		return "null"
	}
	return fmt.Sprintf("%.40q", data)
}
