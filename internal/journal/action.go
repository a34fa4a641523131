package journal

import (
	"encoding/json"
	"strconv"
)

// Action is something that an operator did to the flow. A State does not keep actions, so that workers need
// no memory for them, and nothing removes them.
type Action struct {
	At        int64  `json:"-"` // in Unix milliseconds
	Nonce     uint64 `json:"-"`
	Command   string `json:"command"`
	What      string `json:"what"`
	User      string `json:"user"`      // as the operating system knows them, with their host
	Principal string `json:"principal"` // that they logged in to the target as
}

// Key implements Record.
func (a Action) Key() string {
	return "action/" + decimal(a.At) + "/" + strconv.FormatUint(a.Nonce, 16)
}

func (Action) addTo(*State)      {}
func (Action) removeFrom(*State) {}

func (r *keyReader) action() *Action {
	a := &Action{At: r.number()}
	a.Nonce, _ = strconv.ParseUint(r.word(), 16, 64)
	return a
}

// DecodeAction returns the action that a journal record is, if it is one.
func DecodeAction(key, value []byte) (Action, bool) {
	a, ok := parseKey(string(key)).(*Action)
	if !ok || json.Unmarshal(value, a) != nil {
		return Action{}, false
	}
	return *a, true
}
