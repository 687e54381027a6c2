package course

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/common/device"
	"cudatour/common/toolchain"
	"cudatour/common/toolchain/toolchaintest"
)

// An arrival at an mbarrier does not wait for the warp's loads from shared memory, so the copy that it lets go ahead
// can overwrite their bytes. The assembler moves arrivals above uses of the values, so only machine code shows this.

// instruction is one of sm_90 or later. nvdisasm -hex shows the two words.
type instruction struct{ low, high uint64 }

const instructionBytes = 16

// An opcode is the first 9 bits. The next three give the form of the operands.
const (
	opLDSM, opBAR, opBRA, opEXIT, opRET, opLDS, opSHFL, opMEMBAR, opSYNCS = 0x03b, 0x11d, 0x147, 0x14d, 0x150, 0x184, 0x189, 0x192, 0x1a7
)

func (in instruction) is(opcodes ...uint64) bool { return slices.Contains(opcodes, in.low&0x1ff) }

// The guard is a predicate's number and a bit that negates it. Number 7 is always true.
func (in instruction) always() bool { return in.low>>12&15 == 7 }
func (in instruction) never() bool  { return in.low>>12&15 == 15 }

// A warp has six scoreboards. sets is the mask of the one that counts this result, if any.
func (in instruction) sets() uint64   { return 1 << (in.high >> 46 & 7) & 63 }
func (in instruction) awaits() uint64 { return in.high >> 52 & 63 }

// uniform is true of a load whose address has no lane's register in it.
func (in instruction) uniform() bool { return in.low>>24&0xff == 0xff }

// fences is true of MEMBAR, with which a proxy fence starts, and of a barrier that is not BAR.ARV.
func (in instruction) fences() bool {
	return in.always() && (in.is(opMEMBAR) || in.is(opBAR) && in.high>>13&3 != 1)
}

// releases is true of an arrival, unless it expects bytes, as a producer's does.
func (in instruction) releases() bool {
	return in.is(opSYNCS) && in.low>>9&7 == 4 && in.high>>20&3 == 1
}

// successors lists the instructions that may follow the one at an index.
func (in instruction) successors(at int) []int {
	switch {
	case in.is(opBRA):
		words := int64(in.low)>>34<<8 | int64(in.low>>16&0xff)
		target := at + 1 + int(words*4/instructionBytes)
		if plain := in.low>>32&3 == 0 && in.high>>23&31 == 7; plain && in.always() {
			return []int{target}
		}
		return []int{target, at + 1}
	case in.is(opEXIT, opRET) && in.always():
		return nil
	}
	return []int{at + 1}
}

// overtaker finds an arrival that some path reaches while a load is outstanding. Loads and shuffles
// return in order, and the assembler relies on that: a wait for a later one is a wait for this one.
func overtaker(code []instruction, load int) (arrival int, found bool) {
	type state struct {
		at          int
		scoreboards uint64
	}
	seen := map[state]bool{}
	for pending := []state{{load + 1, code[load].sets()}}; len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if s.at >= len(code) || seen[s] {
			continue
		}
		seen[s] = true
		switch in := code[s.at]; {
		case in.awaits()&s.scoreboards != 0 || in.fences():
			continue
		case in.releases():
			return s.at, true
		case in.is(opLDS, opLDSM, opSHFL):
			s.scoreboards |= in.sets()
		}
		for _, next := range code[s.at].successors(s.at) {
			pending = append(pending, state{next, s.scoreboards})
		}
	}
	return 0, false
}

// earlyReleases lists the loads that an arrival can overtake, if the copy engine writes to shared memory.
// It does not know addresses, so it holds every load and every arrival to the rule.
func earlyReleases(t *testing.T, file string, compiled *toolchain.Compiled) (found []string) {
	t.Helper()
	if !strings.Contains(compiled.PTX, "mbarrier::complete_tx") {
		return nil
	}
	// These kernels' only uniform loads are of a stage's job, which a thread stores: a release orders that.
	readsJobs := strings.HasPrefix(file, "chapters/10/forward/")
	for symbol, text := range toolchaintest.MachineCode(t, compiled.Cubin) {
		var code []instruction
		for words := range slices.Chunk(text, instructionBytes) {
			code = append(code, instruction{binary.LittleEndian.Uint64(words), binary.LittleEndian.Uint64(words[8:])})
		}
		for load, in := range code {
			if !in.is(opLDS, opLDSM) || in.never() || readsJobs && in.uniform() {
				continue
			}
			if arrival, early := overtaker(code, load); early {
				found = append(found, fmt.Sprintf("%s: the load at %#x, by the arrival at %#x", symbol, load*instructionBytes, arrival*instructionBytes))
			}
		}
	}
	return found
}

const releasing = `#include "async_proxy.cuh"
#include "matrix.cuh"
#include "tma.cuh"

__global__ void consume(const __grid_constant__ CUtensorMap map, uint32_t* out, int steps) {
    __shared__ alignas(128) uint32_t stage[128];
    __shared__ Mbarrier full, empty;
    if (threadIdx.x == 32) tma_load(stage, map, 0, 0, full);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        uint32_t values[4] = {};
        full.wait(step %% 2);
        %s;
        if (threadIdx.x == 0) empty.arrive();
        empty.wait(step %% 2);
        out[step] = values[0] + values[1] + values[2] + values[3];
    }
}`

func TestAnArrivalThatCanOvertakeALoadIsFound(t *testing.T) {
	const load, matrix = "values[0] = stage[threadIdx.x]; ", "ldmatrix_x4(values, &stage[threadIdx.x * 4]); "
	for body, early := range map[string]bool{
		load + "__syncwarp()":                        true,
		matrix + "__syncwarp()":                      true,
		load + "if (step == 7) __syncthreads()":      true,
		load + `asm volatile("bar.arrive 1, 64;")`:   true,
		load + "fence_proxy_async()":                 false,
		matrix + "fence_proxy_async(); __syncwarp()": false,
		load + "__syncthreads()":                     false,
		load + "if (values[0] == 7) __trap()":        false,
	} {
		for _, line := range []int{12, 13} {
			for _, arch := range []device.Arch{device.SM90, device.SM100, device.SM120} {
				request := toolchain.Request{File: "releasing.cu", Text: fmt.Sprintf(releasing, body), Arch: arch}
				compiled, err := toolchaintest.ForLine(t, line).Compile(request)
				require.NoError(t, err)
				assert.Equal(t, early, len(earlyReleases(t, request.File, compiled)) > 0, "%s, for %s with CUDA %d", body, arch, line)
			}
		}
	}
}
