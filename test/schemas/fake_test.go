//go:build !kafka

package schemas_test

import (
	"net/http"
	"reflect"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

var clusters = harness.Shared(harness.Options{Fake: true}, harness.Options{Fake: true})

func startRegistry(t *testing.T) *harness.Registry { return harness.StartFakeRegistry(t) }

// A GUID in a record's header is a hash of the schema, its references, its metadata and its rules.
func TestGUIDsMetadataAndRulesSurviveNewNames(t *testing.T) {
	m := newMirror(t)
	orders, customers := m.Topic(t, "orders", 1), m.Topic(t, "customers", 1)
	m.source.Register(t, customers+"-value", harness.Avro("Customer", 1))
	order := referring("Order", 1, "Customer", customers+"-value", 1)
	order.Metadata = map[string]any{"properties": map[string]any{"owner": "billing"}}
	order.RuleSet = map[string]any{"encodingRules": []any{map[string]any{"name": "encrypt", "kind": "TRANSFORM", "mode": "WRITEREAD"}}}
	m.source.Register(t, orders+"-value", order)
	m.start(t)
	m.cross(t, orders)

	var want, got harness.Schema
	m.source.Do(t, http.MethodGet, "/subjects/"+orders+"-value/versions/1", nil, &want)
	m.target.Do(t, http.MethodGet, "/subjects/"+m.Remote(orders)+"-value/versions/1", nil, &got)
	if got.Subject, got.Type = want.Subject, want.Type; !reflect.DeepEqual(got, want) {
		t.Errorf("the target has %+v, and the source %+v", got, want)
	}
}
