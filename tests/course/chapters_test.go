package course

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/common/device"
	"cudatour/common/report"
	"cudatour/internal/bench"
	"cudatour/internal/course"
	"cudatour/tests/internal/built"
)

func TestEveryChapterPassesOnTheEmulatorWithTheRecordedTraffic(t *testing.T) {
	t.Parallel()
	document, err := os.ReadFile("../../benchmarks/results/emulator.json")
	require.NoError(t, err)
	file, err := bench.Parse(document)
	require.NoError(t, err)
	for _, c := range course.Chapters {
		t.Run(c.ID(), func(t *testing.T) {
			t.Parallel()
			result := run(t, "run", c.ID(), "--json")
			require.Zero(t, result.Status, result.Stdout+result.Stderr)
			record := file.Best(c.ID())
			require.NotNil(t, record, "run `make record`")
			rows, recorded := decode(t, result.Stdout).Rows, record.Rows
			assert.Empty(t, bench.Worsened(c, record, rows), "if that is meant, run `make record`")
			require.Len(t, rows, len(c.Kernels()))
			require.Len(t, recorded, len(rows), "run `make record`")
			for i, k := range c.Kernels() {
				row := rows[i]
				assert.Equal(t, map[bool]report.Status{false: report.Pass, true: report.Skip}[k.GPUOnly], row.Status, k.Name)
				assert.Equal(t, device.Emulator, row.Device)
				assert.Nil(t, row.TimeUS)
				assert.Nil(t, row.TargetMet)
				assert.Equal(t, traffic(recorded[i]), traffic(row), "%s: run `make record`", k.Name)
			}
		})
	}
}

func TestEveryVariantIsRightOnTheEmulator(t *testing.T) {
	t.Parallel()
	checked := map[string]bool{} // later chapters bring kernels back for comparison
	for _, c := range course.Chapters {
		for _, k := range c.Kernels() {
			if identity := fmt.Sprintf("%s %p", k.Name, k.Variants); k.Variants != nil && !checked[identity] {
				checked[identity] = true
				t.Run(c.ID()+"/"+k.Name, func(t *testing.T) {
					if k.Name == "dsa-hopper" || k.Name == "layer-hopper" {
						t.Skip("its variants only pair those of other rows, which are checked here; the chapter's run checks its first")
					}
					t.Parallel()
					result := run(t, "run", c.ID(), "--check", "--kernel", k.Name)
					assert.Zero(t, result.Status, result.Stdout+result.Stderr)
					assert.NotContains(t, result.Stdout, ": 0 passed")
				})
			}
		}
	}
}

// traffic holds the counts that do not depend on the compiler's version.
func traffic(r report.Row) []int64 {
	if c := r.Counters; c != nil {
		return []int64{c.GlobalStoreSectors, c.BulkLoadBytes, c.BulkStoreBytes, c.TensorFLOPs}
	}
	return nil
}

func TestChaptersSuitOtherCards(t *testing.T) {
	for _, arch := range []string{"sm_75", "sm_86", "sm_120"} {
		result := run(t, "run", "01", "--arch", arch)
		assert.Zero(t, result.Status, result.Stdout)
		result = run(t, "run", "02", "--arch", arch, "--kernel", "convolve-registers,uniform-per-lane")
		assert.Zero(t, result.Status, result.Stdout)
		result = run(t, "run", "05", "--arch", arch, "--kernel", "naive,tma", "--shape", "M=16,N=16,K=16")
		assert.Zero(t, result.Status, result.Stdout)
		assert.Contains(t, result.Stdout, "tma: checked on the emulator as sm_90a, since "+arch+" cannot run it")
		assert.NotContains(t, result.Stdout, "naive: checked")
	}
}

func TestAShapeThatAKernelRefusesIsSkippedWithTheReason(t *testing.T) {
	args := []string{"run", "5", "--kernel", "persistent", "--shape", "K=100"}
	result := run(t, args...)
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stdout, "counted at M=256,N=512,K=100")
	assert.Contains(t, result.Stdout, "needs K to be a multiple of 16")
	assert.Equal(t, 1, run(t, append(args, "--strict")...).Status)
}

func TestTheSameSeedGivesTheSameDocument(t *testing.T) {
	document := func(seed string) string {
		return run(t, "run", "05", "--kernel", "grouped", "--json", "--seed", seed).Stdout
	}
	first := document("8")
	assert.Equal(t, first, document("8"))
	assert.NotEqual(t, first, document("9"))
}

func TestAChaptersOwnBinaryDoesTheSame(t *testing.T) {
	binary, err := built.Build(t.TempDir(), "cudatour/chapters/01")
	require.NoError(t, err)
	args := []string{"--kernel", "hello,vectorised,off-by-one"}
	result := built.Run(t, binary, noGPU, args...)
	assert.Equal(t, run(t, append([]string{"run", "01"}, args...)...).Stdout, result.Stdout)
	assert.Contains(t, result.Stdout, "No GPU: ")
	assert.Contains(t, result.Stdout, "Hello from thread 2 of block 1: number 5 of the grid")
	assert.Regexp(t, `mistakes\.cu:\d+: out-of-bounds: .*out\[100\]`, result.Stdout)
}

func TestTheBareExample(t *testing.T) {
	binary, err := built.Build(t.TempDir(), "cudatour/chapters/01/bare")
	require.NoError(t, err)
	result := built.Run(t, binary, nil)
	assert.Zero(t, result.Status, result.Stderr)
	assert.Contains(t, result.Stdout, "c[999] = 999 + 1998 = 2997")
}
