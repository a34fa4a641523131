package main

import (
	"strings"
	"testing"
)

func TestRowsJudgeInTheRightDirection(t *testing.T) {
	for want, r := range map[string]row{
		"1,230,000|300,000|4.1x|3x met|5x not met": {kferry: 1_234_567, mm2: 300_000, moreIsBetter: true, goal: goal{3, 5}},
		"0.301|3|9.9x|10x **missed**|":             {kferry: 0.301, mm2: 3, goal: goal{must: 10}},
		"2.5|||2 **missed**|":                      {kferry: 2.5, limit: 2},
		"87.5||||":                                 {kferry: 87.5, goal: goal{4, 10}},
	} {
		if got := strings.Join(r.cells()[1:], "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEventsAreAbout300Bytes(t *testing.T) {
	for _, event := range newEvents() {
		if len(event) < 270 || len(event) > 330 {
			t.Fatalf("%d bytes: %s", len(event), event)
		}
	}
}
