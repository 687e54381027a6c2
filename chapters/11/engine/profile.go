package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/chapters/11/engine/internal/reference"
	"cudatour/common/chapter"
	"cudatour/common/device"
	"cudatour/common/kernel"
	"cudatour/common/problem"
	"cudatour/common/report"
)

// part is a kind of launch in a step.
type part struct {
	name  string
	times int // in a step
	bytes int // that it cannot do without
	run   kernel.Enqueue
}

// profile takes a step apart. A GPU times each kind of launch on its own, and the emulator counts what it does.
func profile(e *kernel.Env) chapter.Show {
	card, sizes := e.Device.Info(), countedModel
	if card.Kind == device.GPU {
		sizes = timedModel
	}
	whole := reference.ConfigOf(sizes)
	m := &Model{config: whole, read: repeating}
	m.config.Layers = 1
	n := m.place(e, whole.Context, whole.Context-1)
	for _, b := range []device.Buffer{n.keys, n.values, n.token} {
		if e.OK() {
			e.Check(e.Device.Fill(b.Address, 0, b.Bytes()))
		}
	}
	var parts []part
	for _, s := range newDecoder(e, n, inTurn, Sampling{}).stages(e) {
		p := part{name: s.name, times: whole.Layers, bytes: neededBy(s.name, n), run: e.Launch(s.launch)}
		if slices.Contains([]string{"embed", "logits", "sample"}, s.name) {
			p.times = 1
		}
		parts = append(parts, p)
	}
	return func(lab chapter.Lab) (string, error) {
		measure := timeParts
		if card.Kind == device.Emulator {
			measure = countParts
		}
		text, err := measure(lab, parts)
		return fmt.Sprintf("At %v:\n%s", sizes, text), err
	}
}

// repeating gives a weight one random piece over and over, which is quick and no different to a kernel.
func repeating(w checkpoint.Weight, write func([]byte) error) error {
	const pieceValues = 1 << 20
	piece := problem.In(w.Name, device.BF16, reference.Fill(w), min(w.Count(), pieceValues)).Bytes(problem.Case{})
	for left := w.Count() * device.BF16.Size(); left > 0; left -= len(piece) {
		if err := write(piece[:min(left, len(piece))]); err != nil {
			return err
		}
	}
	return nil
}

func neededBy(stage string, n *network) int {
	return device.BF16.Size() * map[string]int{
		"embed": n.Hidden, "qkv": qkvWidth(n.Config) * n.Hidden, "attention": 2 * n.keys.Count(), "out": n.Hidden * n.Heads * n.HeadDim,
		"gate, up": 2 * n.MLP * n.Hidden, "down": n.MLP * n.Hidden, "logits": n.Vocabulary * n.Hidden, "sample": 2 * n.Vocabulary,
	}[stage]
}

// timeParts leaves the sampler to the last, since it moves the position on.
func timeParts(lab chapter.Lab, parts []part) (string, error) {
	var cells [][]string
	var totals []float64
	for _, p := range parts {
		timings, err := lab.Measure(p.run)
		if err != nil {
			return "", err
		}
		each := float64(timings[0].Median) / float64(time.Microsecond)
		totals = append(totals, each*float64(p.times))
		cells = append(cells, []string{p.name, fmt.Sprint(p.times), fmt.Sprintf("%.2f", float64(p.bytes)/1e6), fmt.Sprintf("%.1f", each),
			report.Grouped(int64(float64(p.bytes) / each / 1e3))})
	}
	return charted([]string{"launch", "in a step", "MB needed", "µs alone", "GB/s"}, cells, "the launches' time", totals)
}

func countParts(lab chapter.Lab, parts []part) (string, error) {
	const sector = 32
	var cells [][]string
	var totals []float64
	for _, p := range parts {
		counts, err := lab.Device.(device.Counting).Count(p.run)
		if err != nil {
			return "", err
		}
		c := counts.Total
		totals = append(totals, float64(p.times)*float64(c.GlobalLoadSectors))
		cells = append(cells, []string{p.name, fmt.Sprint(p.times), report.Grouped(int64(p.bytes)), report.Grouped(c.GlobalLoadSectors * sector),
			fmt.Sprintf("%.1f", float64(c.GlobalLoadSectors)/float64(c.GlobalLoadRequests)), report.Grouped(c.SharedLoadConflicts + c.SharedStoreConflicts)})
	}
	return charted([]string{"launch", "in a step", "bytes needed", "bytes loaded", "sectors a request", "bank conflicts"}, cells, "a step's loads", totals)
}

// charted is a table, and beneath it a bar for each row's share of the totals.
func charted(header []string, cells [][]string, of string, totals []float64) (string, error) {
	const width = 100
	var text strings.Builder
	err := report.Table(&text, 1, header, cells)
	sum := 0.0
	for _, total := range totals {
		sum += total
	}
	fmt.Fprintf(&text, "\nShare of %s:\n", of)
	for i, total := range totals {
		fmt.Fprintf(&text, "%-10s %5.1f%% %s\n", cells[i][0], 100*total/sum, strings.Repeat("█", int(math.Round(width*total/sum))))
	}
	return text.String(), err
}
