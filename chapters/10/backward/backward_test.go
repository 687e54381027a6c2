package backward

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/chapters/10/forward"
	"cudatour/common/diag"
	"cudatour/common/emulator"
	"cudatour/common/harness"
	"cudatour/common/kernel"
	"cudatour/common/problem"
	"cudatour/common/problem/moe"
	"cudatour/common/shape"
	"cudatour/common/toolchain"
	"cudatour/common/toolchain/toolchaintest"
)

// onOneCluster gives a block many jobs.
func onOneCluster(t *testing.T, tools kernel.Tools, seed int) *harness.Bench {
	t.Helper()
	card, err := emulator.New(emulator.Options{SMs: 2, Seed: uint64(seed)})
	require.NoError(t, err)
	return &harness.Bench{Device: card, Tools: tools}
}

func caseOf(s string, dataset problem.Dataset) problem.Case {
	return problem.Case{Shape: shape.Of(s), Dataset: dataset, Seed: 7}
}

// manyJobs has an expert with all tokens, two with none, and pairs of tiles with and without the same expert.
var manyJobs = caseOf("T=140,d=320,n=64,E=5,K=2", problem.Hostile)

func TestEveryVariantOnEveryKindOfSchedule(t *testing.T) {
	for name, c := range map[string]problem.Case{
		"several laps of the ring":           manyJobs,
		"jobs of one step, and tiny experts": caseOf("T=9,d=64,n=64,E=11,K=2", problem.Exact),
		"all tokens on one expert":           caseOf("T=385,d=64,n=64,E=3,K=1", problem.Hostile),
		"long sums, with no row lost":        caseOf("T=449,d=64,n=64,E=1,K=1", problem.Exact),
		"whole tiles":                        caseOf("T=128,d=128,n=320,E=1,K=1", problem.Exact),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed, variant := range eachAlone(hopper) {
				_, err := onOneCluster(t, toolchaintest.Compiler(t), seed+1).Check(moe.Backward, backwardHopper.As(variant), c)
				require.NoError(t, err, variant.Name)
			}
		})
	}
}

// Between the passes, all that is not counted as kept is overwritten.
func TestTheLayerKeepsOnlyXAndHAndTheRouting(t *testing.T) {
	c := caseOf("T=150,d=64,n=64,E=2,K=2", problem.Random)
	s := moe.SizesOf(c.Shape)
	forgetful := hopper[0]
	forgetful.hidden = func(e *kernel.Env, w workspace) kernel.Enqueue {
		return kernel.Sequence(func() error {
			for _, name := range []string{"A", "Y", "members", "before", "counts"} {
				b := e.Buffer(name)
				require.NoError(t, e.Device.Write(b.Address, slices.Repeat([]byte{0xff}, b.Bytes())))
			}
			return nil
		}, hopper[0].hidden(e, w))
	}
	verdict, err := onOneCluster(t, toolchaintest.Compiler(t), 1).Check(moe.Training, layerHopper.As(forgetful.after(forward.Hopper[0])), c)
	require.NoError(t, err)
	assert.Greater(t, verdict.Footprint.KeptBytes, 2*s.T*s.D+4*s.T*s.K*s.N)
	assert.LessOrEqual(t, verdict.Footprint.KeptBytes, leastKept(s))
}

// mutation replaces some text of a file. Only the kernel that it is meant for is compiled again.
type mutation struct{ file, function, from, to string }

type mutant struct {
	toolchaintest.Mutant
	function string
}

func (m mutant) Compile(r toolchain.Request) (*toolchain.Compiled, error) {
	if r.Kernels[0] == m.function {
		return m.Mutant.Compile(r)
	}
	return m.Toolchain.Compile(r)
}

func (m mutation) finding(t *testing.T, p *problem.Problem, k kernel.Kernel, cases ...problem.Case) diag.Finding {
	t.Helper()
	text := folder.Source(m.file).Text
	require.Contains(t, text, m.from)
	tools := mutant{toolchaintest.Mutated(t, m.file, strings.Replace(text, m.from, m.to, 1)), m.function}
	_, err := onOneCluster(t, tools, 1).Check(p, k, cases...)
	var findings diag.Findings
	require.ErrorAs(t, err, &findings)
	return findings[0]
}

// The whole layer has the wider bounds, so it is the one to try.
func TestTheBoundsRejectPlausibleMistakes(t *testing.T) {
	for name, mistake := range map[string]struct {
		mutation
		output string
	}{
		"silu's slope is its sigmoid":   {mutation{"slopes.cuh", "hidden_gradient", "fmaf(silu, 1 - s, s)", "s"}, "dX"},
		"dS has the score in it":        {mutation{"slopes.cuh", "hidden_gradient", "A, dA * A", "A, weighed_dA * A"}, "dS"},
		"dW2 lacks the score":           {mutation{"slopes.cuh", "hidden_gradient", "score * A", "A"}, "dW2"},
		"an expert's last row is lost":  {mutation{"01_plain.cu", "weight_gradient", "offsets[expert + 1] - first", "offsets[expert + 1] - first - 1"}, "dW1"},
		"an empty expert is left alone": {mutation{"01_plain.cu", "weight_gradient", "dW += ", "if (offsets[expert + 1] == first) return; dW += "}, "dW1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			finding := mistake.finding(t, moe.Training, layerPlain, moe.Training.Cases(1, shape.Of("T=37,d=24,n=16,E=5,K=2"))...)
			assert.Contains(t, []diag.Kind{diag.WrongResult, diag.UnwrittenOutput}, finding.Kind)
			assert.Contains(t, finding.Message, mistake.output)
			if finding.Kind == diag.UnwrittenOutput {
				assert.Equal(t, folder.Source(mistake.file).File, finding.File)
			}
		})
	}
}

func TestRemovingABarrierOrWaitIsAFinding(t *testing.T) {
	const hidden, weights = "hidden_gradient", "weight_gradient<true>"
	for _, m := range []mutation{
		{"boxes.cuh", hidden, "ring.empty[at.stage].wait(at.lap ^ 1);", ""},
		{"boxes.cuh", hidden, "stage++) writer.next();", "stage++);"},
		{"02_hidden.cu", hidden, "full.arrive();", ""},
		{"04_weights.cu", weights, "arrive_after_cp_async(landed);", "landed.arrive();"},
		{"transposing_outbox.cuh", weights, "tma_store_wait_read<0>();", "{}"},
		{"transposing_outbox.cuh", weights, "fence_proxy_async();", ""},
	} {
		t.Run(fmt.Sprint(m.file, " ", m.from), func(t *testing.T) {
			t.Parallel()
			// A wrong result would be luck. The emulator must see the hazard itself.
			assert.Contains(t, []diag.Kind{diag.Race, diag.Deadlock, diag.UninitializedRead, diag.OutOfBounds}, m.finding(t, moe.Backward, backwardHopper, manyJobs).Kind)
		})
	}
}

func TestFreeingAPieceWithoutAFenceIsARace(t *testing.T) {
	text, err := os.ReadFile("../forward/consumer.cuh")
	require.NoError(t, err)
	tools := mutant{toolchaintest.Mutated(t, "consumer.cuh", strings.Replace(string(text), "fence_proxy_async();", "", 1)), "hidden_gradient"}
	_, err = onOneCluster(t, tools, 1).Check(moe.Backward, backwardHopper, manyJobs)
	require.ErrorContains(t, err, "a load that may not have returned")
}
