// Package display writes numbers, sizes, lengths of time and tables for people.
package display

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Count spells a number with its thousands apart.
func Count[N int | int64 | float64](number N) string {
	digits := strconv.FormatFloat(math.Round(float64(number)), 'f', 0, 64)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Bytes spells a size in decimal units.
func Bytes(size float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB"}
	for ; size >= 999.5 && len(units) > 1; size /= 1000 {
		units = units[1:]
	}
	if size < 9.95 && units[0] != "B" {
		return fmt.Sprintf("%.1f %s", size, units[0])
	}
	return fmt.Sprintf("%.0f %s", size, units[0])
}

// Seconds spells a length of time in its two largest units.
func Seconds(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch whole := int64(seconds); {
	case seconds == 0:
		return "0s"
	case seconds < 1:
		return fmt.Sprintf("%.0fms", seconds*1000)
	case whole < minute:
		return fmt.Sprintf("%ds", whole)
	case whole < hour:
		return fmt.Sprintf("%dm%02ds", whole/minute, whole%minute)
	case whole < day:
		return fmt.Sprintf("%dh%02dm", whole/hour, whole%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", whole/day, whole%day/hour)
	}
}

// Noun returns a regular noun in the form that goes with a number.
func Noun[N int | int64](number N, noun string) string {
	if number == 1 {
		return noun
	}
	return noun + "s"
}

// Plural spells a number, in plain digits, with its noun.
func Plural[N int | int64](number N, noun string) string {
	return fmt.Sprint(number, " ", Noun(number, noun))
}

// Some lists the first few names, and counts the rest.
func Some(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
