package config

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

func (r flowReader) start() Start {
	start := r.offsetReset()
	e := r.get("kferry.start.timestamp")
	text := trim(e.value)
	if text == "" {
		return start
	}
	at, ok := ParseTime(text)
	if !ok {
		r.refuseValue(e, TimeForms)
	}
	e.parsed = true
	return Start{Time: at}
}

// isoDuration is what Java's Duration reads, as in P1DT12H.
var isoDuration = regexp.MustCompile(`(?i)^P(?:(\d{1,5})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?$`)

func (r flowReader) offsetReset() Start {
	e := r.get("auto.offset.reset")
	text, relative := strings.CutPrefix(trim(e.value), "by_duration:")
	if !relative {
		return Start{Latest: r.choice(e, "earliest", "latest") == "latest"}
	}
	parts := isoDuration.FindStringSubmatch(text)
	if parts == nil || strings.Join(parts[1:], "") == "" {
		r.refuseValue(e, "by_duration: and an ISO 8601 duration, such as by_duration:P1DT12H")
		return Start{}
	}
	var seconds float64
	for i, unit := range []float64{24 * 60 * 60, 60 * 60, 60, 1} {
		n, _ := strconv.ParseFloat(parts[i+1], 64) // 0 if it is left out
		seconds += n * unit
	}
	const longest = 50 * 365 * 24 * 60 * 60 // further back would be before 1970, which a broker takes for something else
	e.parsed = true
	return Start{Latest: seconds == 0, Ago: time.Duration(min(seconds, longest) * float64(time.Second))}
}

// TimeForms says what ParseTime accepts.
const TimeForms = "a time with its zone, such as 2030-01-31T08:00:00Z, or milliseconds since 1970"

// ParseTime reads the time of a record.
func ParseTime(text string) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if millis, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil {
		at, err = time.UnixMilli(millis), nil
	}
	// A number of seconds, given by mistake, would fall in 1970.
	at = at.UTC()
	return at, err == nil && at.Year() >= 1980 && at.Year() <= 9999
}
