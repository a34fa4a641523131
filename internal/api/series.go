package api

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kferry/kferry/internal/inspect/status"
)

const defaultSpan = 15 * time.Minute

// SeriesInput is what every series takes.
type SeriesInput struct {
	Metric  string `path:"metric" enum:"byte-rate,record-rate,replication-latency-ms,checkpoint-latency-ms,replication-records-lag,replication-seconds-lag"`
	Minutes int    `query:"minutes" minimum:"0" maximum:"1440" doc:"How far back, added to hours; 15 minutes if both are left out"`
	Hours   int    `query:"hours" minimum:"0" maximum:"24"`
	Samples int    `query:"samples" minimum:"1" maximum:"1000" default:"60" doc:"The most samples to return"`
}

func (in SeriesInput) query() (status.Query, error) {
	span := cmp.Or(time.Duration(in.Hours)*time.Hour+time.Duration(in.Minutes)*time.Minute, defaultSpan)
	if span > status.HistorySpan {
		return status.Query{}, huma.Error422UnprocessableEntity("hours and minutes add up to more than the 24 hours that a worker remembers")
	}
	return status.Query{Metric: status.Metric(in.Metric), Until: time.Now(), Span: span, Samples: in.Samples}, nil
}

// FlowSeries is a metric of a flow.
type FlowSeries struct {
	Source string `json:"source"`
	Target string `json:"target"`
	status.Series
}

func (r rest) clusterMetrics(in *struct {
	FlowPath
	SeriesInput
}) (FlowSeries, error) {
	flow, err := r.find(in.FlowPath)
	if err != nil {
		return FlowSeries{}, err
	}
	query, err := in.query()
	if err != nil {
		return FlowSeries{}, err
	}
	return FlowSeries{in.Source, in.Target, query.Series(flow.Track("", query))}, nil
}

// TopicSeries is a metric of a target topic, over the sources that it lists.
type TopicSeries struct {
	Target      string        `json:"target"`
	TargetTopic string        `json:"target_topic"`
	Sources     []TopicSource `json:"sources" nullable:"false"`
	status.Series
}

// TopicSource is a topic that is copied into another.
type TopicSource struct {
	Source string `json:"source"`
	Topic  string `json:"topic"`
}

func (r rest) upstreamMetrics(in *struct {
	FlowPath
	Topic string `path:"upstreamTopic" doc:"The topic's name on the source"`
	SeriesInput
}) (TopicSeries, error) {
	flow, err := r.find(in.FlowPath)
	if err != nil {
		return TopicSeries{}, err
	}
	missing := fmt.Sprintf("%s->%s copies no topic %q", in.Source, in.Target, in.Topic)
	return topicSeries([]Flow{flow}, in.SeriesInput, missing, func(n status.Names) bool { return n.Topic == in.Topic })
}

func (r rest) downstreamMetrics(in *struct {
	Target string `path:"target" doc:"The target cluster's alias"`
	Topic  string `path:"downstreamTopic" doc:"The topic's name on the target"`
	SeriesInput
}) (TopicSeries, error) {
	flows := slices.DeleteFunc(slices.Clone(r.flows()), func(flow Flow) bool {
		_, target := flow.Clusters()
		return target != in.Target
	})
	missing := fmt.Sprintf("no flow of this worker copies into topic %q on %s", in.Topic, in.Target)
	return topicSeries(flows, in.SeriesInput, missing, func(n status.Names) bool { return n.TargetTopic == in.Topic })
}

func topicSeries(flows []Flow, in SeriesInput, missing string, chosen func(status.Names) bool) (TopicSeries, error) {
	var body TopicSeries
	query, err := in.query()
	if err != nil {
		return body, err
	}
	var tracks []status.Track
	for _, flow := range flows {
		source, target := flow.Clusters()
		for _, names := range flow.Topics() {
			if chosen(names) {
				body.Target, body.TargetTopic = target, names.TargetTopic
				body.Sources = append(body.Sources, TopicSource{source, names.Topic})
				tracks = append(tracks, flow.Track(names.Topic, query))
			}
		}
	}
	if len(tracks) == 0 {
		return body, huma.Error404NotFound(missing + "; /v2/remote-topics/{source}/{target} lists a flow's topics")
	}
	body.Series = query.Series(tracks...)
	return body, nil
}
