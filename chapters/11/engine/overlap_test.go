package engine

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/common/device"
	"cudatour/common/kernel"
	"cudatour/common/report"
	"cudatour/common/toolchain"
	"cudatour/common/toolchain/toolchaintest"
)

// capturing makes graphs on the emulator, and refuses to capture the launches that `refuses` picks.
type capturing struct {
	device.Device
	refuses  func(device.Launch) bool
	captured *replay
	graphs   []*replay
}

type replay struct {
	dev      device.Device
	launches []device.Launch
	closed   bool
}

func (c *capturing) Launch(l device.Launch) error {
	switch {
	case c.captured == nil:
		return c.Device.Launch(l)
	case c.refuses(l):
		return errors.New("not supported")
	}
	c.captured.launches = append(c.captured.launches, l)
	return nil
}

func (c *capturing) NewGraph(nodes []device.Node) (device.Graph, error) {
	graph := &replay{dev: c.Device}
	c.captured = graph
	err := nodes[0].Enqueue()
	if c.captured = nil; err == nil {
		c.graphs = append(c.graphs, graph)
	}
	return graph, err
}

func (r *replay) Launch() error {
	for _, l := range r.launches {
		if err := r.dev.Launch(l); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) Close() error {
	r.closed = true
	return nil
}

func TestAGraphRunsInTurnIfTheDriverRefusesTheOverlap(t *testing.T) {
	defer func() { warnings = os.Stderr }()
	var texts [][]int
	for _, old := range []bool{false, true} {
		b, said := checking(t, device.SM90, 0), new(strings.Builder)
		dev := &capturing{Device: b.Device, refuses: func(l device.Launch) bool { return old && l.Overlaps }}
		warnings = said
		run, err := toyMixture.Start(dev, b.Tools, []int{1}, 3, Sampling{})
		require.NoError(t, err)
		var text []int
		for range 3 {
			token, err := run.Next()
			require.NoError(t, err)
			text = append(text, token)
		}
		texts = append(texts, text)
		require.NoError(t, run.Close())
		require.Len(t, dev.graphs, 1)
		for i, l := range dev.graphs[0].launches {
			assert.Equal(t, !old && i > 0, l.Overlaps, "launch %d", i)
		}
		assert.True(t, dev.graphs[0].closed)
		assert.Equal(t, old, strings.Contains(said.String(), "so they run in turn: not supported"))
	}
	assert.Equal(t, texts[0], texts[1])

	b := checking(t, device.SM90, 0)
	_, err := Toy().Start(&capturing{Device: b.Device, refuses: func(device.Launch) bool { return true }}, b.Tools, []int{1}, 3, Sampling{})
	assert.ErrorContains(t, err, "not supported")
}

func TestARowSaysSoIfItsOverlappedVariantsRunInTurn(t *testing.T) {
	for _, old := range []bool{false, true} {
		b, p := checking(t, device.SM90, 0), decoding.Problem
		b.Device = &capturing{Device: b.Device, refuses: func(l device.Launch) bool { return old && l.Overlaps }}
		tuned, first := inLaunches, p.Cases(1, p.Tests[0])[0]
		overlapped, err := b.Check(p, tuned, first)
		require.NoError(t, err)
		fastest, err := b.Check(p, tuned.As(kernel.Variant{Prepare: oneStep(inTurn, asGraph)}), first)
		var row report.Row
		require.NoError(t, row.Judge(overlapped.Then(fastest), err))
		var document strings.Builder
		require.NoError(t, report.WriteJSON(&document, row))
		assert.Equal(t, old, strings.Contains(document.String(), "so they run in turn: not supported"))
	}
}

// compileDecoder has the tools compile a step's kernels for sm_90.
func compileDecoder(t *testing.T, tools kernel.Tools) {
	t.Helper()
	_, err := kernel.Kernel{Prepare: func(e *kernel.Env) kernel.Enqueue {
		newDecoder(e, &network{Config: Toy().config}, inTurn, Sampling{})
		return nil
	}}.Bind(checking(t, device.SM90, 0).Device, tools, nil)
	require.NoError(t, err)
}

// listing keeps the PTX of each kernel that is compiled.
type listing struct {
	kernel.Tools
	ptx map[string]string
}

func (l listing) Compile(r toolchain.Request) (*toolchain.Compiled, error) {
	compiled, err := l.Tools.Compile(r)
	if err != nil {
		return nil, err
	}
	for name, symbol := range compiled.Symbols {
		_, rest, _ := strings.Cut(compiled.PTX, ".entry "+symbol+"(")
		l.ptx[name], _, _ = strings.Cut(rest, ".entry ")
	}
	return compiled, nil
}

// The emulator runs launches in turn, so the rule of overlap.cuh is checked on the text of the PTX.
func TestAKernelTouchesNoResultBeforeItsWait(t *testing.T) {
	access := regexp.MustCompile(`(?m)^\s*(?:@\S+\s+)?((?:ld|st|atom|red)\.\S+)`)
	harmless := regexp.MustCompile(`\.(param|shared|local)\b|^ld\.global\.nc\.L1::no_allocate`) // the last is Chunk::load
	broken := func(from, to string) map[string][]string {
		tools, early := listing{mutated{toolchaintest.Compiler(t), from, to}, map[string]string{}}, map[string][]string{}
		compileDecoder(t, tools)
		delete(tools.ptx, "embed") // an ordinary launch
		require.NotEmpty(t, tools.ptx)
		for name, ptx := range tools.ptx {
			before, _, waits := strings.Cut(ptx, "griddepcontrol.wait")
			assert.True(t, waits, name)
			for _, found := range access.FindAllStringSubmatch(before, -1) {
				if !harmless.MatchString(found[1]) {
					early[name] = append(early[name], strings.Split(found[1], ".")[0])
				}
			}
		}
		return early
	}
	position := []string{"ld"}
	assert.Equal(t, map[string][]string{"attend<8>": position, "attend<16>": position}, broken("", ""))
	assert.Contains(t, broken("wait_for_last_kernel();\n    gemv(ChosenColumns", "gemv(ChosenColumns"), "experts_down")
}
