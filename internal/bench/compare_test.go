package bench

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"cudatour/common/report"
)

func TestATimeIsHeldAgainstTheNoiseAndTheBaseline(t *testing.T) {
	timed := func(us, baseline, spread float64, samples int) report.Row {
		row := report.Row{Status: report.Pass, TimeUS: &us, Spread: spread, Samples: samples}
		if baseline > 0 {
			row.Baseline, row.BaselineUS = new("library"), &baseline
		}
		return row
	}
	for name, c := range map[string]struct {
		now  report.Row
		want verdict
	}{
		"within 1.9%":                    {timed(101.8, 100, 0.01, 100), same},
		"past it":                        {timed(102.2, 100, 0.01, 100), worse},
		"past it, alone":                 {timed(102, 0, 0.01, 100), worse},
		"with a wide spread":             {timed(104, 100, 0.1, 100), same},
		"with few samples":               {timed(103, 100, 0.01, 0), same},
		"on a slower card":               {timed(110, 109, 0.01, 100), cardSlowed},
		"by more than the card":          {timed(110, 105, 0.01, 100), worse},
		"beside a faster library":        {timed(100, 80, 0.01, 100), same},
		"slower, and the library faster": {timed(102, 99.99, 0.01, 100), worse},
		"the library a hair slower":      {timed(102.05, 100.01, 0.01, 100), worse},
		"faster":                         {timed(97, 100, 0.01, 100), better},
	} {
		change := rowChange{Verdict: same}
		change.compare(timed(100, 100, 0.01, 100), c.now)
		assert.Equal(t, c.want, change.Verdict, name)
		assert.Equal(t, c.want == worse, change.Regression, name)
	}
}

func TestAMeanIsAsNoisyAsItsRows(t *testing.T) {
	sweep := func(meanUS float64) *Record {
		point := report.Row{Kernel: "k", Status: report.Pass, TimeUS: new(100.0), Spread: 0.1, Samples: 100}
		mean := report.Row{Kernel: "k", Status: report.Pass, TimeUS: &meanUS, MeanOf: 4}
		other := report.Row{Kernel: "other", Status: report.Pass, TimeUS: new(100.0), Spread: 5}
		return &Record{Rows: []report.Row{point, point, point, point, mean, other}}
	}
	change := changesOf(sweep(100), sweep(103))[4]
	assert.InDelta(t, 0.015+0.0394/2, change.Noise, 1e-4, "four rows halve the error of one")
	assert.Equal(t, same, change.Verdict)
	assert.Equal(t, worse, changesOf(sweep(100), sweep(104))[4].Verdict)
}

func TestAStoppedRunHidesNoEarlierOne(t *testing.T) {
	file := recorded(t, "hopper")
	file.Chapters = file.Chapters[:1]
	wrong := &file.Chapters[0]
	stopped := Record{Chapter: wrong.Chapter, Status: report.Fail, Error: "stopped", Card: wrong.Card, Run: new(run), Rows: wrong.Rows[:1]}
	wrong.Status = report.Fail
	file.put(stopped)
	assert.Empty(t, file.Best("01").Error)
	finished := stopped
	finished.Error, finished.Run = "", new(run)
	file.put(finished)
	assert.Equal(t, &finished, file.Best("01"))

	file.Chapters = []Record{stopped}
	assert.Contains(t, bench("--compare", write(t, file), resultsOf("hopper")).stdout, "chapter 01 is incomplete in OLD")
}

func TestEachKindOfRegressionFails(t *testing.T) {
	for _, c := range []struct {
		kind, says string
		spoil      func(*File, *report.Row)
	}{
		{"hopper", "worse .*the baseline \\+0.0%", func(_ *File, r *report.Row) { *r.TimeUS *= 1.1 }},
		{"hopper", "wrong", func(_ *File, r *report.Row) { r.Status, r.Shape = report.Fail, r.Shape[:1] }},
		{"hopper", "skipped: no room", func(_ *File, r *report.Row) { r.Status, r.Notes = report.Skip, []string{"no room"} }},
		{"hopper", "no longer measured", func(_ *File, r *report.Row) { r.TimeUS = nil }},
		{"hopper", "NEW has no such row", func(_ *File, r *report.Row) { r.Kernel = "renamed" }},
		{"hopper", "NEW has no such chapter", func(f *File, _ *report.Row) { f.Chapters = f.Chapters[1:] }},
		{"hopper", "spilled bytes 0 to 4", func(_ *File, r *report.Row) { r.Launches[0].SpillStoreBytes = 4 }},
		{"emulator", "load sectors", func(_ *File, r *report.Row) { r.Counters.GlobalLoadSectors *= 2 }},
		{"emulator", "bank conflicts", func(_ *File, r *report.Row) { r.Counters.SharedStoreConflicts += 5000 }},
	} {
		file := recorded(t, c.kind)
		c.spoil(file, rowOf(&file.Chapters[2], "double-buffered"))
		path := write(t, file)
		got := bench("--compare", resultsOf(c.kind), path)
		assert.Equal(t, 1, got.status, c.says)
		assert.Regexp(t, c.says, got.stdout)

		var document comparison
		require.NoError(t, json.Unmarshal([]byte(bench("--compare", resultsOf(c.kind), path, "--json").stdout), &document))
		assert.Equal(t, 1, document.Regressions, c.says)
		assert.Zero(t, bench("--compare", resultsOf(c.kind), path, "05").status)
	}
}

func TestALostPeerIsNamedAndIsNoRegression(t *testing.T) {
	const says = "chapter 10 has times of PyTorch in OLD that NEW lacks"
	file := recorded(t, "hopper")
	assert.NotContains(t, bench("--compare", resultsOf("hopper"), write(t, file)).stdout, "NEW lacks")
	row := rowOf(&file.Chapters[9], "layer-hopper")
	for _, lose := range []func(){func() { row.Rival(report.PyTorch).TimeUS = 0 }, func() { row.Peers = nil }} {
		lose()
		got := bench("--compare", resultsOf("hopper"), write(t, file))
		assert.Contains(t, got.stdout, says)
		assert.Zero(t, got.status)
	}
}

func TestARunOfTheHeadlinesMustHaveThemAndNoMore(t *testing.T) {
	for _, kind := range []string{"hopper", "emulator"} {
		file := recorded(t, kind)
		record := &file.Chapters[0]
		record.All, record.Rows = false, []report.Row{*rowOf(record, "vectorised")}
		assert.Zero(t, bench("--compare", resultsOf(kind), write(t, file)).status)
		record.Rows = nil
		assert.Contains(t, bench("--compare", resultsOf(kind), write(t, file)).stdout, "fail: 1 regressed")
	}
}

func TestFilesThatCannotBeComparedAreRefused(t *testing.T) {
	moved := recorded(t, "hopper")
	moved.Chapters = slices.Clone(moved.Chapters[:3])
	moved.Chapters[0].Card.Name = "Tesla T4"
	const start = `{"schema": 1, "chapters": [{"chapter": "01", "status": "pass", "card": {"kind": "gpu", "name": "T4"}, "rows": [`
	for says, path := range map[string]string{
		"on the Tesla T4 in NEW; to compare the chapters that share a card, add: 02 03": write(t, moved),
		"on the emulator (sm_90) in NEW":                                                resultsOf("emulator"),
		"no such file":                                                                  "absent.json",
		"is a directory":                                                                t.TempDir(),
		"line 1: unexpected end":                                                        writeText(t, ""),
		"line 2: invalid character":                                                     writeText(t, "{\n,"),
		"its schema is 2, and this cudatour reads 1":                                    writeText(t, `{"schema": 2, "chapters": {}}`),
		"it names no schema":                                                            writeText(t, `null`),
		"its JSON is of the wrong kind (array)":                                         writeText(t, `[]`),
		"it has no chapters":                                                            writeText(t, `{"schema": 1, "rows": []}`),
		"names no card":                                                                 writeText(t, `{"schema": 1, "chapters": [{"chapter": "01"}]}`),
		"time_us is of the wrong kind (string)":                                         writeText(t, start+`{"time_us": "1"}]}]}`),
		"has a time outside 0.001 to 1e10 µs in row 1":                                  writeText(t, start+`{"kernel": "k", "status": "pass", "time_us": 0}]}]}`),
		"larger than the limit":                                                         "/dev/zero",
	} {
		got := bench("--compare", resultsOf("hopper"), path)
		assert.Equal(t, 2, got.status, says)
		assert.Contains(t, got.stderr, says)
	}
}

func TestAFileReadsTheSameAsWindowsSavesIt(t *testing.T) {
	data, err := os.ReadFile(resultsOf("hopper"))
	require.NoError(t, err)
	text := strings.ReplaceAll(string(data), "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{"\ufeff" + text, wide} {
		assert.Equal(t, recorded(t, "hopper"), read(t, writeText(t, saved)))
	}
}
