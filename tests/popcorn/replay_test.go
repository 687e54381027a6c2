package popcorn

import (
	"crypto/sha512"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	kernels "cudatour/chapters/11/boards"
	products "cudatour/chapters/11/nvfp4"
	"cudatour/common/chapter"
	"cudatour/common/device"
	"cudatour/common/emulator"
	"cudatour/common/harness"
	"cudatour/common/kernel"
	"cudatour/common/problem"
	"cudatour/common/problem/boards"
	"cudatour/common/problem/nvfp4"
	"cudatour/common/shape"
	"cudatour/common/toolchain/toolchaintest"
	"cudatour/internal/course"
	"cudatour/internal/launchline"
	"cudatour/internal/popcorn/submission"
)

// notary is a card that runs nothing and notes all, so that it takes shapes of any size.
type notary struct {
	*emulator.Device
	allocated int
	notes     []string
	cubins    [][]byte
}

func newNotary(arch device.Arch) *notary {
	return &notary{Device: must(emulator.New(emulator.Options{Arch: arch, Memory: 1 << 36}))}
}

func (n *notary) note(words ...any) error {
	n.notes = append(n.notes, fmt.Sprintln(words...))
	return nil
}

func (n *notary) Alloc(t device.Tensor) (device.Buffer, error) {
	n.allocated++
	return device.Buffer{Tensor: t, Address: device.Address(n.allocated) << 36}, nil
}

func (n *notary) Load(image device.Image) (device.Module, error) {
	n.cubins = append(n.cubins, image.Cubin)
	return n.Device.Load(image)
}

func (n *notary) EncodeTensorMap(spec device.TensorMapSpec) (tensorMap device.TensorMap, err error) {
	if spec.Type.Size() == 1 {
		spec.Type = device.U8
	}
	digest := sha512.Sum512(fmt.Append(nil, spec))
	copy(tensorMap[:], digest[:])
	return tensorMap, spec.Check()
}

func (n *notary) Launch(l device.Launch) error {
	return n.note(l.Function.Symbol(), l.Grid, l.Block, l.Shared, l.Cluster, l.Cooperative, l.Overlaps, must(l.ArgBytes()))
}

func (n *notary) Fill(at device.Address, value byte, size int) error {
	return n.note("fill", at, value, size)
}
func (n *notary) Copy(to, from device.Address, size int) error { return n.note("copy", to, from, size) }
func (n *notary) Write(to device.Address, data []byte) error   { return n.note("write", to, data) }
func (*notary) Free(device.Buffer) error                       { return nil }

func (n *notary) operands(p *problem.Problem, s shape.Shape) (buffers []device.Buffer) {
	for _, o := range p.Operands(problem.Case{Shape: s, Dataset: problem.Random}) {
		buffers = append(buffers, must(n.Alloc(o.Tensor)))
	}
	return buffers
}

// replay is an exported file, and the kernel that it was made from.
type replay struct {
	text    string
	problem *problem.Problem
	kernel  kernel.Kernel
	arch    device.Arch
}

var planned = regexp.MustCompile(`(?m)^    "(\S+)": Plan\($`)

// run shows that the file asks of the driver exactly what the harness does, at each of its shapes. Then it gives
// the file to the harness as a kernel, to be checked on the emulator at one of them. It returns the result's dimensions.
func (r replay) run(t *testing.T, checked shape.Shape) (dimensions int) {
	t.Helper()
	tools, ours, theirs := toolchaintest.Compiler(t), newNotary(r.arch), newNotary(r.arch)
	card := &switching{theirs}
	python := start(t, r.text, card)
	for _, match := range planned.FindAllStringSubmatch(r.text, -1) {
		s := shape.Of(match[1])
		if slices.Equal(s, checked) {
			continue // its scratch must lie in the emulator
		}
		prepared, err := r.kernel.Bind(ours, tools, s, ours.operands(r.problem, s)...)
		require.NoError(t, err)
		buffers := theirs.operands(r.problem, s)
		for range 2 {
			require.NoError(t, prepared.Enqueue())
			dimensions, err = python.call(buffers)
			require.NoError(t, err, "at %v", s)
		}
		require.Equal(t, ours.notes, theirs.notes, "at %v", s)
	}
	require.NotEmpty(t, ours.notes)
	assert.Subset(t, machineCode(t, ours.cubins...), machineCode(t, python.cubins(t)...))

	card.Device = theirs.Device
	exported := kernel.Kernel{Name: "exported", Prepare: func(e *kernel.Env) kernel.Enqueue {
		var buffers []device.Buffer
		for _, o := range r.problem.Operands(problem.Case{Shape: checked, Dataset: problem.Random}) {
			buffers = append(buffers, e.Buffer(o.Name))
		}
		return func() error {
			_, err := python.call(buffers)
			return err
		}
	}}
	// The second case has other data at other addresses.
	first, second := problem.Case{Shape: checked, Dataset: problem.Random, Seed: 1}, problem.Case{Shape: checked, Dataset: problem.Random, Seed: 2}
	_, err := (&harness.Bench{Device: theirs.Device}).Check(r.problem, exported, first, second)
	require.NoError(t, err)
	return dimensions
}

// switching lets one Python process, which is slow to compile, meet first a notary and then its emulator.
type switching struct{ device.Device }

func (r *running) cubins(t *testing.T) (cubins [][]byte) {
	t.Helper()
	for _, path := range must(filepath.Glob(filepath.Join(r.dir, "*.cubin"))) {
		cubins = append(cubins, must(os.ReadFile(path)))
	}
	return cubins
}

// machineCode names each kernel of the cubins, with a digest of its instructions.
func machineCode(t *testing.T, cubins ...[]byte) (kernels []string) {
	t.Helper()
	for _, cubin := range cubins {
		code := toolchaintest.MachineCode(t, cubin)
		for _, symbol := range slices.Sorted(maps.Keys(code)) {
			kernels = append(kernels, fmt.Sprintf(".text.%s %.8x", symbol, sha512.Sum512(code[symbol])))
		}
	}
	return kernels
}

// export returns the file that the command writes.
func export(t *testing.T, args ...string) string {
	t.Helper()
	result := cudatour(t, nil, append([]string{"export", "-o", "-"}, args...)...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

func TestTheOpenBoardsExportsMakeTheHarnesssLaunches(t *testing.T) {
	for _, c := range []struct {
		replay
		gpu        string
		dimensions int
	}{
		{replay{problem: boards.VectorAdd, kernel: kernels.VectorAdd, arch: device.SM89}, "L4", 1},
		{replay{problem: boards.VectorSum, kernel: kernels.VectorSum, arch: device.SM80}, "A100", 0},
		{replay{problem: boards.PrefixSum, kernel: kernels.PrefixSum, arch: device.SM100}, "B200", 1},
		{replay{problem: boards.Histogram, kernel: kernels.Histogram, arch: device.SM90}, "H100", 1},
		{replay{problem: boards.Grayscale, kernel: kernels.Grayscale, arch: device.SM90}, "H100", 1},
	} {
		t.Run(c.problem.Name, func(t *testing.T) {
			c.text = export(t, c.problem.Name, "--gpu", c.gpu, "--shape", "n=45001")
			assert.True(t, strings.HasPrefix(c.text, fmt.Sprintf("#!POPCORN leaderboard %s\n#!POPCORN gpu %s\n", c.problem.Name, c.gpu)))
			assert.Contains(t, c.text, fmt.Sprintf(`"%v": Plan(`, c.problem.Large), "the ranked shape")
			assert.Equal(t, c.dimensions, c.run(t, shape.Of("n=45001")))
		})
	}
}

func TestTheNVFP4ExportsMakeTheHarnesssLaunches(t *testing.T) {
	const small = "M=256,N=128,K=512,L=2"
	for _, c := range []struct {
		board, gpu string
		arch       device.Arch
		kernel     string // which must be the default for that card
	}{
		{"nvfp4_dual_gemm", "NVIDIA", device.SM100, "two-cta"},
		{"nvfp4_dual_gemm", "H100", device.SM90, "fused"},
		{"nvfp4_gemm", "NVIDIA", device.SM100, "warp-specialised"},
		{"nvfp4_gemm", "A100", device.SM80, "plain"},
	} {
		t.Run(c.kernel, func(t *testing.T) {
			p, ladder := nvfp4.Dual, products.Dual
			if c.board == "nvfp4_gemm" {
				p, ladder = nvfp4.Product, products.Plain
			}
			k := ladder[slices.IndexFunc(ladder, func(k kernel.Kernel) bool { return k.Name == c.kernel })]
			result := cudatour(t, nil, "export", c.board, "--gpu", c.gpu, "--shape", small, "-o", "-")
			require.Zero(t, result.Status, result.Stderr)
			assert.Contains(t, result.Stderr, c.board+" closed on")
			assert.Equal(t, 3, replay{result.Stdout, p, k, c.arch}.run(t, shape.Of(small)))
		})
	}
}

// compiled returns the kernel of a user's file.
func compiled(t *testing.T, path string, p *problem.Problem, options launchline.Options) kernel.Kernel {
	t.Helper()
	file, err := launchline.Parse(path, string(must(os.ReadFile(path))), p)
	require.NoError(t, err)
	options.Arch, options.Card = file.Oldest(), device.SM90
	program, err := file.Compile(toolchaintest.Compiler(t), options)
	require.NoError(t, err)
	return program.Kernel()
}

func TestAUsersFileIsExportedWithItsHeadersMacrosAndScratch(t *testing.T) {
	path, include := must(filepath.Abs("testdata/sum/two_steps.cu")), must(filepath.Abs("testdata/sum/library"))
	text := export(t, "vectorsum_v2", path, "-I", include, "-D", "BLOCK=128", "--shape", "n=3001")
	assert.NotContains(t, text, filepath.Dir(path), "the user's folders are private")
	assert.NotContains(t, text, "cudatour_question")
	k := compiled(t, path, boards.VectorSum, launchline.Options{IncludeDirs: []string{include}, Defines: map[string]string{"BLOCK": "128"}})
	replay{text, boards.VectorSum, k, device.SM90}.run(t, shape.Of("n=3001"))
}

func TestATritonFileIsExportedAsPTX(t *testing.T) {
	path := must(filepath.Abs("testdata/add.py"))
	text := export(t, "vectoradd_v2", path, "--shape", "n=3001")
	assert.NotContains(t, text, filepath.Dir(path))
	replay{text, boards.VectorAdd, compiled(t, path, boards.VectorAdd, launchline.Options{}), device.SM90}.run(t, shape.Of("n=3001"))
}

// written exports a kernel of any problem with one input at least. The file tells its shapes apart by that input's size.
func written(t *testing.T, p *problem.Problem, k kernel.Kernel, shapes ...shape.Shape) (string, error) {
	t.Helper()
	order := submission.Order{Problem: p, Card: newNotary(device.SM90).Info(), Result: "data[-1]"}
	for _, s := range shapes {
		order.Attempts = append(order.Attempts, submission.Attempt{Shape: s, Kernel: k})
	}
	first := p.Operands(problem.Case{Shape: shapes[0], Dataset: problem.Random})[0].Count()
	for _, size := range p.Sizes() {
		order.Sizes = append(order.Sizes, fmt.Sprintf("%d if data[0].numel() == %d else %d", shapes[0].Get(size), first, shapes[len(shapes)-1].Get(size)))
	}
	file, err := submission.Write(toolchaintest.Compiler(t), order)
	return file.Text, err
}

// row finds a kernel in the course's tables.
func row(t *testing.T, id, name string) (*chapter.Comparison, kernel.Kernel) {
	t.Helper()
	for _, c := range course.Chapters {
		for _, section := range c.Sections {
			if table, ok := section.(*chapter.Comparison); ok && c.ID() == id {
				if i := slices.IndexFunc(table.Kernels, func(k kernel.Kernel) bool { return k.Name == name }); i >= 0 {
					return table, table.Kernels[i]
				}
			}
		}
	}
	require.FailNow(t, "no such row", "%s in chapter %s", name, id)
	return nil, kernel.Kernel{}
}

// staging passes a struct, reads a table that Prepare has written, and has every attribute of a launch.
func staging(prepare func(e *kernel.Env, staged device.Buffer) kernel.Enqueue) kernel.Kernel {
	const source = `#include <cuda_fp16.h>
struct Job { int n, unused; const __half* const* inputs; __half* c; float one; };
__global__ void add(Job job) {
    asm volatile("griddepcontrol.wait;");
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job.n) job.c[i] = job.inputs[0][i] * __half(job.one) + job.inputs[1][i];
}`
	type job struct {
		N, _      int32
		Inputs, C device.Address
		One, _    float32
	}
	return kernel.Kernel{Name: "staging", Prepare: func(e *kernel.Env) kernel.Enqueue {
		n := e.Size("n")
		staged, table := e.Alloc("staged", device.F16, 2, n), e.Alloc("table", device.U64, 2)
		e.Check(e.Device.Write(table.Address, must(device.Launch{Args: []any{[]device.Address{staged.At(0), staged.At(n)}}}.ArgBytes())[0]))
		return kernel.Sequence(prepare(e, staged), e.Launch(device.Launch{
			Function: e.Function(kernel.Source{File: "staging.cu", Text: source}, "add"),
			Grid:     device.Dim(device.CeilDiv(n, 512) * 2), Block: device.Dim(256), Cluster: device.Dim(2), Cooperative: true, Overlaps: true,
			Args: []any{job{N: int32(n), Inputs: table.Address, C: e.Buffer("c").Address, One: 1}},
		}))
	}}
}

func stage(e *kernel.Env, staged device.Buffer) kernel.Enqueue {
	a, b := e.Buffer("a"), e.Buffer("b")
	return kernel.Sequence(
		func() error { return e.Device.Copy(staged.At(0), a.Address, a.Bytes()) },
		func() error { return e.Device.Copy(staged.At(a.Count()), b.Address, b.Bytes()) })
}

func TestAddressesAreFoundWithinStructsAndTables(t *testing.T) {
	text, err := written(t, boards.VectorAdd, staging(stage), shape.List("n=5000", "n=777")...)
	require.NoError(t, err)
	assert.Contains(t, text, "setup=")
	replay{text, boards.VectorAdd, staging(stage), device.SM90}.run(t, shape.Of("n=777"))
}

func TestPreparationThatReadsTheInputsIsRepeatedInEveryCall(t *testing.T) {
	text, err := written(t, boards.VectorAdd, staging(func(e *kernel.Env, staged device.Buffer) kernel.Enqueue {
		e.Check(stage(e, staged)())
		return kernel.Sequence()
	}), shape.Of("n=777"))
	require.NoError(t, err)
	assert.NotContains(t, text, "setup=")
	assert.Equal(t, 2, strings.Count(text, `Copy(At("staged"`))
}

func TestWhatCannotBeExportedIsNamed(t *testing.T) {
	for _, c := range []struct{ chapter, kernel, says string }{
		{"06", "child-grids", "launches kernels from a kernel"},
		{"02", "convolve-constant", "the host sets the variable"},
	} {
		table, k := row(t, c.chapter, c.kernel)
		_, err := written(t, table.Problem, k, table.Counted)
		assert.ErrorContains(t, err, c.says)
	}
}

func TestAFileSaysWhenItMeetsAnotherShapeOrCard(t *testing.T) {
	text := export(t, "grayscale_v2", save(t, "hopper.cu", "// arch: sm_90a\n"+grayscale))
	card := newNotary(device.SM100)
	python := start(t, text, card)
	_, err := python.call(card.operands(boards.Grayscale, shape.Of("n=5")))
	assert.ErrorContains(t, err, "export it again with --shape n=5")
	_, err = python.call(card.operands(boards.Grayscale, shape.Of("n=16384")))
	assert.ErrorContains(t, err, "hopper.cu needs sm_90a, and this GPU is sm_100")
}
