package config

import (
	"cmp"
	"regexp"
	"strings"
)

// Schemas says how a flow copies schemas. The zero value copies none.
type Schemas struct {
	Enabled  bool
	Context  string // on the target, with its leading dot; empty for the one in the registry's URL
	Subjects Filter // are copied under their own names, whatever those say of topics

	source, target Registry
}

var contextName = regexp.MustCompile(`^\.[\w-][\w.-]{0,248}$`)

func (r flowReader) schemas(f Flow) Schemas {
	const urlKey = "schema.registry.url"
	switch enabled, source, target := r.peek(r.spellings("kferry.schemas.enabled")...), r.peek(r.onCluster(r.source, urlKey)...), r.peek(r.onCluster(r.target, urlKey)...); {
	case enabled != nil && !r.boolean(r.get("kferry.schemas.enabled")):
		r.idleSchemaKeys(enabled.place() + " is false")
		return Schemas{}
	case source == nil || target == nil:
		lacking := r.source
		if source != nil {
			lacking = r.target
		}
		if enabled != nil {
			r.refuse(enabled, "is true, but "+lacking+" has no registry", "set "+r.clusterKey(lacking, urlKey))
		}
		r.idleSchemaKeys(r.clusterKey(lacking, urlKey) + " is not set")
		return Schemas{}
	}
	s := Schemas{
		Enabled: true, Subjects: Filter{Include: r.patterns(r.get("kferry.schemas.subjects"))},
		source: r.registry(r.source, "source", f.SourceAdmin), target: r.registry(r.target, "target", f.TargetAdmin),
	}
	if e := r.get("kferry.schemas.context"); trim(e.value) != "" {
		if s.Context = "." + strings.TrimPrefix(strings.Trim(trim(e.value), ":"), "."); !contextName.MatchString(s.Context) {
			r.refuseValue(e, "a name made of a-z, A-Z, 0-9, '.', '_' and '-'")
		}
	}
	return s
}

// idleSchemaKeys notes why this flow reads none of them. Another flow still may.
func (r flowReader) idleSchemaKeys(why string) {
	keys := append(r.spellings("kferry.schemas.context"), r.spellings("kferry.schemas.subjects")...)
	for _, row := range registryKeys() {
		keys = append(append(keys, r.onCluster(r.source, row.name)...), r.onCluster(r.target, row.name)...)
	}
	for _, name := range keys {
		if e := r.byKey[name]; e != nil {
			e.idle = why
		}
	}
}

// Registries returns where a flow's schemas come from and go to. What the flow the other way has put in a context
// under its own names comes back from there.
func (f *Flow) Registries() (source, target Registry) {
	source, target = f.Schemas.source, f.Schemas.target
	if f.Schemas.Context == "" && f.reverse != nil && f.Policy.Identity {
		source.Context = cmp.Or(f.reverse.Schemas.Context, source.Context)
	}
	target.Context = cmp.Or(f.Schemas.Context, target.Context)
	return source, target
}
