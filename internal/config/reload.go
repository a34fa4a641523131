package config

import (
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
)

// origin is what a File was made from.
type origin struct {
	text       Secret
	options    Options
	provided   provided
	rereadable bool // a pipe is not
	inForce    *atomic.Pointer[File]
}

// provided is what the providers were asked for.
type provided struct {
	fromFiles, fromPipes bool
	unresolved           int // keys with a reference that none has filled in
}

func (p *provided) notePath(path string) {
	info, err := os.Stat(path)
	p.fromFiles = p.fromFiles || path != ""
	p.fromPipes = p.fromPipes || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// InForce returns the file that has replaced this one in a running worker, or else this one.
func (f *File) InForce() *File {
	if f.inForce != nil {
		return f.inForce.Load()
	}
	return f
}

// Replace puts a file in force in place of an earlier one, and of all before that.
func (f *File) Replace(earlier *File) {
	f.inForce = earlier.inForce
	f.inForce.Store(f)
}

// TextNow returns what the file holds now, and whether that is what it was made from.
func (f *File) TextNow() (text Secret, same bool, err error) {
	if !f.rereadable {
		return f.text, true, nil
	}
	data, _, err := readLimited(f.Name)
	if err != nil {
		return Secret{}, false, unreadable(f.Name, err)
	}
	text = NewSecret(string(data))
	return text, text == f.text, nil
}

// Reload reads the file again.
func (f *File) Reload() (*File, error) {
	if info, err := os.Stat(f.Name); !f.rereadable || f.provided.fromPipes || err == nil && !info.Mode().IsRegular() {
		return nil, refusal(f.Name+" or a provider's file is a pipe, and cannot be read a second time", "use regular files, or restart the worker")
	}
	return Load(f.Name, f.options)
}

// Refreshed returns the same text with the providers' present values, or nil if those change nothing.
func (f *File) Refreshed() (*File, error) {
	if !f.provided.fromFiles || f.provided.fromPipes {
		return nil, nil
	}
	fresh, err := Parse(f.Name, []byte(f.text.Reveal()), f.options)
	switch {
	case err != nil || fresh.SameAs(f):
		return nil, err
	case fresh.provided.unresolved > f.provided.unresolved:
		return nil, refusal(f.Name+": a provider no longer has one of its values", "put it back; 'kferry check' names the key")
	}
	fresh.Modified, fresh.rereadable = f.Modified, f.rereadable
	return fresh, nil
}

func (f *File) noteInfo(info fs.FileInfo) {
	f.Modified, f.rereadable = info.ModTime(), info.Mode().IsRegular()
}

// SameAs reports whether two files have the same effect.
func (f *File) SameAs(other *File) bool {
	return other != nil && f.MemoryBytes == other.MemoryBytes && len(f.Flows) == len(other.Flows) &&
		slices.EqualFunc(f.AllFlows, other.AllFlows, func(a, b Flow) bool { return a.SameAs(b) })
}

// SameAs reports whether a running flow need not start again to have the other's settings.
func (f *Flow) SameAs(other Flow) bool {
	unhashed := func(f Flow) []any {
		reverse := ""
		if f.reverse != nil {
			reverse = f.reverse.Hash()
		}
		return []any{f.Consumer, f.SourceAdmin, f.Producer, f.TargetAdmin, f.Schemas.source, f.Schemas.target, reverse}
	}
	return f.Hash() == other.Hash() && reflect.DeepEqual(unhashed(*f), unhashed(other))
}
