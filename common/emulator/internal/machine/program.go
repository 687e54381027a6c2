package machine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator/internal/alu"
	"cudatour/common/emulator/internal/ptx"
)

// reg is the index of a plane in a warp's register file. A wider register takes the planes that follow.
type reg = uint32

// The planes that every program has.
const (
	zeroReg  reg = 0 // four planes of zeros
	sinkReg  reg = 4 // four planes that "_" names
	stackReg reg = 8 // the start of the lane's frame in local memory
	carryReg reg = 10
	// exchangeReg has only a taint: that of the values offered to a collective.
	exchangeReg reg = 11
	firstReg    reg = 12
)

// A step executes an instruction for some lanes of a warp.
type step func(w *warp, lanes uint32)

// instruction is a decoded instruction. What the interpreter's loop needs comes first.
type instruction struct {
	direct     alu.Func // if set, it can replace step while all lanes are active and their operands initialised
	d, a, b, c reg
	guard      reg    // 0 for none
	flip       uint32 // all ones if the guard is negated
	cost       uint32 // against the step limit, beyond the one step of any instruction
	step       step

	site          int // the index in Program.code
	reads, writes []reg
	targets       []int // where it may branch to
	ends          bool  // without a guard, it never goes on to the next instruction
	synthetic     bool  // the decoder made it up
	copies        bool  // it copies reads to writes, plane for plane
	product       bool  // it is a wgmma.mma_async
	fills         bool  // it is a bulk copy to shared memory
	releases      bool  // it is such a copy, or an arrival that may let one go ahead
	awaitsLoads   bool  // from shared memory, all of them
	elementBytes  int   // of a memory access
	address       pointer

	// What the values that it loads are used for.
	polled, compared, acquires bool

	source *ptx.Instruction
	at     position
}

// function is a kernel or device function within a Program.
type function struct {
	syntax     *ptx.Function
	start, end int // in Program.code
	frame      int // bytes of local memory
	offsets    map[*ptx.Symbol]int
	registers  []reg
	callees    []*function
	recursive  bool
}

// sharedVariable is a __shared__ variable's place in a block's shared memory.
type sharedVariable struct {
	symbol *ptx.Symbol
	offset int
}

// Program is a decoded kernel with the functions that it calls.
type Program struct {
	module    *Module
	code      []instruction
	kernel    *function
	functions map[*ptx.Function]*function

	planes     int
	predicates map[reg]bool
	constants  map[uint64]reg
	specials   []special
	unset      []reg // registers that may be read before they are written

	paramOffsets map[*ptx.Symbol]int
	paramBytes   int

	shared         []*sharedVariable
	staticShared   int // as the assembler counts it
	dynamicOffset  int
	reservedShared bool

	acquires               [spaces]bool // whether any instruction may synchronise by reading a flag in that space
	usesHeap, usesBarriers bool
	waits                  bool // at an mbarrier
	usesWgmma              bool
	fillsShared            bool // with bulk copies
	cancels                bool // clusters that have not started
	unfenced               bool // it uses the result of an atomic that does not synchronise

	liveness sync.Map // registerAt → whether it is live
}

// Kernel decodes a kernel.
func (m *Module) Kernel(name string) (*Program, error) {
	if program := m.programs[name]; program != nil {
		return program, nil
	}
	index := slices.IndexFunc(m.syntax.Functions, func(f *ptx.Function) bool { return f.Name == name && f.Kernel && f.Defined })
	if index < 0 {
		return nil, fmt.Errorf("%s has no kernel named %s", m.file, name)
	}
	p := &Program{
		module: m, functions: map[*ptx.Function]*function{}, planes: int(firstReg),
		predicates: map[reg]bool{carryReg: true}, constants: map[uint64]reg{0: zeroReg},
	}
	entry := m.syntax.Functions[index]
	p.paramOffsets, p.paramBytes = layOutParameters(entry)
	d := &decoder{Program: p, registers: map[registerName]reg{}, specialRegs: map[string]reg{}}
	p.kernel = d.include(entry)
	if d.refusal != nil {
		return nil, d.refusal
	}
	if p.kernel.frame > maxStack || p.paramBytes > maxParamBytes {
		return nil, diag.Found(diag.Unsupported, "%s has %d bytes of local memory and %d of parameters, and the emulator's limits are %d and %d",
			name, p.kernel.frame, p.paramBytes, maxStack, maxParamBytes)
	}
	p.layOutShared()
	p.analyse()
	m.programs[name] = p
	return p, nil
}

const maxParamBytes = 32764

func layOutParameters(kernel *ptx.Function) (offsets map[*ptx.Symbol]int, bytes int) {
	offsets = map[*ptx.Symbol]int{}
	for _, param := range kernel.Params {
		offsets[param] = alignUp(bytes, param.Align)
		bytes = offsets[param] + param.Bytes()
	}
	return offsets, bytes
}

func alignUp(n, alignment int) int { return device.CeilDiv(n, alignment) * alignment }

// The first KiB of shared memory is the system's, as on sm_80 and later.
const reservedSharedBytes = 1024

// layOutShared places the variables as the assembler would, but for a gap after each that catches
// overruns. The gaps are whole KiB, which keeps banks and swizzles as they are, and together
// they leave every address below the 256 KiB that a wgmma descriptor can name.
func (p *Program) layOutShared() {
	slices.SortStableFunc(p.shared, func(a, b *sharedVariable) int { return cmp.Compare(bit(a.symbol.Extern), bit(b.symbol.Extern)) })
	gap := 1024 * min(4, 24/max(len(p.shared), 1))
	end, dynamicAlign := reservedSharedBytes, 16
	for _, v := range p.shared {
		if v.symbol.Extern {
			dynamicAlign = max(dynamicAlign, v.symbol.Align)
			continue
		}
		v.offset = alignUp(end, v.symbol.Align)
		end = v.offset + v.symbol.Bytes() + gap
		p.staticShared = alignUp(p.staticShared, v.symbol.Align) + v.symbol.Bytes()
	}
	p.dynamicOffset = alignUp(end, dynamicAlign)
	for _, v := range p.shared {
		if v.symbol.Extern {
			v.offset = p.dynamicOffset
		}
	}
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// ParameterSizes lists the bytes of each of the kernel's parameters.
func (p *Program) ParameterSizes() []int { return sizesOf(p.kernel.syntax.Params) }

// StaticShared is the bytes of the kernel's __shared__ variables.
func (p *Program) StaticShared() int { return p.staticShared }

// Tuning returns the sizes in a directive of the kernel, such as "maxntid".
func (p *Program) Tuning(directive string) (device.Dim3, bool) {
	values, ok := p.kernel.syntax.Tuning[directive]
	if len(values) == 0 {
		return device.Dim3{}, ok
	}
	return device.Dim(values[0], values[1:]...), true
}
