package machine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator/internal/alu"
	"cudatour/common/emulator/internal/ptx"
)

// opcodes has the decoder of every instruction that package alu does not. Each family's file adds its own.
var opcodes = map[string]func(*decoder) step{}

func define(family map[string]func(*decoder) step) { maps.Copy(opcodes, family) }

// decoder turns PTX into a Program.
type decoder struct {
	*Program
	registers   map[registerName]reg
	specialRegs map[string]reg
	refusal     error // the first instruction that the card lacks

	function  *function
	source    *ptx.Instruction
	operands  []ptx.Operand
	modifiers []string // those not yet taken
	in        *instruction
}

// undecodable is the panic that abandons an instruction.
type undecodable string

func (d *decoder) fail(format string, args ...any) { panic(undecodable(fmt.Sprintf(format, args...))) }

func (d *decoder) unknown() { d.fail("the emulator does not have the instruction %s", d.source.Name()) }

// include decodes a function after those that it calls. Lanes at the lowest
// address run first, so a call then returns before its caller's other lanes go on.
func (d *decoder) include(syntax *ptx.Function) *function {
	if f := d.functions[syntax]; f != nil {
		return f
	}
	f := &function{syntax: syntax, offsets: map[*ptx.Symbol]int{}}
	d.functions[syntax] = f
	locals := syntax.Variables
	if !syntax.Kernel {
		locals = slices.Concat(syntax.Results, syntax.Params, locals)
	}
	for _, symbol := range locals {
		if symbol.Space == ptx.Local || symbol.Space == ptx.Param {
			f.offsets[symbol] = alignUp(f.frame, symbol.Align)
			f.frame = f.offsets[symbol] + symbol.Bytes()
		}
	}
	for i := range syntax.Body {
		for _, callee := range d.possibleCallees(&syntax.Body[i]) {
			if included := d.include(callee); !slices.Contains(f.callees, included) {
				f.callees = append(f.callees, included)
			}
		}
	}
	d.decodeFunction(f)
	return f
}

func (d *decoder) decodeFunction(f *function) {
	d.function, f.start = f, len(d.code)
	body := append(slices.Clip(f.syntax.Body), ptx.Instruction{Opcode: "ret"})
	blocks := orderBlocks(body)
	starts := map[int]int{}
	for i, b := range blocks {
		starts[b.id] = len(d.code)
		for at := b.start; at < b.end; at++ {
			d.decode(&body[at])
			if last := &d.code[len(d.code)-1]; last.targets != nil {
				copy(last.targets, b.branches)
			}
		}
		if b.next != noBlock && (i+1 == len(blocks) || blocks[i+1].id != b.next) {
			targets := []int{b.next}
			d.emit(instruction{step: jump(targets), targets: targets, ends: true, synthetic: true})
		}
	}
	f.end = len(d.code)
	for _, in := range d.code[f.start:] {
		for i, block := range in.targets {
			in.targets[i] = starts[block]
		}
	}
}

func (d *decoder) emit(in instruction) {
	in.site, in.source, in.at = len(d.code), d.source, d.module.position(d.source)
	d.code = append(d.code, in)
}

// decode appends one instruction. One that cannot be decoded becomes a finding when it is reached.
func (d *decoder) decode(source *ptx.Instruction) {
	d.source, d.operands, d.modifiers, d.in = source, source.Operands, slices.Clone(source.Modifiers), &instruction{}
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case undecodable:
			d.in = &instruction{guard: d.in.guard, flip: d.in.flip, step: func(w *warp, _ uint32) { w.fail(diag.Unsupported, "%s", reason) }}
		default:
			panic(reason)
		}
		d.emit(*d.in)
	}()
	if source.Guard != nil {
		d.in.guard, _ = d.register(*source.Guard)
		d.in.flip = -bit(source.Guard.Negated)
	}
	d.in.awaitsLoads = awaitsLoads(source)
	switch decodeOpcode := opcodes[source.Opcode]; {
	case decodeOpcode != nil:
		d.in.step = decodeOpcode(d)
	case alu.Has(source.Opcode):
		d.in.step = d.arithmetic()
	default:
		d.unknown()
	}
	if len(d.modifiers) > 0 {
		d.unknown()
	}
}

// take removes a modifier, and reports whether it was there.
func (d *decoder) take(modifier string) bool {
	i := slices.Index(d.modifiers, modifier)
	if i >= 0 {
		d.modifiers = slices.Delete(d.modifiers, i, i+1)
	}
	return i >= 0
}

// choice takes one of the modifiers and returns it, or "".
func (d *decoder) choice(modifiers ...string) string {
	if i := slices.IndexFunc(modifiers, d.take); i >= 0 {
		return modifiers[i]
	}
	return ""
}

// require takes one of the modifiers, which must be there.
func (d *decoder) require(modifiers ...string) string {
	chosen := d.choice(modifiers...)
	if chosen == "" {
		d.unknown()
	}
	return chosen
}

// rest takes all remaining modifiers.
func (d *decoder) rest() []string {
	rest := d.modifiers
	d.modifiers = nil
	return rest
}

// dropCacheHints takes the modifiers that only steer caches, and the operand that one of them adds.
func (d *decoder) dropCacheHints() {
	if d.take("L2::cache_hint") && len(d.operands) > 0 {
		d.operands = d.operands[:len(d.operands)-1]
	}
	d.choice("ca", "cg", "cs", "lu", "wb", "wt")
	d.modifiers = slices.DeleteFunc(d.modifiers, func(m string) bool { return strings.HasPrefix(m, "L1::") || strings.HasPrefix(m, "L2::") })
}

// dropOrdering takes the modifiers of memory order and scope. The emulator's memory is sequentially consistent.
func (d *decoder) dropOrdering() (strong bool) {
	if d.choice("cta", "cluster", "gpu", "sys") == "cluster" {
		d.since(90)
	}
	return d.choice("relaxed", "acquire", "release", "acq_rel", "sc") != ""
}

// memoryType takes the modifier that names a type, and returns it with its size.
func (d *decoder) memoryType() (string, int) {
	for _, name := range d.modifiers {
		if size := ptx.TypeSize(name); size != 0 {
			d.take(name)
			return name, size
		}
	}
	d.unknown()
	return "", 0
}

// vectorLength takes .v2, .v4 or .v8.
func (d *decoder) vectorLength() int {
	if name := d.choice("v2", "v4", "v8"); name != "" {
		return int(name[1] - '0')
	}
	return 1
}

// arity checks the number of operands.
func (d *decoder) arity(least, most int) {
	if len(d.operands) < least || len(d.operands) > most {
		d.fail("%s cannot have %d operands", d.source.Name(), len(d.operands))
	}
}

// since refuses the kernel on a card older than an architecture, such as 80.
func (d *decoder) since(arch int) {
	if d.module.card.Arch.Number() < arch {
		d.refuse(fmt.Sprintf("sm_%d or later", arch))
	}
}

// only refuses the kernel unless it was compiled for an "a" target.
func (d *decoder) only(arch device.Arch) {
	if d.module.syntax.Target != string(arch) {
		d.refuse(string(arch))
	}
}

func (d *decoder) refuse(needs string) {
	if d.refusal == nil {
		at := d.module.position(d.source)
		message := fmt.Sprintf("%s needs %s; the code is compiled for %s and this card is %s",
			d.source.Name(), needs, d.module.syntax.Target, d.module.card.Arch)
		d.refusal = diag.Findings{{Kind: diag.LaunchError, File: at.file, Line: at.line, Message: message}}
	}
}

func withOpcode(source *ptx.Instruction, opcode string) *ptx.Instruction {
	renamed := *source
	renamed.Opcode = opcode
	return &renamed
}
