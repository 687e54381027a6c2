package engine

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/common/kernel"
	"cudatour/common/toolchain"
	"cudatour/common/toolchain/toolchaintest"
)

// early counts the loads from global memory that each kernel's machine code has before its wait.
type early struct {
	kernel.Tools
	t     *testing.T
	loads map[string]int
}

func (e early) Compile(r toolchain.Request) (*toolchain.Compiled, error) {
	// An sm_90 instruction has 16 bytes, and its opcode in the first 12 bits. nvdisasm -hex shows these two as LDG and ACQBULK.
	const size, opcode, load, wait = 16, 0xfff, 0x981, 0x82e
	compiled, err := e.Tools.Compile(r)
	if err != nil {
		return nil, err
	}
	code := toolchaintest.MachineCode(e.t, compiled.Cubin)
	for name, symbol := range compiled.Symbols {
		require.Contains(e.t, code, symbol)
		for instruction := range slices.Chunk(code[symbol], size) {
			if op := binary.LittleEndian.Uint16(instruction) & opcode; op == wait {
				break
			} else if op == load {
				e.loads[name]++
			}
		}
	}
	return compiled, nil
}

// The PTX has them there in any case. It is the assembler that may move them, and the overlap then gains next to nothing.
func TestTheFirstWeightsAreLoadedBeforeTheWaitInTheMachineCode(t *testing.T) {
	loadsWith := func(cuda int, from, to string) map[string]int {
		tools := early{mutated{toolchaintest.ForLine(t, cuda), from, to}, t, map[string]int{}}
		compileDecoder(t, tools)
		return tools.loads
	}
	for _, cuda := range []int{12, 13} {
		kept, moved := loadsWith(cuda, "", ""), loadsWith(cuda, "if (leader) Rows::prefetch_after(m, place, ahead);", "")
		for _, name := range []string{"project", "attention_out", "gate_up", "down"} {
			assert.Equal(t, 8, kept[name], "%s with CUDA %d", name, cuda)
			assert.Zero(t, moved[name], "%s with CUDA %d: gemv.cuh and the lesson say that the loads move without the branch", name, cuda)
		}
	}
}
