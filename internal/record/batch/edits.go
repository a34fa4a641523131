package batch

import (
	"reflect"
	"slices"
)

// Edits are what a flow does to each record of a topic, in order. What comes out depends on the record alone, so
// whoever has the edits and the source can make the same copy again. A chain stores its own for that reason.
type Edits []Edit

// Edit is one step. It does one thing, to the records that meet its condition.
type Edit struct {
	If Condition `json:"if,omitzero"`

	Drop         bool     `json:"drop,omitempty"`
	DropHeaders  []string `json:"drop_headers,omitempty"`
	InsertHeader *Literal `json:"insert_header,omitempty"`
}

// Literal is a header whose value is text.
type Literal struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Condition is a test of a record as the steps before have left it. Every record meets the zero value.
type Condition struct {
	Tombstone bool   `json:"tombstone,omitempty"`
	HasHeader string `json:"has_header,omitempty"`
	Negate    bool   `json:"negate,omitempty"`
}

func (c Condition) isMetBy(r *Record) bool {
	met := true
	switch {
	case c.Tombstone:
		met = r.Value == nil
	case c.HasHeader != "":
		met = slices.ContainsFunc(r.Headers, func(h Header) bool { return h.Key == c.HasHeader })
	}
	return met != c.Negate
}

// Apply changes a record, and reports whether it is to be copied.
func (edits Edits) Apply(r *Record) (keep bool) {
	for i := range edits {
		switch e := &edits[i]; {
		case !e.If.isMetBy(r):
		case e.Drop:
			return false
		case e.InsertHeader != nil:
			r.Headers = append(r.Headers, Header{Key: e.InsertHeader.Key, Value: append([]byte{}, e.InsertHeader.Value...)})
		default:
			r.Headers = slices.DeleteFunc(r.Headers, func(h Header) bool { return slices.Contains(e.DropHeaders, h.Key) })
		}
	}
	return true
}

// Drops reports whether some records may not be copied.
func (edits Edits) Drops() bool {
	return slices.ContainsFunc(edits, func(e Edit) bool { return e.Drop })
}

// Equal reports whether both have the same steps.
func (edits Edits) Equal(other Edits) bool {
	if len(edits) != len(other) {
		return false
	}
	return len(edits) == 0 || &edits[0] == &other[0] || reflect.DeepEqual(edits, other)
}
