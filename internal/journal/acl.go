package journal

import (
	"encoding/json"
	"strconv"
)

// ACL allows or denies an operation. What it applies to follows from where it is listed.
type ACL struct {
	Principal string `json:"principal"`
	Host      string `json:"host"`
	Operation int8   `json:"operation"` // as numbered on the wire, so that one of a later Kafka can be read back
	Deny      bool   `json:"deny,omitempty"`
}

// Access is what a flow knows of the ACLs of one target topic. The other flows into the cluster read it
// too, since they may write to the same topic. The last one for a topic wins.
type Access struct {
	Target string `json:"-"`

	Topic string `json:"topic"`
	// Original says that the target topic is no copy, so the flow has no say in its ACLs.
	Original bool `json:"original,omitempty"`
	// FedBy are the ids of the clusters that the source topic is itself a copy from.
	FedBy []string `json:"fed_by,omitempty"`
	// Source are the ACLs that apply to the source topic. Open says that it needs none to be used.
	Source []ACL `json:"source,omitempty"`
	Open   bool  `json:"open,omitempty"`
	// Wanted are the literal ACLs that the flow asks for on the target topic.
	Wanted []ACL `json:"wanted,omitempty"`
	// Made are the literal ACLs on the target topic that kferry may delete. One is listed before it is
	// created, and until it has been deleted.
	Made []ACL `json:"made,omitempty"`
}

// Key implements Record.
func (a Access) Key() string { return "access/" + a.Target }

func (a Access) addTo(s *State)      { s.latest[a.Key()] = a }
func (a Access) removeFrom(s *State) { delete(s.latest, a.Key()) }

// Rule is an ACL with the resources that it applies to, of any type.
type Rule struct {
	Resource int8   `json:"resource"` // as numbered on the wire
	Name     string `json:"name"`
	Prefixed bool   `json:"prefixed,omitempty"`
	ACL
}

// key is the rule as JSON, since its names may hold any separator.
func (r Rule) key() string {
	text, _ := json.Marshal(r) // no field can fail
	return string(text)
}

func (r *keyReader) rule() (rule Rule) {
	_ = json.Unmarshal([]byte(r.rest), &rule)
	return rule
}

// Grant is an ACL that 'kferry access --apply' was told to give on the target. The last one for a rule wins.
type Grant struct {
	Rule   `json:"-"`
	AtMove bool `json:"at_move,omitempty"` // it is given only while its principal has moved
	Made   bool `json:"made,omitempty"`    // kferry may delete it. That is on record before it is created
}

// Key implements Record.
func (g Grant) Key() string { return "grant/" + g.key() }

func (g Grant) addTo(s *State)      { s.latest[g.Key()] = g }
func (g Grant) removeFrom(s *State) { delete(s.latest, g.Key()) }

// Fence is an ACL that was made to stop writes on a cluster that applications have left. It is on record before
// it is created, in the journals of the flows both ways, so that a move back needs only one cluster to lift it.
type Fence struct {
	Rule     `json:"-"`
	OnTarget bool  `json:"on_target,omitempty"` // of this journal's flow; otherwise it is on its source
	At       int64 `json:"at"`                  // in Unix milliseconds
}

// Key implements Record.
func (f Fence) Key() string { return "fence/" + strconv.FormatBool(f.OnTarget) + "/" + f.key() }

func (f Fence) addTo(s *State)      { s.latest[f.Key()] = f }
func (f Fence) removeFrom(s *State) { delete(s.latest, f.Key()) }
