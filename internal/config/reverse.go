package config

// CopiesBack reports whether the file has a flow the other way that copies target to source.
func (f *Flow) CopiesBack(source, target string) bool {
	if f.reverse == nil {
		return false
	}
	back := f.reverse.RouteTopic(target, Lists{})
	return back.Copied && back.Target == source
}
