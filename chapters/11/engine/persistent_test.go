package engine

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/chapters/11/engine/internal/reference"
	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator"
	"cudatour/common/kernel"
	"cudatour/common/problem"
	"cudatour/common/shape"
)

func TestOneKernelTakesTheModelsThatItHasRoomFor(t *testing.T) {
	hopper := checking(t, device.SM90, 0).Device.Info()
	hopper.SMs = 132
	stages := func(c checkpoint.Config, card device.Info) int { return schedules(c, card)[0].ring }
	for sizes, want := range map[string]int{
		"layers=16": 12, "layers=56": 12, "layers=57": 0, "hidden=4096,dim=128,mlp=14336": 8, "hidden=8192,mlp=28672": 0,
	} {
		assert.Equal(t, want, stages(reference.ConfigOf(timedModel.With(shape.Of(sizes))), hopper), sizes)
	}
	assert.Zero(t, stages(toyMixture.config, hopper), "which weights come next depends on the router")
	assert.Zero(t, stages(Toy().config, checking(t, device.SM86, 0).Device.Info()))
	hopper.SMs = 1
	assert.Zero(t, stages(reference.ConfigOf(countedModel.With(shape.Of("hidden=520"))), hopper), "a thread keeps one value of x")
}

func TestARealModelTakesTheOneKernelOnlyOnAGPU(t *testing.T) {
	card, m := checking(t, device.SM90, 0).Device.Info(), &Model{config: reference.ConfigOf(timedModel)}
	card.SMs = 132
	assert.True(t, Toy().scheduleOn(card).persistent())
	assert.False(t, m.scheduleOn(card).persistent())
	card.Kind = device.GPU
	assert.True(t, m.scheduleOn(card).persistent())
}

func TestOneKernelAtItsEdges(t *testing.T) {
	for name, c := range map[string]struct {
		sms, ring int
		sizes     string
	}{
		"the shorter ring":                   {2, shortRing, "layers=2,hidden=24,kv_heads=1,group=1,dim=72,mlp=4104,vocabulary=5,length=3"},
		"blocks without rows or a split":     {13, longRing, "layers=2,hidden=8,kv_heads=1,group=1,dim=8,mlp=8,vocabulary=5,length=3"},
		"two tiles across the hidden vector": {5, longRing, "layers=1,hidden=2056,kv_heads=1,group=1,dim=8,mlp=8,vocabulary=5,length=3"},
	} {
		b, sizes := checking(t, device.SM90, 1), shape.Of(c.sizes)
		dev, err := emulator.New(emulator.Options{Arch: device.SM90, SMs: c.sms})
		require.NoError(t, err)
		b.Device = dev
		require.Equal(t, c.ring, longestRing(reference.ConfigOf(sizes), dev.Info()), name)
		_, err = b.Check(reference.Decode, inOneKernel, problem.Case{Shape: sizes, Dataset: problem.Random})
		assert.NoError(t, err, name)
	}
}

func TestAPaceThatWouldHangIsRefused(t *testing.T) {
	for _, s := range []schedule{paced(shortRing, 12, 12), paced(longRing, 4, 2), paced(longRing, 0, 2)} {
		p := reference.Decode
		_, err := checking(t, device.SM90, 0).Check(p, kernel.Kernel{Prepare: oneStep(s, asGraph)}, p.Cases(1, p.Tests[0])[0])
		assert.ErrorContains(t, err, "a pace needs")
	}
}

func TestTheProductsAreLaunchesIfTheDriverRefusesTheOneKernel(t *testing.T) {
	defer func() { warnings = os.Stderr }()
	config := Toy().config
	config.NormsHeads = true
	m, prompt := random(config), []int{1, 2}
	for _, refuses := range []bool{false, true} {
		b, said := checking(t, device.SM90, 0), new(strings.Builder)
		dev := &capturing{Device: b.Device, refuses: func(l device.Launch) bool { return refuses && l.Cooperative }}
		warnings = said
		run, err := m.Start(dev, b.Tools, prompt, toyTokens, Sampling{})
		require.NoError(t, err)
		exact, err := m.inFloat64(len(prompt) + toyTokens)
		require.NoError(t, err)
		_, worst, err := follow(run, exact, prompt)
		require.NoError(t, err)
		assert.Less(t, worst, prefillBound)
		require.Len(t, dev.graphs, 1)
		assert.Equal(t, !refuses, dev.graphs[0].launches[1].Cooperative)
		assert.Equal(t, refuses, strings.Contains(said.String(), "so each product is a launch: not supported"))
	}
}

func TestTheEmulatorFindsMistakesInTheOneKernel(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     diag.Kind
	}{
		{"if (!missing) return;", "return;", diag.WrongResult},
		{"sync_workers();  // All parts are there", "//", diag.Race},
		{"fence_proxy_async();  // Nothing", "//", diag.Race},
		{"ring.taken[stage].wait(ring.lap(tile) ^ 1);", "", diag.Race},
		{"ByMail::write(mail.inner() + i, swiglu(sums[0], sums[1]));", "mail.inner()[i] = swiglu(sums[0], sums[1]);", diag.Race},
	} {
		b, p := checking(t, device.SM90, 0), reference.Decode
		b.Tools = mutated{b.Tools, c.from, c.to}
		_, err := b.Check(p, inOneKernel, problem.Case{Shape: shape.Of("layers=1,hidden=40,kv_heads=1,group=4,dim=128,mlp=72,vocabulary=5,length=3"), Dataset: problem.Random})
		findings, ok := errors.AsType[diag.Findings](err)
		if assert.True(t, ok, "%s: %v", c.from, err) {
			assert.Equal(t, c.want, findings[0].Kind, c.from)
		}
	}
}

// All bits set is what the mail holds before it is written, so no result may be that NaN.
func TestWeightsWithAllBitsSetDoNotHangTheOneKernel(t *testing.T) {
	b, damaged := checking(t, device.SM90, 0), *Toy()
	damaged.read = func(w checkpoint.Weight, write func([]byte) error) error {
		return write(slices.Repeat([]byte{0xff}, 2*w.Count()))
	}
	run, err := damaged.Start(b.Device, b.Tools, []int{1}, 2, Sampling{})
	require.NoError(t, err)
	require.NoError(t, b.Device.Fill(run.prefill.token.Address, 0, run.prefill.token.Bytes()))
	run.advance = run.step // in place of the prefill, which would notice first
	_, err = run.Next()
	assert.ErrorContains(t, err, "logits are not numbers")
}
