package engine

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/chapters/11/engine/internal/reference"
	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/problem"
	"cudatour/common/shape"
)

func TestOneKernelTakesTheModelsThatItHasRoomFor(t *testing.T) {
	hopper := checking(t, device.SM90, 0).Device.Info()
	hopper.SMs = 132
	stages := func(c checkpoint.Config, card device.Info) int {
		shared, fits := layoutFor(c, card)
		assert.Equal(t, fits, schedules(c, card)[0].persistent())
		return shared.stages
	}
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

func TestOneKernelWithTheShorterRing(t *testing.T) {
	b, p := checking(t, device.SM90, 1), reference.Decode
	sizes := shape.Of("layers=2,hidden=24,kv_heads=1,group=1,dim=72,mlp=4104,vocabulary=5,length=3")
	shared, _ := layoutFor(reference.ConfigOf(sizes), b.Device.Info())
	require.Equal(t, 8, shared.stages)
	_, err := b.Check(p, inOneKernel, problem.Case{Shape: sizes, Dataset: problem.Random})
	assert.NoError(t, err)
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
