package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// goal says by what factor kferry must, and would like to, beat MirrorMaker 2. Zero is no goal.
type goal struct{ must, aim float64 }

// row is one measure of both copiers. mm2 is zero if it was left out.
type row struct {
	measure      string
	kferry, mm2  float64
	moreIsBetter bool
	goal         goal
	limit, aim   float64 // what kferry must and would like to reach, in a measure of kferry alone
}

// ratio says how many times better kferry did.
func (r row) ratio() float64 {
	if r.moreIsBetter {
		return r.kferry / r.mm2
	}
	return r.mm2 / r.kferry
}

func (r row) reaches(bound float64) bool {
	return r.kferry == bound || r.kferry > bound == r.moreIsBetter
}

func (r row) cells() []string {
	if r.mm2 == 0 {
		return []string{r.measure, number(r.kferry), "", "", verdict(r.limit, "", r.reaches(r.limit), missed), verdict(r.aim, "", r.reaches(r.aim), "not met")}
	}
	// Rounding down keeps a ratio that misses its goal from looking like one that meets it.
	shown := fmt.Sprintf("%.1fx", math.Floor(r.ratio()*10)/10)
	must := verdict(r.goal.must, "x", r.ratio() >= r.goal.must, missed)
	aim := verdict(r.goal.aim, "x", r.ratio() >= r.goal.aim, "not met")
	return []string{r.measure, number(r.kferry), number(r.mm2), shown, must, aim}
}

const missed = "**missed**"

func verdict(goal float64, unit string, met bool, otherwise string) string {
	switch {
	case goal == 0:
		return ""
	case met:
		return number(goal) + unit + " met"
	default:
		return number(goal) + unit + " " + otherwise
	}
}

// report is the lines of a Markdown table.
type report struct{ lines []string }

func (r *report) add(workload string, rows []row) {
	for _, row := range rows {
		r.lines = append(r.lines, "| "+workload+" | "+strings.Join(row.cells(), " | ")+" |")
		workload = ""
	}
}

func (r *report) print(out io.Writer) {
	if len(r.lines) > 0 {
		fmt.Fprintln(out, "| Workload | Measure | kferry | MM2 | Times better | Must reach | Aim |\n|---|---|--:|--:|--:|---|---|")
		fmt.Fprintln(out, strings.Join(r.lines, "\n"))
	}
}

// number shows three significant digits, and commas between thousands.
func number(value float64) string {
	if value < 999.5 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	unit := math.Pow(10, math.Floor(math.Log10(value))-2)
	digits := strconv.FormatFloat(math.Round(value/unit)*unit, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
