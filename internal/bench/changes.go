package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudatour/common/chapter"
	"cudatour/common/report"
	"cudatour/common/shape"
	"cudatour/internal/course"
)

// docs/benchmarks.md gives the rules that these belong to.
const (
	betweenRuns    = 0.015
	standardErrors = 3
	// medianError times the interquartile range over √n is the standard error of the median of n normal samples.
	medianError = 1.2533 / 1.349
	// fewestSamples is what the timer takes at least. It stands in where a record does not say.
	fewestSamples = 3
	// A spinning kernel's loads depend on the scheduler, and any kernel's instructions on the compiler.
	countSlack, instructionSlack = 0.02, 0.10
)

type verdict string

const (
	same       verdict = "same"
	better     verdict = "better"
	cardSlowed verdict = "baseline-slower-too"
	added      verdict = "new"
	worse      verdict = "worse"
	nowWrong   verdict = "wrong"
	vanished   verdict = "vanished"
)

// rowChange is what became of a row, or of a whole chapter if it names no kernel.
type rowChange struct {
	Chapter    string      `json:"chapter"`
	Problem    string      `json:"problem,omitempty"`
	Kernel     string      `json:"kernel,omitempty"`
	Shape      shape.Shape `json:"shape,omitempty"`
	Verdict    verdict     `json:"verdict"`
	Regression bool        `json:"regression"`
	Detail     string      `json:"detail,omitempty"`
	OldUS      *float64    `json:"old_us,omitempty"`
	NewUS      *float64    `json:"new_us,omitempty"`
	// Noise is the share by which the time may differ and still be the same.
	Noise float64 `json:"noise,omitempty"`
}

// note adds a finding. The gravest decides the verdict.
func (c *rowChange) note(v verdict, format string, args ...any) {
	gravity := []verdict{same, better, cardSlowed, added, worse, nowWrong, vanished}
	if slices.Index(gravity, v) > slices.Index(gravity, c.Verdict) {
		c.Verdict, c.Regression = v, slices.Index(gravity, v) >= slices.Index(gravity, worse)
	}
	c.Detail = strings.TrimPrefix(c.Detail+"; "+fmt.Sprintf(format, args...), "; ")
}

// Worsened says which of a chapter's headline kernels do worse in some rows than in their record, and how.
func Worsened(c *chapter.Chapter, recorded *Record, rows []report.Row) (lines []string) {
	declared, before := headlines(c), *recorded
	before.Rows = slices.DeleteFunc(slices.Clone(before.Rows), func(row report.Row) bool {
		return !slices.ContainsFunc(declared, func(h chapter.TimedRow) bool { return isRowOf(h, row) })
	})
	for _, found := range changesOf(&before, &Record{All: true, Rows: rows}) {
		if found.Regression {
			lines = append(lines, found.Kernel+": "+found.Detail)
		}
	}
	return lines
}

// changesOf holds a chapter's later record against its earlier one, from the same card.
func changesOf(before, after *Record) (changes []rowChange) {
	changeOf := func(row report.Row) rowChange {
		return rowChange{Chapter: before.Chapter, Problem: row.Problem, Kernel: row.Kernel, Shape: row.Shape, Verdict: same}
	}
	unmatched, wasRun := slices.Clone(after.Rows), expected(before, after)
	for _, old := range before.Rows {
		change := changeOf(old)
		i := slices.IndexFunc(unmatched, sameRowAs(old))
		switch {
		case i >= 0:
			change.compare(withSpreadOfMean(old, before.Rows), withSpreadOfMean(unmatched[i], after.Rows))
			unmatched = slices.Delete(unmatched, i, i+1)
		case old.Status != report.Pass || !wasRun(old) || hasFailed(unmatched, old): // the failure has a change of its own
			continue
		default:
			change.note(vanished, "NEW has no such row")
		}
		changes = append(changes, change)
	}
	for _, row := range unmatched {
		change := changeOf(row)
		if row.Status == report.Fail && !hasFailed(before.Rows, row) {
			change.note(nowWrong, "%s", why(row))
		} else {
			change.note(added, "OLD has no such row")
		}
		changes = append(changes, change)
	}
	if after.Error != "" {
		change := changeOf(report.Row{})
		change.note(vanished, "%s", after.Error)
		changes = append(changes, change)
	}
	return changes
}

// expected tells the rows that the later run should have had. A run of the headline kernels need not have the others.
func expected(before, after *Record) func(report.Row) bool {
	chapters, unknown := course.Choose([]string{before.Chapter})
	if after.All || !before.All || unknown != nil {
		return func(report.Row) bool { return true }
	}
	declared := chapters[0].TimedRows(false)
	return func(row report.Row) bool {
		return row.Target != nil || slices.ContainsFunc(declared, func(d chapter.TimedRow) bool { return isRowOf(d, row) })
	}
}

// sameKernel allows for a row whose worker crashed, which names no problem.
func sameKernel(row report.Row, problem, kernel string) bool {
	return row.Kernel == kernel && (row.Problem == problem || row.Problem == "" || problem == "")
}

func hasFailed(rows []report.Row, like report.Row) bool {
	return slices.ContainsFunc(rows, func(row report.Row) bool {
		return row.Status == report.Fail && sameKernel(row, like.Problem, like.Kernel)
	})
}

func why(row report.Row) string {
	if len(row.Findings) > 0 {
		return row.Findings[:1].Error()
	}
	return cmp.Or(strings.Join(row.Notes, "; "), "its status is "+string(row.Status))
}

func (c *rowChange) compare(old, now report.Row) {
	switch {
	case now.Status == report.Fail && old.Status != report.Fail:
		c.note(nowWrong, "%s", why(now))
	case old.Status != report.Pass && now.Status == report.Pass:
		c.note(better, "it passes now")
	case old.Status != report.Pass:
	case now.Status == report.Skip:
		c.note(vanished, "it was skipped: %s", why(now))
	case old.TimeUS != nil && now.TimeUS == nil || old.Counters != nil && now.Counters == nil:
		c.note(vanished, "it is no longer measured")
	default:
		if old.TimeUS != nil {
			c.compareTimes(old, now)
		}
		c.compareCounts(old, now)
	}
}

// uncertainty is the standard error of a row's median, or of its baseline's, as a share of it.
func uncertainty(row report.Row, spread float64) float64 {
	return medianError * spread / math.Sqrt(float64(cmp.Or(row.Samples, fewestSamples)))
}

func baselineUncertainty(row report.Row) float64 {
	return uncertainty(row, cmp.Or(row.BaselineSpread, row.Spread))
}

// withSpreadOfMean gives a sweep's mean, which records no spread, those that yield its standard errors as one sample.
func withSpreadOfMean(mean report.Row, rows []report.Row) report.Row {
	if mean.MeanOf <= 0 {
		return mean
	}
	var own, theirs float64
	for _, row := range rows {
		if row.Kernel == mean.Kernel && row.Problem == mean.Problem {
			own, theirs = math.Hypot(own, uncertainty(row, row.Spread)), math.Hypot(theirs, baselineUncertainty(row))
		}
	}
	scale := medianError * float64(mean.MeanOf)
	mean.Samples, mean.Spread, mean.BaselineSpread = 1, own/scale, theirs/scale
	return mean
}

func (c *rowChange) compareTimes(old, now report.Row) {
	own := math.Hypot(uncertainty(old, old.Spread), uncertainty(now, now.Spread))
	c.OldUS, c.NewUS, c.Noise = old.TimeUS, now.TimeUS, betweenRuns+standardErrors*own
	slowdown := *now.TimeUS / *old.TimeUS
	detail := fmt.Sprintf("%.1f to %.1f µs, %+.1f%% with noise of %.1f%%", *old.TimeUS, *now.TimeUS, 100*(slowdown-1), 100*c.Noise)
	switch {
	case 1/slowdown > 1+c.Noise:
		c.note(better, "%s", detail)
	case slowdown <= 1+c.Noise:
	case old.BaselineUS == nil || now.BaselineUS == nil || old.Baseline == nil || now.Baseline == nil || *old.Baseline != *now.Baseline:
		c.note(worse, "%s", detail)
	default:
		// The baseline took turns with the kernel, so it shows what the card itself has lost.
		v, card := worse, *now.BaselineUS / *old.BaselineUS
		noise, theirs := c.Noise, math.Hypot(baselineUncertainty(old), baselineUncertainty(now))
		if card > 1+standardErrors*theirs { // the errors of a baseline that has not moved excuse nothing
			noise = betweenRuns + standardErrors*math.Hypot(own, theirs)
		}
		if slowdown/card <= 1+noise {
			v = cardSlowed
		}
		c.note(v, "%s; the baseline %+.1f%%", detail, 100*(card-1))
	}
}

// cost is a count that a better kernel has less of.
type cost struct {
	name  string
	count int64
	slack float64
}

// costs has those that both devices give first.
func costs(row report.Row) []cost {
	var spilled int
	for _, launch := range row.Launches {
		spilled = max(spilled, launch.SpillStoreBytes, launch.SpillLoadBytes)
	}
	all := []cost{{"spilled bytes", int64(spilled), 0}, {"kept bytes", int64(row.KeptBytes), 0}}
	if c := row.Counters; c != nil {
		all = append(all, []cost{
			{"load requests", c.GlobalLoadRequests, countSlack}, {"load sectors", c.GlobalLoadSectors, countSlack},
			{"store requests", c.GlobalStoreRequests, countSlack}, {"store sectors", c.GlobalStoreSectors, countSlack},
			{"bank conflicts", c.SharedLoadConflicts + c.SharedStoreConflicts, countSlack},
			{"global atomics", c.GlobalAtomicRequests, countSlack}, {"TMA bytes", c.BulkLoadBytes + c.BulkStoreBytes, countSlack},
			{"tensor FLOPs", c.TensorFLOPs, countSlack},
			{"shared requests", c.SharedLoadRequests + c.SharedStoreRequests, instructionSlack}, {"instructions", c.Instructions, instructionSlack},
		}...)
	}
	return all
}

func (c *rowChange) compareCounts(old, now report.Row) {
	later := costs(now)
	for i, was := range costs(old) {
		detail := fmt.Sprintf("%s %s to %s", was.name, report.Grouped(was.count), report.Grouped(later[i].count))
		if float64(later[i].count) > float64(was.count)*(1+was.slack) {
			c.note(worse, "%s", detail)
		} else if float64(was.count) > float64(later[i].count)*(1+was.slack) {
			c.note(better, "%s", detail)
		}
	}
}

func sameRowAs(old report.Row) func(report.Row) bool {
	return func(row report.Row) bool {
		return row.Kernel == old.Kernel && row.Problem == old.Problem && row.Shape.SameSizes(old.Shape)
	}
}
