package engine

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/chapters/11/engine/internal/reference"
	"cudatour/chapters/11/internal/relative"
	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator"
	"cudatour/common/harness"
	"cudatour/common/kernel"
	"cudatour/common/problem"
	"cudatour/common/problem/attention"
	"cudatour/common/shape"
	"cudatour/common/toolchain"
	"cudatour/common/toolchain/toolchaintest"
)

// checking is an emulator that looks for races and uninitialised values.
func checking(t *testing.T, arch device.Arch, seed uint64) *harness.Bench {
	t.Helper()
	dev, err := emulator.New(emulator.Options{Arch: arch, SMs: 2, Seed: seed})
	require.NoError(t, err)
	return &harness.Bench{Device: dev, Tools: toolchaintest.Compiler(t)}
}

func TestBothFamiliesFollowFloat64OnEveryKindOfCard(t *testing.T) {
	for seed, arch := range []device.Arch{device.SM75, device.SM86, device.SM90, device.SM120} {
		for _, m := range []*Model{Toy(), toyMixture} {
			b, prompt := checking(t, arch, uint64(seed)), bytesOf(toyPrompt)
			run, err := m.Start(b.Device, b.Tools, prompt, toyTokens, Sampling{})
			require.NoError(t, err)
			exact, err := m.inFloat64(len(prompt) + toyTokens)
			require.NoError(t, err)
			_, worst, err := follow(run, exact, prompt)
			require.NoError(t, err)
			assert.Less(t, worst, prefillBound, "%v on %s", m, arch)
			if m == toyMixture {
				assert.Greater(t, exact.Closest, prefillBound, "a GPU's rounding could choose another expert")
			}
			_, err = run.Next()
			assert.ErrorContains(t, err, "all the tokens")
			assert.NoError(t, run.Close())
		}
	}
}

func TestTheDevicesReferenceIsTheHostsTwin(t *testing.T) {
	b, p := checking(t, device.SM90, 0), reference.Decode
	c := problem.Case{Shape: p.Tests[1].With(shape.Of("length=131")), Dataset: problem.Random, Seed: 3}
	inputs := map[string][]float64{}
	prepared, err := kernel.Kernel{Prepare: func(e *kernel.Env) kernel.Enqueue {
		for _, o := range p.Operands(c) {
			if o.Role == device.Input {
				inputs[o.Name] = o.Type.Decode(o.Bytes(c))
				filled(e, o.Name, o.Type, inputs[o.Name], o.Dims...)
			} else {
				e.Alloc(problem.Want(o.Name), device.F64, o.Dims...)
				e.Alloc(problem.Bound(o.Name), device.F32, o.Dims...)
			}
		}
		return kernel.Sequence(p.DeviceReference(e), func() error {
			for name, want := range p.Reference(c, inputs) {
				for buffer, values := range map[string][]float64{problem.Want(name): want.Want, problem.Bound(name): want.Bound} {
					got, err := (&Run{device: b.Device}).read(e.Buffer(buffer))
					require.NoError(t, err)
					for i := range values {
						require.LessOrEqual(t, math.Abs(got[i]-values[i]), 1e-11, "%s[%d]", buffer, i)
					}
				}
			}
			return nil
		})
	}}.Bind(b.Device, b.Tools, c.Shape)
	require.NoError(t, err)
	require.NoError(t, prepared.Enqueue())

	_, err = b.CheckLarge(p, inOneKernel, c) // as a GPU checks the timed shape
	assert.NoError(t, err)
}

var inLaunches, inOneKernel = decoding.Kernels[2], decoding.Kernels[3]

// mutated changes one piece of the engine's sources.
type mutated struct {
	kernel.Tools
	from, to string
}

func (m mutated) Compile(r toolchain.Request) (*toolchain.Compiled, error) {
	r.Text, r.Headers = strings.Replace(r.Text, m.from, m.to, 1), maps.Clone(r.Headers)
	for name, text := range r.Headers {
		r.Headers[name] = strings.Replace(text, m.from, m.to, 1)
	}
	return m.Tools.Compile(r)
}

func TestTheBoundRejectsPlausibleMistakes(t *testing.T) {
	for mistake, change := range map[string][2]string{
		"the token does not see itself":   {"if (threadIdx.x < LANES) softmax.add(", "if (threadIdx.x < LANES && past == 0) softmax.add("},
		"heads are grouped the other way": {"key_head = head / (n.queries / n.keys)", "key_head = head % n.keys"},
		"the last cached key is lost":     {"key + i * ROUND < past ? score", "key + i * ROUND < past - 1 ? score"},
		"the MLP is rounded to BF16":      {"inner[i] = swiglu(sums[0], sums[1])", "inner[i] = bf16(swiglu(sums[0], sums[1]))"},
	} {
		b, p := checking(t, device.SM90, 0), reference.Decode
		b.Tools = mutated{b.Tools, change[0], change[1]}
		_, err := b.Check(p, inLaunches, problem.Case{Shape: p.Tests[1].With(shape.Of("length=1024")), Dataset: problem.Random})
		findings, ok := errors.AsType[diag.Findings](err)
		require.True(t, ok, "%s: %v", mistake, err)
		assert.Equal(t, diag.WrongResult, findings[0].Kind, mistake)
	}
}

// draws runs the sampler alone, at that many positions.
func draws(t *testing.T, logits []float64, s Sampling, count int) (tokens []int) {
	t.Helper()
	b := checking(t, device.SM90, 1)
	prepared, err := kernel.Kernel{Prepare: func(e *kernel.Env) kernel.Enqueue {
		next := e.Alloc("next", device.I32, 1)
		return kernel.Sequence(e.Launch(device.Launch{
			Function: load(e, map[string][]string{"tokens.cu": {"embed", "sample"}})["sample"], Grid: device.Dim(1), Block: device.Dim(samplerThreads),
			Args: []any{filled(e, "logits", device.F32, logits, len(logits)), len(logits), float32(s.Temperature), float32(s.TopP), s.Seed,
				filled(e, "position", device.I32, []float64{0}, 1), next},
		}), func() error {
			token, err := (&Run{device: b.Device}).read(next)
			tokens = append(tokens, int(token[0]))
			return err
		})
	}}.Bind(b.Device, b.Tools, nil)
	require.NoError(t, err)
	for range count {
		require.NoError(t, prepared.Enqueue())
	}
	return tokens
}

func TestTokensAreDrawnAsTheirProbabilitiesSay(t *testing.T) {
	const count = 250
	var logits []float64
	for _, probability := range []float64{0.15, 0.5, 0.05, 0.3} {
		logits = append(logits, 100+math.Log(probability))
	}
	for s, shares := range map[Sampling][]float64{
		{Temperature: 1, TopP: 1}:      {0.15, 0.5, 0.05, 0.3},
		{Temperature: 1, TopP: 0.79}:   {0, 0.5 / 0.8, 0, 0.3 / 0.8},
		{Temperature: 0.5, TopP: 0.95}: {0.0225 / 0.3625, 0.25 / 0.3625, 0, 0.09 / 0.3625},
	} {
		seen := make([]float64, len(logits))
		for _, token := range draws(t, logits, s, count) {
			seen[token]++
		}
		for token, share := range shares {
			assert.LessOrEqual(t, math.Abs(seen[token]-count*share), 3.5*math.Sqrt(count*share*(1-share)), "token %d with %v", token, s)
		}
	}
}

func TestTheSamplerAtItsEdges(t *testing.T) {
	wide := make([]float64, 20_011)
	wide[17_000], wide[20_010] = 3, 3
	assert.Equal(t, []int{17_000}, draws(t, wide, Sampling{}, 1), "the first of equals")
	assert.Subset(t, []int{17_000, 20_010}, draws(t, wide, Sampling{Temperature: 1, TopP: 1e-6}, 3))
	seeded := func(seed uint64) []int { return draws(t, wide[:100], Sampling{1, 1, seed}, 4) }
	assert.Equal(t, seeded(1), seeded(1))
	assert.NotEqual(t, seeded(1), seeded(2))
	for _, s := range []Sampling{{}, {Temperature: 1, TopP: 0.5}} {
		assert.Equal(t, []int{-1}, draws(t, []float64{math.NaN(), math.NaN()}, s, 1))
	}
}

func TestWeightsThatAreNotNumbersAreReported(t *testing.T) {
	for _, sound := range []*Model{Toy(), toyMixture} {
		damaged, b := *sound, checking(t, device.SM80, 0)
		damaged.read = func(w checkpoint.Weight, write func([]byte) error) error {
			if w.Name == checkpoint.AttentionOut {
				return write(slices.Repeat([]byte{0xff}, 2*w.Count()))
			}
			return sound.read(w, write)
		}
		run, err := damaged.Start(b.Device, b.Tools, []int{1, 2}, 2, Sampling{})
		require.NoError(t, err)
		_, err = run.Next()
		assert.ErrorContains(t, err, "logits are not numbers")
	}
}

func TestACaptureIsWhatALayersAttentionSaw(t *testing.T) {
	b, m, prompt := checking(t, device.SM90, 0), Toy(), bytesOf(toyPrompt)
	exact, err := m.inFloat64(len(prompt))
	require.NoError(t, err)
	for position, token := range prompt {
		exact.Step(token, position)
	}
	for layer := range m.Layers() {
		a, err := m.Capture(b.Device, b.Tools, prompt, layer)
		require.NoError(t, err)
		assert.Less(t, relative.Error(a.K, exact.Keys[layer*len(a.K):][:len(a.K)]), prefillBound)
		assert.Less(t, relative.Error(a.V, exact.Values[layer*len(a.V):][:len(a.V)]), prefillBound)
		c := problem.Case{Dataset: problem.Random, Shape: attentionShape(m.config, a.Tokens)}
		want := attention.Dense.Reference(c, map[string][]float64{"Q": a.Q, "K": a.K, "V": a.V})["O"]
		require.Len(t, a.O, a.Heads*a.Tokens*a.Dim)
		for i, got := range a.O {
			require.LessOrEqual(t, math.Abs(got-want.Want[i]), want.Bound[i])
		}
	}
	_, err = m.Capture(b.Device, b.Tools, prompt, 2)
	assert.ErrorContains(t, err, "there is no layer 2")
}

func TestAModelThatADeviceCannotHoldIsRefusedBeforeItIsRead(t *testing.T) {
	large := &Model{config: reference.ConfigOf(timedModel.With(shape.Of("mlp=28672")))}
	_, err := large.Emulator("")
	assert.ErrorContains(t, err, "the emulator holds 4: it needs a GPU")
	b := checking(t, device.SM75, 0)
	_, err = large.Start(b.Device, b.Tools, []int{1}, 1, Sampling{})
	assert.ErrorContains(t, err, "vectors of 28672 values, and the shared memory of sm_75 holds 16128")
	large.config.MLP = 8192
	_, err = large.Start(b.Device, b.Tools, []int{1}, 1, Sampling{})
	assert.ErrorContains(t, err, "weights take 2.30 GiB, and the emulator has 0.25")
	long := &Model{config: Toy().config}
	long.config.Context = 1 << 24
	_, err = long.Start(b.Device, b.Tools, []int{1}, 1<<24-1, Sampling{})
	assert.ErrorContains(t, err, "the cache of 16777216 tokens takes 20.00 GiB")
}
