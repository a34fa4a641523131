package grants

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/internal/flow"
)

// Quota is one limit on the clients of some user, client id or address.
type Quota struct {
	Entity string   `json:"entity"`
	Key    string   `json:"key"`
	Source float64  `json:"source"`
	Target *float64 `json:"target"` // null if the target lacks it. One that it has stays, whatever its value

	entity kadm.ClientQuotaEntity
}

// quotas compares the quotas of the source's applications. It takes a report of the same Comparer.
func (c *Comparer) quotas(ctx context.Context, report Report) (quotas []Quota, err error) {
	source, err := c.Flow.From.Admin.ClientQuotas(ctx)
	if err != nil || len(source) == 0 {
		return nil, err
	}
	target, err := c.Flow.To.Admin.ClientQuotas(ctx)
	if err != nil {
		return nil, err
	}
	present := map[[2]string]*float64{}
	for _, q := range target {
		for _, v := range q.Values {
			present[[2]string{entityName(q.Entity), v.Key}] = &v.Value
		}
	}
	behind := staysBehind(report.comparison)
	for _, q := range source {
		if slices.ContainsFunc(q.Entity, func(part kadm.ClientQuotaEntityComponent) bool {
			return part.Type == "user" && part.Name != nil && behind(*part.Name)
		}) {
			continue
		}
		for _, v := range q.Values {
			name := entityName(q.Entity)
			quotas = append(quotas, Quota{Entity: name, Key: v.Key, Source: v.Value, Target: present[[2]string{name, v.Key}], entity: q.Entity})
		}
	}
	slices.SortFunc(quotas, func(a, b Quota) int { return cmp.Or(cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Key, b.Key)) })
	return quotas, nil
}

func entityName(entity kadm.ClientQuotaEntity) string {
	var parts []string
	for _, part := range entity {
		if part.Name == nil {
			parts = append(parts, "the default "+part.Type)
		} else {
			parts = append(parts, part.Type+" "+*part.Name)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " with ")
}

// giveQuotas sets those of some quotas that the target lacks.
func giveQuotas(ctx context.Context, f *flow.Flow, quotas []Quota) error {
	var entries []kadm.AlterClientQuotaEntry
	last := ""
	for _, q := range quotas {
		if q.Target != nil {
			continue
		}
		if q.Entity != last { // a request may name an entity only once
			entries, last = append(entries, kadm.AlterClientQuotaEntry{Entity: q.entity}), q.Entity
		}
		entry := &entries[len(entries)-1]
		entry.Ops = append(entry.Ops, kadm.AlterClientQuotaOp{Key: q.Key, Value: q.Source})
	}
	if len(entries) == 0 {
		return nil
	}
	return f.To.Admin.SetClientQuotas(ctx, entries)
}
