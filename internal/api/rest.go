package api

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// rest holds the routes under /v2. Their OpenAPI description is made from the types here.
type rest struct{ flows Flows }

func newREST(flows Flows) http.Handler {
	config := huma.DefaultConfig("kferry", "2")
	config.Info.Description = "The state and history of a worker's flows. Any worker answers for the whole of each flow that it runs."
	config.OpenAPIPath = "/v2/openapi"
	config.DocsPath, config.SchemasPath = "", "" // the page would load a script from elsewhere
	config.CreateHooks = nil                     // they add a $schema field to every body

	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)

	mux := http.NewServeMux()
	api, r := humago.New(mux, config), rest{flows}
	route(api, "status", "/v2/status", "What 'kferry status --json' prints", r.status)
	route(api, "replications", "/v2/replications", "Flows and their status", r.replications)
	route(api, "remote-topics", "/v2/remote-topics/{source}/{target}", "Source and target names of a flow's topics", r.remoteTopics)
	route(api, "cluster-metrics", "/v2/cluster-metrics/{source}/{target}/{metric}", "A series for a flow", r.clusterMetrics)
	route(api, "upstream-topic-metrics", "/v2/topic-metrics/{source}/{target}/{upstreamTopic}/{metric}",
		"A series for a topic, by its source name", r.upstreamMetrics)
	route(api, "downstream-topic-metrics", "/v2/topic-metrics/{target}/{downstreamTopic}/{metric}",
		"A series for a topic, by its target name, over all its sources", r.downstreamMetrics)
	api.OpenAPI().AddOperation(&huma.Operation{
		OperationID: "health-check", Method: http.MethodHead, Path: "/v2/health-check", Summary: "Whether the process answers",
		Responses: map[string]*huma.Response{"200": {Description: "It does"}},
	})
	return mux
}

// schemaName keeps the verdict's types apart from those of the status, since both have a Finding.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == reflect.TypeFor[readiness.Finding]().PkgPath() {
		return "Readiness" + name
	}
	return name
}

type answer[Body any] struct{ Body Body }

func route[In, Body any](api huma.API, id, path, summary string, handle func(*In) (Body, error)) {
	operation := huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary}
	huma.Register(api, operation, func(_ context.Context, in *In) (*answer[Body], error) {
		body, err := handle(in)
		return &answer[Body]{body}, err
	})
}

// FlowPath names a flow in a route.
type FlowPath struct {
	Source string `path:"source" doc:"The source cluster's alias"`
	Target string `path:"target" doc:"The target cluster's alias"`
}

func (r rest) find(path FlowPath) (Flow, error) {
	for _, flow := range r.flows() {
		if source, target := flow.Clusters(); source == path.Source && target == path.Target {
			return flow, nil
		}
	}
	return nil, huma.Error404NotFound(fmt.Sprintf("this worker runs no flow %s->%s; /v2/replications lists its flows", path.Source, path.Target))
}

type statusInput struct {
	Lanes bool   `query:"lanes" default:"true" doc:"Whether to list each topic's lanes"`
	Topic string `query:"topic" maxLength:"249" doc:"List only the topics with this source or target name"`
}

func (r rest) status(in *statusInput) (status.Report, error) {
	wanted := func(topic, target string) bool { return in.Topic == "" || in.Topic == topic || in.Topic == target }
	report := status.Report{Time: time.Now().UTC(), Flows: []status.Flow{}}
	for _, flow := range r.flows() {
		view := flow.View(func(topic, target string) bool { return in.Lanes && wanted(topic, target) })
		view.Topics = slices.DeleteFunc(view.Topics, func(t status.Topic) bool { return !wanted(t.Topic, t.TargetTopic) })
		report.Flows = append(report.Flows, view)
	}
	return report, nil
}

// Replications lists the flows that a worker runs.
type Replications struct {
	Replications []status.Overview `json:"replications" nullable:"false"`
}

func (r rest) replications(*struct{}) (Replications, error) {
	body := Replications{Replications: []status.Overview{}}
	for _, flow := range r.flows() {
		body.Replications = append(body.Replications, flow.View(nil).Overview)
	}
	return body, nil
}

// RemoteTopics lists the topics that a flow copies now.
type RemoteTopics struct {
	Source string         `json:"source"`
	Target string         `json:"target"`
	Topics []status.Names `json:"topics" nullable:"false"`
}

func (r rest) remoteTopics(in *FlowPath) (RemoteTopics, error) {
	flow, err := r.find(*in)
	if err != nil {
		return RemoteTopics{}, err
	}
	return RemoteTopics{in.Source, in.Target, append([]status.Names{}, flow.Topics()...)}, nil
}
