// Package streams knows Kafka Streams applications, and decides which of an application's positions its copied
// state matches. It is pure.
//
// An application's offsets and its state cross in different lanes, at different speeds. Started from an offset
// that is ahead of its state, it would leave out the input between the two for ever. Started from one that is
// behind, it takes some input twice, which can at least be reported. So its checkpoint trails its state.
package streams

import (
	"slices"
	"strings"
)

const changelog = "-changelog"

// stateSuffixes end the names of an application's own topics. The last two are those of foreign-key joins.
var stateSuffixes = [...]string{changelog, "-repartition", "-subscription-registration-topic", "-subscription-response-topic"}

// IsChangelog tells a topic that backs a store from one that the application also reads as input.
func IsChangelog(topic string) bool { return strings.HasSuffix(topic, changelog) }

// Owner returns the group whose state a topic is, or "". Of two whose names fit, it is the longer.
func Owner(topic string, isGroup func(string) bool) string {
	for _, suffix := range stateSuffixes {
		stem, found := strings.CutSuffix(topic, suffix)
		for end := strings.LastIndexByte(stem, '-'); found && end > 0; end = strings.LastIndexByte(stem[:end], '-') {
			if isGroup(stem[:end]) {
				return stem[:end]
			}
		}
	}
	return ""
}

// Applications returns the state topics of each group that has some, in order.
func Applications(groups, topics []string) map[string][]string {
	known := map[string]bool{}
	for _, group := range groups {
		known[group] = true
	}
	state := map[string][]string{}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		if group := Owner(topic, func(name string) bool { return known[name] }); group != "" {
			state[group] = append(state[group], topic)
		}
	}
	return state
}
