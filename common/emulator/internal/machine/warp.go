package machine

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"cudatour/common/emulator/internal/alu"
	"cudatour/common/emulator/internal/race"
)

const (
	warpSize = 32
	allLanes = 1<<warpSize - 1
)

// path is some lanes of a warp at one instruction.
type path struct {
	pc      int
	lanes   uint32
	yielded bool // it spins, and has had its turn
}

// reason says what lanes wait for. In a deadlock, the earlier ones are the likelier cause.
type reason uint8

const (
	forRegisters      reason = iota // that setmaxnreg asks for
	forColumns                      // of tensor memory
	forPeer                         // a warp of the other block of a pair
	forFlag                         // a value in memory; such lanes spin, and are not parked
	forMembers                      // the lanes named by a shuffle, a vote or the like
	forWarp                         // the rest of the warp, at this very instruction
	forWarpgroup                    // the other warps of a wgmma
	forCountedBarrier               // only in reports
	forBarrier                      // a barrier of the block
	forCluster                      // the cluster's barrier
)

// waiter is lanes that are parked at an instruction.
type waiter struct {
	in         *instruction
	lanes      uint32
	reason     reason
	barrier    int
	collective *collective
	use        *barrierUse
}

// warp is the state of 32 threads.
type warp struct {
	file    []alu.Plane
	taint   []uint32 // the lanes in which each plane is uninitialised; nil when nothing is checked
	stained bool     // some register has been uninitialised
	pc      int
	active  uint32 // the lanes at pc
	live    uint32 // the lanes that have not exited
	limit   int    // from this pc on, other lanes may be due to run
	steps   int64  // in this turn
	in      *instruction
	retried bool // the instruction will be executed again, and counted then

	grid    *grid
	cluster *cluster
	block   *block
	index   int // in the block

	paths     []path
	waiters   []waiter
	suspended bool // until the cluster may communicate with others
	clocks    race.Warp
	loadedAt  []uint32 // the time of the load from shared memory that each plane came from; nil unless loads are watched

	stains
	spin
	barrierState
	stack
	asyncState
	tensorState
	tcgenState
	exchange alu.Register // what lanes parked at a collective offer
	votes    uint32
	members  alu.Plane // and whom they wait for
	trail    trail
}

func newWarp(b *block, index int) *warp {
	g := b.cluster.grid
	w := &warp{grid: g, cluster: b.cluster, block: b, index: index, file: newFile(g.planes + 4)}
	if g.Checked {
		w.taint = make([]uint32, len(w.file))
	}
	for value, r := range g.constants {
		w.broadcast(r, value)
	}
	for _, s := range g.specials {
		for lane := 0; lane < warpSize && s.varying != nil; lane++ {
			w.file[s.reg][lane] = s.varying(w, lane)
		}
	}
	return w
}

// start readies the warp for a new block.
func (w *warp) start() {
	g := w.grid
	w.live = allLanes >> max(0, (w.index+1)*warpSize-g.Block.Count())
	w.active, w.paths, w.waiters = 0, append(w.paths[:0], path{pc: g.kernel.start, lanes: w.live}), w.waiters[:0]
	w.suspended, w.spin, w.barrierState = false, spin{}, barrierState{}
	w.trail.start(g)
	for _, s := range g.specials {
		if s.uniform != nil {
			w.broadcast(s.reg, s.uniform(w))
		}
	}
	w.clocks.Start(w.cluster.clocks, w.number())
	w.startRegisters()
	w.startStack()
	w.startAsync()
	w.startTensor()
	w.startLoads()
	w.tcgenState = tcgenState{}
}

// number is the warp's index in its cluster.
func (w *warp) number() int { return w.block.rank*len(w.block.warps) + w.index }

// turnSteps is how long a warp runs before a loop gives way to the next warp.
const turnSteps = 8192

// run gives the warp a turn, and reports whether it did anything.
func (w *warp) run() bool {
	for i := range w.paths {
		w.paths[i].yielded = false
	}
	for w.steps = 0; !w.suspended && w.steps < turnSteps && w.pick(); {
		w.execute()
	}
	w.cluster.steps += w.steps
	return w.steps > 0
}

// pick activates the lanes at the lowest address.
func (w *warp) pick() bool {
	if w.active != 0 {
		w.paths = append(w.paths, path{pc: w.pc, lanes: w.active})
	}
	w.pc, w.limit, w.active = math.MaxInt, math.MaxInt, 0
	for _, p := range w.paths {
		if !p.yielded {
			w.pc = min(w.pc, p.pc)
		}
	}
	rest := w.paths[:0]
	for _, p := range w.paths {
		if p.pc == w.pc {
			w.active |= p.lanes
			continue
		}
		if !p.yielded {
			w.limit = min(w.limit, p.pc)
		}
		rest = append(rest, p)
	}
	w.paths = rest
	return w.active != 0
}

// execute runs the active lanes until others are due.
func (w *warp) execute() {
	code, file := w.grid.code, w.file
	w.cluster.recent.length = 0
	watched := w.cluster.counts != nil || w.flight != nil || w.loadedAt != nil
	for w.pc < w.limit {
		in, lanes := &code[w.pc], w.active
		w.pc++
		w.steps += 1 + int64(in.cost)
		if in.guard != 0 {
			if w.stained && w.taint[in.guard]&lanes != 0 {
				w.in = in
				w.needDefined(in.guard, lanes, "decides a branch")
			}
			w.trail.pass(in.site, lanes)
			lanes &= file[in.guard][0] ^ in.flip
		}
		switch {
		case watched:
			w.executeWatched(in, lanes)
		case in.direct != nil && lanes == w.live && (!w.stained || w.clean(in)):
			in.direct((*alu.Register)(file[in.d:]), (*alu.Register)(file[in.a:]), (*alu.Register)(file[in.b:]), (*alu.Register)(file[in.c:]), nil)
		case lanes != 0:
			w.in = in
			in.step(w, lanes)
		}
	}
}

// executeWatched is the slower way, which counts and which follows the registers of wgmma and of shared loads.
func (w *warp) executeWatched(in *instruction, lanes uint32) {
	w.in, w.retried = in, false
	if w.cluster.counts != nil {
		w.cluster.recent.add(w, in.site)
	}
	if lanes != 0 && w.flight != nil {
		w.watchRegisters(in)
	}
	if lanes != 0 && w.clocks.Loading() {
		w.watchLoads(in)
	}
	switch {
	case in.direct != nil && lanes == w.live && (!w.stained || w.clean(in)):
		in.direct(w.register(in.d), w.register(in.a), w.register(in.b), w.register(in.c), nil)
	case lanes != 0:
		in.step(w, lanes)
	}
	if w.cluster.counts != nil && !in.synthetic && !w.retried {
		counts := &w.cluster.counts[in.site]
		counts.Instructions++
		counts.LaneInstructions += int64(bits.OnesCount32(lanes))
	}
}

// divert sends some active lanes to another instruction.
func (w *warp) divert(lanes uint32, pc int) {
	if lanes == w.active {
		w.pc = pc
		return
	}
	w.active &^= lanes
	w.resume(lanes, pc)
}

// resume makes lanes runnable.
func (w *warp) resume(lanes uint32, pc int) {
	w.paths, w.limit = append(w.paths, path{pc: pc, lanes: lanes}), 0
}

// park stops some active lanes at the current instruction.
func (w *warp) park(parked waiter) {
	parked.in = w.in
	w.waiters, w.active, w.limit = append(w.waiters, parked), w.active&^parked.lanes, 0
}

// wake lets the waiters that ready picks go on: after their instruction, or at it if again is set.
func (w *warp) wake(again bool, ready func(*waiter) bool) {
	kept := w.waiters[:0]
	for i := range w.waiters {
		if parked := &w.waiters[i]; ready(parked) {
			w.resume(parked.lanes, parked.in.site+1-int(bit(again)))
		} else {
			kept = append(kept, *parked)
		}
	}
	w.waiters = kept
}

// converge is the start of every .aligned instruction. It parks the lanes until
// all that have not exited are here, and reports whether they are.
func (w *warp) converge(lanes uint32) bool {
	if lanes == w.live {
		return true
	}
	w.retried = true
	w.park(waiter{lanes: lanes, reason: forWarp})
	w.gather()
	return false
}

// gather restarts the lanes that wait for their warp, once they are all of it.
func (w *warp) gather() {
	if !slices.ContainsFunc(w.waiters, func(parked waiter) bool { return parked.reason != forWarp || parked.in != w.waiters[0].in }) {
		var lanes uint32
		for _, parked := range w.waiters {
			lanes |= parked.lanes
		}
		if lanes == w.live {
			w.wake(true, func(*waiter) bool { return true })
		}
	}
}

// suspend stops the whole warp before the current instruction.
func (w *warp) suspend() {
	w.pc--
	w.suspended, w.retried, w.limit = true, true, 0
}

// exit ends some threads. Whoever waited for them no longer does.
func (w *warp) exit(lanes uint32) {
	w.live, w.active, w.limit = w.live&^lanes, w.active&^lanes, 0
	w.cluster.changes++
	if len(w.waiters) > 0 {
		w.gather()
		w.matchCollectives()
	}
	w.block.exited(w)
}

// whole counts lanes that have exited with a mask that has all the others.
func (w *warp) whole(lanes uint32) uint32 {
	if lanes&w.live == w.live {
		return allLanes
	}
	return lanes
}

func firstLane(lanes uint32) int { return bits.TrailingZeros32(lanes) % warpSize }

// each yields the lanes of a mask.
func each(lanes uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for lanes != 0 && yield(firstLane(lanes)) {
			lanes &= lanes - 1
		}
	}
}

func (w *warp) register(r reg) *alu.Register { return (*alu.Register)(w.file[r:]) }

func (w *warp) get64(r reg, lane int) uint64 {
	return uint64(w.file[r][lane]) | uint64(w.file[r+1][lane])<<32
}

// get reads one lane of a register of up to 8 bytes.
func (w *warp) get(r reg, lane, bytes int) uint64 {
	if bytes == 8 {
		return w.get64(r, lane)
	}
	return uint64(w.file[r][lane]) & (1<<(8*bytes) - 1)
}

func (w *warp) set64(r reg, lane int, value uint64) {
	w.file[r][lane], w.file[r+1][lane] = uint32(value), uint32(value>>32)
}

// set writes one lane of a register of up to 8 bytes.
func (w *warp) set(r reg, lane, bytes int, value uint64) {
	if w.file[r][lane] = uint32(value); bytes == 8 {
		w.file[r+1][lane] = uint32(value >> 32)
	}
}

func (w *warp) broadcast(r reg, value uint64) {
	alu.Broadcast(&w.file[r], uint32(value))
	alu.Broadcast(&w.file[r+1], uint32(value>>32))
}

// assign copies some lanes of a plane to a register, which becomes initialised there.
func (w *warp) assign(r reg, from *alu.Plane, lanes uint32) {
	if lanes == w.live {
		w.file[r] = *from
	} else {
		alu.Blend(&w.file[r], from, lanes)
	}
	w.define(r, lanes)
}

// fill sets some lanes of a plane to one value.
func (w *warp) fill(r reg, value, lanes uint32) {
	if lanes == w.live {
		alu.Broadcast(&w.file[r], value)
	} else {
		for lane := range each(lanes) {
			w.file[r][lane] = value
		}
	}
	w.define(r, lanes)
}

// setPredicate sets some lanes of a predicate.
func (w *warp) setPredicate(r reg, value, lanes uint32) {
	w.file[r][0] = w.file[r][0]&^lanes | value&lanes
	w.define(r, lanes)
}
