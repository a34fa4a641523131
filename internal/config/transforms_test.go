package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/record/batch"
)

const transforms = `
transforms = mark, strip, keep, nothing, clean
predicates = prefixed, live, scratch
predicates.prefixed.type = org.apache.kafka.connect.transforms.predicates.TopicNameMatches
predicates.prefixed.pattern = A[.]orders
predicates.live.type = org.apache.kafka.connect.transforms.predicates.HasHeaderKey
predicates.live.name = live
predicates.scratch.type = TopicNameMatches
predicates.scratch.pattern = tmp-.*
transforms.mark.type = org.apache.kafka.connect.transforms.InsertHeader
transforms.mark.header = via
transforms.mark.value.literal = 007
transforms.mark.predicate = prefixed
transforms.strip.type = org.apache.kafka.connect.transforms.RegexRouter
transforms.strip.regex = A[.](.*)
transforms.strip.replacement = $1
transforms.keep.type = org.apache.kafka.connect.transforms.Filter
transforms.keep.predicate = live
transforms.keep.negate = true
transforms.nothing.type = Filter
transforms.nothing.predicate = scratch
transforms.clean.type = DropHeaders
transforms.clean.headers = a, b
transforms.clean.predicate = prefixed
header.converter = org.apache.kafka.connect.storage.SimpleHeaderConverter
`

func TestEachTransformSeesTheNameThatThoseBeforeHaveLeft(t *testing.T) {
	f := flowWith(t, transforms)
	same(t, targets(f, config.Lists{}, "orders payments tmp-1 heartbeats"), "orders payments - A.heartbeats")
	keep := batch.Edit{If: batch.Condition{HasHeader: "live", Negate: true}, Drop: true}
	same(t, f.RecordFilter("orders").Edits, batch.Edits{{InsertHeader: &batch.Literal{Key: "via", Value: "007"}}, keep})
	same(t, f.RecordFilter("payments").Edits, batch.Edits{keep})
	same(t, f.RecordFilter("heartbeats").Edits, batch.Edits(nil))
	if f.SameAs(flowWith(t, transforms, "transforms.mark.value.literal = 7")) {
		t.Error("another literal gives the same settings")
	}
}

func TestTransformsThatCannotRunAreRefusedByName(t *testing.T) {
	for line, says := range map[string]string{
		"transforms.keep.type = org.apache.kafka.connect.transforms.MaskField$Value": "MaskField$Value",
		"transforms.keep.type = io.confluent.connect.transforms.Filter$Key":          "io.confluent.connect.transforms.Filter$Key",
		"predicates.live.type = com.example.IsLive":                                  "com.example.IsLive",
		"transforms.strip.predicate = live":                                          "to two topics",
		"transforms.keep.predicate = other":                                          "predicates does not list",
		"transforms.keep.negate = yes":                                               "true or false",
		"transforms = mark, lost":                                                    "in place 2 for which no transforms.NAME.type",
		"transforms.strip.replacement = $2":                                          "refers to a group",
		"transforms.clean.headers =":                                                 "is empty",
		"transforms = strip":                                                         "header.converter",
		"transforms.mark.value.literal = " + strings.Repeat("x", 2001):               "over the limit",
	} {
		requireRefusal(t, oneFlow+"\n"+transforms+line, says)
	}
}

func TestStartByDuration(t *testing.T) {
	const key = "A.consumer.auto.offset.reset = by_duration:"
	for text, want := range map[string]config.Start{"P1DT12H": {Ago: 36 * time.Hour}, "pt1m0.5s": {Ago: 60500 * time.Millisecond}, "PT0S": {Latest: true}} {
		same(t, flowWith(t, key+text).Start, want)
	}
	for _, text := range []string{"", "P", "PT", "1h", "P1Y", "PT-1H"} {
		requireRefusal(t, oneFlow+"\n"+key+text, "ISO 8601")
	}
}

func TestABadValueLeavesAFlowOffOnlyIfThatIsWhatItMeans(t *testing.T) {
	for _, value := range []string{"false # standby", `"false"`, "no", "False;", ""} {
		file := mustParse(t, oneFlow+"\nB->A.enabled = "+value)
		same(t, []int{len(file.Flows), len(file.Warnings)}, []int{1, 1})
	}
	for _, value := range []string{"true # live", "yes", "flase", "nope"} {
		requireRefusal(t, oneFlow+"\nB->A.enabled = "+value, "B->A.enabled")
	}
}
