package config

import "math"

// Offsets says which copies have their originals' offsets. The zero value is none.
type Offsets struct {
	Identical  bool
	Translated bool // the file says so itself
	Topics     Filter
	MaxHole    int64
}

func (r flowReader) offsets() Offsets {
	mode, topics := r.get("kferry.offsets"), r.get("kferry.offsets.topics")
	o := Offsets{Topics: Filter{Include: r.patterns(topics)}, MaxHole: r.number(r.get("kferry.offsets.max.hole"), 1, math.MaxInt32*1000)}
	if o.Identical = r.choice(mode, "translated", "identical") == "identical"; o.Identical {
		return o
	}
	if topics.line > 0 && mode.line == 0 {
		r.warn(NoEffect, topics, "has no effect on "+r.flowName()+"; set kferry.offsets = identical")
	}
	return Offsets{Translated: mode.line > 0}
}

// MayKeepOffsets reports whether KeepsOffsets can be true of any topic.
func (f *Flow) MayKeepOffsets() bool { return f.offsets().Identical }

// KeepsOffsets reports whether a source topic's copy has identical offsets. Heartbeats never do.
func (f *Flow) KeepsOffsets(topic, target string) bool {
	switch o := f.offsets(); {
	case !o.Identical || f.Policy.IsHeartbeat(topic):
		return false
	case f.Offsets.Identical:
		return o.Topics.Passes(topic)
	default:
		return o.Topics.Passes(target) && f.CopiesBack(topic, target)
	}
}

// MaxHole is the most offsets in a row that are padded with markers.
func (f *Flow) MaxHole() int64 { return f.offsets().MaxHole }

// offsets are those of the flow the other way, unless the file sets this one's. Jobs can then move back too.
func (f *Flow) offsets() Offsets {
	if f.reverse != nil && !f.Offsets.Identical && !f.Offsets.Translated {
		return f.reverse.Offsets
	}
	return f.Offsets
}
