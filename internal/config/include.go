package config

import (
	"fmt"
	"strings"
)

const connectGroupPrefix = "connect-"

// IsConnectGroup reports whether a group has the name that Kafka Connect gives to a sink connector's.
func IsConnectGroup(name string) bool { return strings.HasPrefix(name, connectGroupPrefix) }

func (f *Flow) hasDefaultGroupExcludes() bool { return !f.Sets("groups.exclude") }

// TopicRemedy says how to have the flow copy a topic that it leaves out. flags select the flow in a command.
func (f *Flow) TopicRemedy(name string, live Lists, flags string) string {
	return f.Topics.remedy("topics", name, live, flags)
}

// GroupRemedy is TopicRemedy for a group.
func (f *Flow) GroupRemedy(name string, live Lists, flags string) string {
	if IsConnectGroup(name) && f.hasDefaultGroupExcludes() {
		return Filter{}.remedy("groups", name, live, flags)
	}
	return f.Groups.remedy("groups", name, live, flags)
}

func (f Filter) remedy(key, name string, live Lists, flags string) string {
	if _, excluded, _ := f.Exclude.Match(name); excluded {
		return "set " + key + ".exclude so that it does not match, and restart the workers"
	}
	if entry, denied, _ := live.Deny.Match(name); denied {
		return fmt.Sprintf("take %s off the blacklist with 'kferry %s --remove-blacklist'", entry, key)
	}
	return fmt.Sprintf("include it with 'kferry %s --add %s %s'", key, name, flags)
}
